import fcntl
import os

from holdshort_probes.locks import flocked


def test_a_file_is_locked_through_a_writable_descriptor_as_nfs_requires(box):
    file = box.write("lock", "kept")
    before = file.stat().st_mtime_ns
    with flocked(file) as lock:
        assert fcntl.fcntl(lock, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDWR
    assert file.stat().st_mtime_ns == before


def test_folders_and_read_only_files_are_locked_too(box):
    for path in (box.home, box.write("lock", "", 0o444)):
        with flocked(path) as first, flocked(path) as second:
            assert first is not None
            assert second is None
