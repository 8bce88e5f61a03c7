"""The environment variables by which our guards speak to the Holdshort that an agent runs."""

GUARD_MARKER = "HOLDSHORT_GUARD"  # set: this process tree is an agent's
STATED_PLACES = "HOLDSHORT_PLACES"  # so that an agent's own calls use the operator's config and queue
STATED_PROFILE = "HOLDSHORT_PROFILE"
STATED_JOB = "HOLDSHORT_JOB"
STATED_REASON = "HOLDSHORT_REASON"


def stating_job(key: str) -> str:
    """What goes in front of a pass, in an agent's shell, for it to count as this job's."""
    return f"{STATED_PROFILE}={key.partition('/')[0]} {STATED_JOB}={key}"
