import errno
import os
import signal
import stat
import subprocess
import sys

import pytest

from kerode._base.files import atomic_write


def test_a_failure_leaves_the_earlier_file_and_no_litter(tmp_path):
    target = tmp_path / "out.csv"
    target.write_text("earlier")

    def fail_midway():
        with atomic_write(target) as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_midway()
    assert target.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [target]


def test_a_link_and_the_permissions_survive(tmp_path):
    target, link = tmp_path / "real", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    with atomic_write(link) as temporary:
        temporary.write_text("new")
    assert link.is_symlink()
    assert target.read_text() == "new"
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with atomic_write(pipe) as path:
        assert path == pipe
    assert pipe.is_fifo()


def write_in_a_child(path, then="pass", **options):
    code = (
        "import os, signal, sys; from kerode._base.files import atomic_write\n"
        f"with atomic_write(sys.argv[1]) as path: path.write_text('new'); {then}"
    )
    return subprocess.run([sys.executable, "-c", code, path], **options)


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_a_log_behind_stdout_is_appended_to(tmp_path, name):
    (log := tmp_path / "log").write_text("old ")
    with log.open("a") as file:
        write_in_a_child(name, stdout=file, check=True)
    assert log.read_text() == "old new"


def test_sigterm_leaves_no_litter_and_still_ends_the_process(tmp_path):
    done = write_in_a_child(tmp_path / "out", "signal.raise_signal(signal.SIGTERM)")
    assert done.returncode == -signal.SIGTERM
    assert list(tmp_path.iterdir()) == []


def test_a_programs_own_handler_stays(tmp_path):
    earlier = signal.signal(signal.SIGTERM, print)
    with atomic_write(tmp_path / "out") as temporary:
        temporary.touch()
    assert signal.signal(signal.SIGTERM, earlier) is print


def test_a_full_disk_names_the_file(tmp_path):
    with pytest.raises(OSError, match=r"No space.*out\.csv"):  # noqa: SIM117
        with atomic_write(tmp_path / "out.csv"):
            raise OSError(errno.ENOSPC, "")
