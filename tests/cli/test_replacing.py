"""An output replaces its file only on success, and leaves the file what it was."""
import os
import resource
import shutil
import stat
import subprocess

import pytest

from product import FIXTURES, WHYWAIT, whywait
from story import pipeline

MUTEX = FIXTURES / "mutex"
PERF = FIXTURES / "foreign/pipeline.data.zst"


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "keep"
    path.write_text("earlier " * 1000)
    return path


def is_untouched(old, *others):
    return old.read_text() == "earlier " * 1000 and set(old.parent.iterdir()) == {old, *others}


def expected():
    return whywait("report", MUTEX).stdout


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


def test_without_graphviz_the_old_picture_stays_and_no_new_one_appears(old):
    for output in old, old.with_name("new"):
        done = whywait("report", MUTEX, "--format", "svg", "-o", output, status=1,
                       env={**os.environ, "PATH": "/nonexistent"})
        assert "graphviz" in done.stderr and is_untouched(old)


@pytest.mark.parametrize("form", ["text", "json", "dot", "html", "folded", "pprof", "perfetto"])
@pytest.mark.parametrize("has_second_name", [False, True])
def test_a_write_that_fails_leaves_the_old_file(old, form, has_second_name):
    others = [old.with_name("second")] * has_second_name
    for other in others:
        os.link(old, other)
    done = whywait("report", MUTEX, "--format", form, "--profile", "waits", "-o", old, status=1,
                   preexec_fn=small_disk)
    assert "File too large" in done.stderr and is_untouched(old, *others)


def test_the_old_mode_stays_and_a_new_file_follows_the_umask(old):
    old.chmod(0o604)
    for output, mode in (old, 0o604), (old.with_name("new"), 0o640):
        whywait("report", MUTEX, "-o", output, umask=0o027)
        assert (stat.S_IMODE(output.stat().st_mode), output.read_text()) == (mode, expected())


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_old_owner_stays(old):
    os.chown(old, 12345, 54321)
    whywait("report", MUTEX, "-o", old)
    assert (old.stat().st_uid, old.stat().st_gid, old.read_text()) == (12345, 54321, expected())


def test_every_name_of_the_file_gets_the_report(old):
    os.link(old, old.with_name("second"))
    whywait("report", MUTEX, "-o", old)
    assert old.with_name("second").read_text() == expected()


@pytest.mark.parametrize("target", ["keep", "not-yet"])
@pytest.mark.parametrize("command, start", [(("report", MUTEX, "--format", "json"), b"{"),
                                            (("convert", PERF), b"PERFILE2")])
def test_a_symbolic_link_is_written_through(old, target, command, start):
    link = old.with_name("link")
    link.symlink_to(target)
    whywait(*command, "-o", link)
    assert link.is_symlink() and old.with_name(target).read_bytes().startswith(start)


def as_ordinary_user(*arguments):
    """Root gives up its right to ignore modes."""
    drop = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    return subprocess.run([*drop, WHYWAIT, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("command", [("report", MUTEX), ("convert", PERF)])
def test_a_read_only_file_is_refused(old, command):
    old.chmod(0o444)
    assert "Permission denied" in as_ordinary_user(*command, "-o", old).stderr
    assert is_untouched(old)


def test_a_file_in_a_read_only_folder_is_written(old):
    old.parent.chmod(0o555)
    done = as_ordinary_user("report", MUTEX, "-o", old)
    old.parent.chmod(0o755)
    assert done.returncode == 0 and old.read_text() == expected()


def test_a_fifo_is_written_and_stays_one(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    reader = os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    whywait("report", MUTEX, "-o", tmp_path / "fifo")
    with open(reader) as pipe:
        assert pipe.read() == expected() and (tmp_path / "fifo").is_fifo()


def test_dev_stdout_is_standard_output(old):
    assert whywait("report", MUTEX, "-o", "/dev/stdout").stdout == expected()
    with open(old, "a") as log:
        subprocess.run([WHYWAIT, "report", MUTEX, "-o", "/dev/stdout"], stdout=log, check=True)
    assert old.read_text() == "earlier " * 1000 + expected()


def test_the_input_is_safe_under_any_name(tmp_path):
    trace, recording = tmp_path / "trace", shutil.copytree(MUTEX, tmp_path / "recording")
    trace.write_text(str(pipeline()))
    with open(trace) as source:
        assert "is the input" in whywait("report", "-", "-o", trace, stdin=source, status=2).stderr
    (tmp_path / "link").symlink_to(recording / "meta")
    assert "is the input" in whywait("report", recording, "-o", tmp_path / "link", status=2).stderr
