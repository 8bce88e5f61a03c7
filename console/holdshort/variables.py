"""The environment variables by which our guards speak to the Holdshort that an agent runs."""

GUARD_MARKER = "HOLDSHORT_GUARD"  # set: this process tree is an agent's
STATED_PLACES = "HOLDSHORT_PLACES"  # so that an agent's own calls use the operator's config and queue
STATED_PROFILE = "HOLDSHORT_PROFILE"
STATED_JOB = "HOLDSHORT_JOB"
STATED_REASON = "HOLDSHORT_REASON"
