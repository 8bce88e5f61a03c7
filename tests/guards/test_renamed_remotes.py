import pytest

from holdshort.guards.clone import plan_removal


@pytest.mark.parametrize("guarded_again", [False, True])
@pytest.mark.parametrize("redirected_for", ["its pushurl", "a rule for its whole address"])
def test_removing_a_guard_restores_a_remote_that_was_renamed(box, redirected_for, guarded_again):
    _, clone = box.site()
    box.git(clone, "remote", "set-url", "origin", "forge:me/site.git")
    if redirected_for == "its pushurl":
        box.git(clone, "config", "remote.origin.pushurl", "mirror:me/site.git")
    else:
        box.git(clone, "config", "--global", "url.mirror:me/site.git.pushInsteadOf", "forge:me/site.git")
    before = box.git(clone, "config", "--local", "--list")
    box.guard(clone)
    assert box.git(clone, "config", "remote.origin.pushurl") == "holdshort::mirror:me/site.git"
    box.git(clone, "remote", "rename", "origin", "upstream")
    if guarded_again:
        box.guard(clone)
    for step in plan_removal(str(clone)):
        step.apply()
    after = box.git(clone, "config", "--local", "--list")
    assert sorted(after.split()) == sorted(before.replace("origin", "upstream").split())
