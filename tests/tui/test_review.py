from support import console


async def test_a_queue_of_five_is_cleared_without_leaving_the_review(box):
    sites = {name: box.guarded(name) for name in ("plain", "refused", "stale", "delete")}
    for name, (remote, clone) in sites.items():
        box.repos.commit(clone)
        box.git(remote, "branch", "old")
        box.park(clone, *["origin", ":old"] * (name == "delete"))
    box.cli("park", "--", "touch", "ran")
    box.repos.advance(sites["stale"][0])
    async with console() as terminal:
        await terminal.see("1 stale")
        await terminal.press("a")
        await terminal.see("~/plain →", "a Approve", "4 more waiting")
        await terminal.press("a", "y")
        await terminal.see("~/refused →", "a Approve")
        await terminal.press("r", "enter")
        await terminal.see("Give a reason")
        await terminal.type("no")
        await terminal.see("~/delete →", "a Approve")
        await terminal.press("a")
        await terminal.type("y")
        await terminal.see("That is not its name")
        await terminal.press("backspace")
        await terminal.type("old")
        await terminal.see("touch ran", "a Approve")
        await terminal.press("a", "y")
        await terminal.see("~/stale →", "m Merge")
        await terminal.press("m")
        await terminal.see("the remote gained", "a Approve")
        await terminal.press("a", "y")
        await terminal.see("Nothing is parked")
    assert (
        sorted(box.requests().values()) == ["done"] * 4 + ["rejected", "superseded"]
        and (box.home / "ran").exists()
    )


async def test_a_request_replaced_during_its_review_is_not_approved(box):
    remote, clone = box.guarded()
    before = box.tip(remote)
    box.repos.commit(clone)
    first = box.park(clone)
    async with console() as terminal:
        await terminal.see(f"■ {first}")  # its clone's row may name it before the queue has it
        await terminal.press("a")
        await terminal.see("a Approve")
        box.repos.commit(clone, "Slipped in")
        box.park(clone)
        await terminal.see("It has left the queue")
        await terminal.press("a", "y")
        await terminal.see("cannot be approved: it is superseded")
    assert box.tip(remote) == before


async def test_a_diff_of_50000_lines_is_all_there(box):
    _, clone = box.guarded()
    box.repos.commit(
        clone,
        "Large",
        {"a.txt": "".join(f"line {number}\n" for number in range(50_000)), "b.txt": "x\n" * 40},
    )
    request = box.park(clone)
    async with console() as terminal:
        await terminal.see(f"■ {request}")
        await terminal.press("a")
        await terminal.see("Digest")
        await terminal.press("]", "]", "k")
        await terminal.see("b/b.txt")
        await terminal.press("k")
        await terminal.see("+line 49999")
