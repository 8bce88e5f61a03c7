"""Moving a clone to its remote's tip."""

from holdshort.errors import Refused
from holdshort.model.requests import Fix
from holdshort.passes.tip import fast_forward, fetch_into, move_tracking_ref
from holdshort.passes.writer import WriterLock
from holdshort.text import short
from holdshort.verdicts.fixes import rescue_branch
from holdshort_probes.clones import Clone, read_clone
from holdshort_probes.git import git, git_output


def move_clone(fix: Fix) -> str:
    with WriterLock() as lock:
        lock.take(fix.subject)
        if not (writer := lock.outcome(fix.subject)).ok:
            raise Refused(writer.value)
        clone = read_clone(fix.subject)
        if not isinstance(clone, Clone) or clone.head != fix.expects:
            raise Refused("the clone has moved since this fix was offered")
        if clone.operation:
            raise Refused(f"the clone has a {clone.operation} in progress")
        if clone.changes:
            raise Refused("the clone has uncommitted changes")
        saved = ""
        if fix.name == "fast-forward":
            fast_forward(clone, fix.value)
        else:
            fetch_into(clone)
            if not git(clone.path, "merge-base", fix.expects, fix.value).ok:
                raise Refused(f"HEAD shares no history with {short(fix.value)}; nothing was reset")
            git_output(clone.path, "update-ref", f"refs/heads/{rescue_branch(fix.expects)}", fix.expects)
            # Unlike reset, this stops rather than overwrite a file that git ignores.
            checkout = ("checkout", "--quiet", "--no-overwrite-ignore", "-B")
            git_output(clone.path, *checkout, clone.branch or "", fix.value)
            move_tracking_ref(clone.path, fix.value)
            saved = f"; the old HEAD is on {rescue_branch(fix.expects)}"
        if (head := git_output(clone.path, "rev-parse", "HEAD")) != fix.value:
            raise Refused(f"HEAD is at {short(head)}, not {short(fix.value)}")
        return f"HEAD is at {short(head)}{saved}"
