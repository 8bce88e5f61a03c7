"""Which fixes apply to a row."""

from collections.abc import Iterator

from holdshort.model.panels import PanelName, Row
from holdshort.model.requests import Fix
from holdshort.text import count, short, tilde


def rescue_branch(head: str) -> str:
    return f"holdshort-saved-{short(head)}"


def offers(panel: PanelName, row: Row) -> Iterator[Fix]:
    codes = {finding.code for finding in row.findings}
    if panel == "clones" and row.fields.get("head"):
        yield from _for_clone(row, codes)
    elif panel == "gateways" and row.fields.get("listeners") is not None and not row.fields["served_by"]:
        yield _for_gateway(row)
    elif panel == "cron" and row.fields.get("name") is not None and not row.id.startswith("crontab/"):
        yield from _for_job(row, codes)


def _for_clone(row: Row, codes: set[str]) -> Iterator[Fix]:
    name, branch, head, tip = (
        row.cells[0],
        row.fields["branch"],
        row.fields["head"],
        row.fields["remote_head"],
    )
    if "clone.behind" in codes:
        effect = (
            f"Pull {count(row.fields['behind'], 'commit')}: {short(head)} → {short(tip)}. Nothing is lost."
        )
        yield Fix("fast-forward", row.id, f"fast-forward {name}", effect, head, tip)
    if codes & {"clone.diverged", "clone.rejected"}:
        effect = f"Save HEAD as the branch {rescue_branch(head)}, then reset {branch} to {short(tip)}."
        yield Fix("reset", row.id, f"reset {name} to its remote", effect, head, tip)


def _for_gateway(row: Row) -> Fix:
    if pid := row.fields["pid"]:
        effect = (
            f"If its gateway pass is clear, stop pid {pid} and start it again. Runs in progress are cut off."
        )
        served = dict(row.evidence).get("Serves", row.id).split(", ")
        if others := [profile for profile in served if profile != row.id]:
            effect += f" These profiles go down with it: {', '.join(others)}."
        return Fix("restart", row.id, f"restart gateway {row.id}", effect, str(pid))
    effect = (
        "If its gateway pass is clear, start it. Its overdue jobs run at once. "
        "Where one gateway serves every profile, so do those of the others that start with it."
    )
    return Fix("start", row.id, f"start gateway {row.id}", effect)


def _for_job(row: Row, codes: set[str]) -> tuple[Fix, Fix]:
    """The likelier one first."""
    name, workdir = row.cells[0], tilde(row.fields["workdir"] or "")
    move = Fix(
        "workdir", row.id, f"set the workdir of {name}", "Its runs start in this folder:", value=workdir
    )
    if row.fields["enabled"]:
        switch = Fix("pause", row.id, f"pause {name}", "It stops firing. A run in progress goes on.")
    else:
        switch = Fix("resume", row.id, f"resume {name}", "It fires again from its next scheduled time.")
    return (switch, move) if workdir and "cron.workdir_gone" not in codes else (move, switch)
