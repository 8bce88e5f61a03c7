import psutil

from holdshort_probes.kernel import read_process


def test_a_process_is_seen_at_every_moment_of_its_exit(box, monkeypatch):
    def exiting(process):
        raise psutil.NoSuchProcess(process.pid)

    pid = box.spawn(["sleep", "60"]).pid
    monkeypatch.setattr(psutil.Process, "environ", exiting)
    assert read_process(pid).pid == pid
