"""Identity: is this the right clone, branch, remote, author and profile?"""

from collections.abc import Iterator
from functools import partial

from holdshort.passes.callers import profile_of
from holdshort.passes.context import NOT_APPLYING, Context, Outcome, Planned
from holdshort.text import quoted, tilde
from holdshort.variables import STATED_PROFILE
from holdshort.verdicts.twins import by_remote, twin_of
from holdshort_probes import git
from holdshort_probes.clones import read_clone
from holdshort_probes.hermes import hermes_root
from holdshort_probes.profiles import read_listing
from holdshort_probes.urls import identity, without_login


def plan(run: Context) -> Iterator[Planned]:
    spec = run.spec
    facts = {"toplevel": _toplevel, "branch": _branch}
    facts |= {"remote": _remote} if spec.remote else {}
    facts |= {"author": _author} if spec.author else {}
    facts |= {"profile": _profile} if spec.profile else {}
    return (Planned(name, "identity", partial(measure, run)) for name, measure in facts.items())


def _toplevel(run: Context) -> Outcome:
    clone, request, here = run.clone(), run.request, tilde(run.path)
    if request.clone and not request.by_operator:
        named = f" from {run.spec.clone}" if request.name else ""
        return Outcome(True, f"{here}, redirected{named} by --clone", run.path)
    if request.name is None:
        canonical = run.config.canonical
        if run.path not in canonical and (twin := twin_of(clone, by_remote(map(read_clone, canonical)))):
            return Outcome(False, f"{here} is a twin of {tilde(twin)}", run.path, f"cd {quoted(twin)}")
    elif run.caller and run.caller.cwd and (inside := git.toplevel(run.caller.cwd)) not in (None, run.path):
        value = f"{run.caller.label} stands in {tilde(inside or '')}, not in {here}"
        remedy = f"Work in {quoted(run.path)}, or redirect the pass on purpose with --clone."
        return Outcome(False, value, f"git rev-parse --show-toplevel in {run.caller.cwd}", remedy)
    return Outcome(True, here, f"git rev-parse in {run.path}")


def _branch(run: Context) -> Outcome:
    branch, wanted = run.clone().branch, run.spec.branch
    if branch and wanted in (None, branch):
        return Outcome(True, branch, "git status")
    value = (branch or "detached") + (f", not {wanted}" if wanted else "")
    return Outcome(False, value, "git status", f"git -C {quoted(run.path)} switch {wanted or 'BRANCH'}")


def _remote(run: Context) -> Outcome:
    upstream, wanted = run.clone().upstream, run.spec.remote or ""
    remedy = f"Make the branch follow {wanted}: git -C {quoted(run.path)} remote -v"
    if upstream is None:
        return Outcome(False, "the branch follows no remote", "git config", remedy)
    value = f"{upstream.remote} ({without_login(upstream.url)})"
    if wanted == upstream.remote or identity(wanted, run.path) == identity(upstream.url, run.path):
        return Outcome(True, value, "git config")
    return Outcome(False, f"{value}, not {wanted}", "git config", remedy)


def _author(run: Context) -> Outcome:
    author, home = git.author_if_any(run.path, run.env) or "nobody", run.env.get("HOME")
    if author == run.spec.author:
        return Outcome(True, author, "git var GIT_AUTHOR_IDENT")
    remedy = f"Set user.name and user.email in {quoted(run.path)}"
    if home != str(run.config.places.home):
        remedy += f": the caller's HOME is {home}, so your global git config does not apply"
    elif any(name.startswith("GIT_AUTHOR_") for name in run.env):
        remedy = "Unset GIT_AUTHOR_NAME and GIT_AUTHOR_EMAIL"
    return Outcome(False, f"{author}, not {run.spec.author}", "git var GIT_AUTHOR_IDENT", f"{remedy}.")


def _profile(run: Context) -> Outcome:
    if run.caller is None:
        return NOT_APPLYING
    env, wanted = run.caller.env, run.spec.profile
    remedy = f"Run it as {wanted}: from a guarded job, or with HERMES_HOME set to that profile's folder."
    if (profile := profile_of(env)) is None:
        source = "no guard states it, and HERMES_HOME is unset"
        return Outcome(False, "unset, which is not default", source, remedy)
    if profile == env.get(STATED_PROFILE):
        source = f"job {run.caller.job}" if run.caller.job else "stated by a guard"
    else:
        source = f"HERMES_HOME={env['HERMES_HOME']}"
    if profile != wanted:
        return Outcome(False, f"{profile}, not {wanted}", source, remedy)
    if not read_listing(hermes_root(env)).profile(profile):
        remedy = f"hermes profile create {profile}"
        return Outcome(False, f"{profile} is not a registered profile", source, remedy)
    return Outcome(True, profile, source)
