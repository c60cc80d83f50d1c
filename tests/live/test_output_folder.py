"""Where the recording goes, who owns it, and running out of room."""
import os
import subprocess

import pytest

from product import WORKLOAD, Report, whywait
from recorder import NOBODY, recorder

BUSY = f"{WORKLOAD} convoy 3 50 & while kill -0 $! 2>/dev/null; do /bin/true; done; echo unharmed"


def size_of(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


def test_under_sudo_the_command_and_the_files_are_the_users(data):
    done = whywait("record", "--", "sh", "-c", "id -u; id -ru; id -G; grep CapPrm /proc/$$/status",
                   env={**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)})
    assert done.stdout.split() == [str(NOBODY)] * 3 + ["CapPrm:", "0" * 16]
    assert len(list(data.glob("cpu*"))) == os.cpu_count()
    for path in data, *data.iterdir():
        assert path.stat().st_uid == NOBODY and path.stat().st_mode & 0o077 == 0
    assert whywait("report", user=NOBODY).stdout
    assert "private" in whywait("report", user=NOBODY - 1, status=1).stderr


def test_an_earlier_recording_is_kept_as_old(here, data):
    for _ in range(3):
        earlier = (data / "meta").read_bytes() if data.exists() else None
        whywait("record", "-o", "whywait.data/", "--", "true")
    assert (here / "whywait.data.old/meta").read_bytes() == earlier


@pytest.mark.parametrize("name", ["whywait.data/notes", "whywait.data/meta", "whywait.data"])
def test_anything_else_is_never_overwritten(name, here):
    (here / name).parent.mkdir(exist_ok=True)
    (here / name).write_text("mine")
    assert "hint:" in whywait("record", "--", "true", status=1).stderr
    assert (here / name).read_text() == "mine"


def test_files_added_to_an_old_recording_are_never_removed(here, data):
    whywait("record", "--", "true")
    (data / "notes").write_text("mine")
    whywait("record", "--", "true")
    whywait("record", "--", "true", status=1)
    assert (here / "whywait.data.old/notes").read_text() == "mine"


def test_a_recording_in_progress_is_not_displaced(here):
    with recorder() as first:
        assert "another recorder" in whywait("record", "--", "true", status=1).stderr
        first.finish()


@pytest.mark.parametrize("link, output", [("link", "link"), ("link", "link/"), ("link", "link/out"),
                                          ("out.old", "out")])
def test_no_symbolic_link_is_followed(link, output, here):
    whywait("record", "-o", "out", "--", "true")
    (here / "victim").mkdir()
    (here / link).symlink_to("victim")
    assert "symbolic link" in whywait("record", "-o", output, "--", "true", status=1).stderr
    assert not list((here / "victim").iterdir())


def test_a_link_planted_in_an_earlier_recording_is_not_written_through(here, data):
    whywait("record", "--", "true")
    (here / "victim").write_text("mine")
    (data / "cpu0").unlink()
    (data / "cpu0").symlink_to(here / "victim")
    whywait("record", "--", "true")
    assert (here / "victim").read_text() == "mine"


def check_stopped_early(done, folder, reason):
    assert done.stdout == "unharmed\n" and reason in done.stderr
    report = Report(folder)
    assert report.recording["complete"] and "stopped_early" in report.warnings
    assert report.recording["events"]["switch"] > 100


def test_the_size_limit_stops_the_recording_but_not_the_command(data):
    done = whywait("record", "--max-size", "200K", "--", "sh", "-c", BUSY)
    check_stopped_early(done, data, "size limit")
    assert size_of(data) <= 200 << 10


def test_a_full_disk_stops_the_recording_with_room_left_for_the_command(here):
    small = here / "small"
    small.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "none", small], check=True)
    try:
        done = whywait("record", "-o", small / "r", "--", "sh", "-ec", f"{BUSY} | tee small/note")
        check_stopped_early(done, small / "r", "disk was full")
    finally:
        subprocess.run(["umount", small], check=True)
