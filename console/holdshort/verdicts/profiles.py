"""Profiles: the directory listing against Hermes's registry rule."""

from collections.abc import Iterator, Mapping

from msgspec.structs import asdict

from holdshort.model.panels import Finding, Link, Panel, Row
from holdshort.text import quoted, size, tilde
from holdshort.verdicts.findings import evidence, file_finding, finding, in_order, worst_first
from holdshort.verdicts.guards import ProfileGuard, profile_guard_findings
from holdshort.verdicts.shapes import PROFILES, ProfileFields
from holdshort_probes.cron import TICKER_LIMIT
from holdshort_probes.profiles import RESERVED, Entry, Exclusion, Listing
from holdshort_probes.settings import Settings

_REASONS: dict[Exclusion, str] = {
    "file": "stray file, {size}",
    "dangling": "a link that leads nowhere",
    "default": "the default profile is the root, not this folder",
    "case": "Hermes skips names with capitals",
    "name": "not a valid profile name",
    "tombstoned": "deleted, but its folder is there (0.19 would list it)",
    "unreadable": "the folder cannot be entered",
    "ghost": "no identity file (0.19 would list it)",
}


def no_hermes(listing: Listing) -> str:
    return f"No Hermes in {tilde(listing.root)}. Set HERMES_HOME if it lives elsewhere."


def judge_profiles(
    listing: Listing, settings: Mapping[str, Settings], guards: Mapping[str, ProfileGuard], now: float
) -> Panel:
    def row(entry: Entry) -> Row:
        if not entry.registered:  # profiles/default shares its name with a profile, and nothing else
            return _row(entry, listing, None, None, now)
        return _row(entry, listing, settings.get(entry.name), guards.get(entry.name), now)

    rows = [row(entry) for entry in listing.entries]
    registered = sum(entry.registered for entry in listing.entries)
    headline = f"{registered:,} registered, {len(listing.entries):,} on disk"
    if listing.problem:
        rows.append(PROFILES.problem_row(listing.problem))
        headline = "unknown"
    note = f"active: {listing.active_profile or 'unset'}" if listing.entries else ""
    return Panel(
        "profiles", headline, PROFILES.columns, in_order(rows), no_hermes(listing), now, note, lead=1
    )


def _row(
    entry: Entry, listing: Listing, settings: Settings | None, guard: ProfileGuard | None, now: float
) -> Row:
    model, provider = (settings.model, settings.provider) if settings else (None, None)
    row_id = "profiles/default" if entry.name == "default" and not entry.registered else entry.name
    findings = [*_findings(entry, listing, settings, now)]
    findings += profile_guard_findings(row_id, guard) if guard else ()
    fields = ProfileFields(entry.registered, model, provider, guard.label if guard else None)
    seen = {
        "Path": entry.path,
        "Links to": entry.is_link and entry.real_path,
        "Registered": "yes" if entry.registered else "no",
        "Identity files": ", ".join(entry.identity_files),
        "Model": settings and (model or "unset"),
        "Provider": settings and (provider or "unset"),
        "Guard": guard.describe(now) if guard else entry.registered and "none",
        "active_profile": listing.active_profile or "unset",
        "HERMES_HOME": _variable(listing.hermes_home),
        "HERMES_PROFILE": _variable(listing.hermes_profile),
    }
    cells = (row_id, fields.guard or "", provider or "")
    links = (Link("gateways", entry.name),) if entry.registered else ()
    calm = model or "model unset"
    return Row(row_id, cells, worst_first(findings), calm, asdict(fields), evidence(seen), links)


def _variable(value: str | None) -> str:
    return "unset" if value is None else value or "empty"


def _findings(entry: Entry, listing: Listing, settings: Settings | None, now: float) -> Iterator[Finding]:
    path = quoted(entry.path)
    if entry.exclusion:
        reason = _REASONS[entry.exclusion].format(size=size(entry.size))
        if entry.exclusion == "case" and any(other.name == entry.name.lower() for other in listing.entries):
            reason = f"differs from {entry.name.lower()} only in case"
        if entry.ticked_at and now - entry.ticked_at < TICKER_LIMIT:
            reason += "; a running scheduler keeps it alive"
        yield finding(f"profile.{entry.exclusion}", f"not registered: {reason}", path=path, name=entry.name)
        return
    if entry.name in RESERVED:
        yield finding("profile.reserved", "listed, but Hermes refuses to run a reserved name", path=path)
    if entry.is_link:
        owner = next(each for each in listing.folders if each.real_path == entry.real_path)
        if owner is entry:
            yield finding("profile.linked", f"link to {tilde(entry.real_path)}")
        else:
            yield finding("profile.alias", f"a second name for {owner.name}", path=path)
    for file in entry.exposed:
        yield finding("profile.exposed", f"{file} is readable by others", file=quoted(entry.path / file))
    yield from map(file_finding, settings.problems if settings else ())
    active = listing.active_profile
    if entry.name == "default" and active and not listing.profile(active):
        yield finding("profile.active_missing", f"active_profile names {active}, which is not a profile")
