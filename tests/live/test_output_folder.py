"""Where the recording goes, who owns it, and running out of room."""
import os
import shutil
import subprocess

import pytest

from product import WHYWAIT, WORKLOAD, Report, whywait
from recorder import NOBODY, contents, recorder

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


def record_twice(*options):
    for _ in range(2):
        whywait("record", "--no-stacks", *options, "--", "true")


@pytest.mark.parametrize("arguments, status, options", [
    ("-p 4194303", 1, {}),
    ("--cgroup nope", 1, {}),
    ("-- no-such-program", 127, {}),
    ("-- ./no-interpreter", 127, {}),
    ("-- ./only-for-root", 126, {"env": {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}}),
    ("-- true", 1, {"user": NOBODY}),
], ids=lambda value: value if isinstance(value, str) else "")
@pytest.mark.parametrize("earlier", ["recordings", "empty folder", "nothing"])
def test_a_failed_start_leaves_what_was_there(earlier, arguments, status, options, here, data):
    for name, interpreter in ("no-interpreter", "/no/such/shell"), ("only-for-root", "/bin/sh"):
        (here / name).write_text(f"#!{interpreter}\n")
        (here / name).chmod(0o700)
    if earlier == "recordings":
        record_twice()
    if earlier == "empty folder":
        data.mkdir()
        os.chown(data, *[int(options.get("env", {}).get("SUDO_UID", 0))] * 2)
    before = contents(here)
    said = whywait("record", "--no-stacks", *arguments.split(), status=status, **options).stderr
    assert "error:" in said and "saved" not in said and contents(here) == before


def test_a_limit_on_file_size_that_the_start_exceeds(here):
    record_twice()
    before = contents(here)
    done = subprocess.run(["prlimit", "--fsize=1000", WHYWAIT, "record", "--", "touch", "ran"],
                          capture_output=True, text=True)
    assert done.returncode == 1 and "too large" in done.stderr and contents(here) == before


def test_a_recording_that_cannot_be_renamed_keeps_the_one_before_it(here, data):
    record_twice()
    before = contents(here)
    done = subprocess.run(["unshare", "-m", "sh", "-ec", f"mount --bind {data} {data}; "
                           f"exec {WHYWAIT} record -d 0.1"], capture_output=True, text=True)
    assert done.returncode == 1 and "cannot rename" in done.stderr and contents(here) == before


def test_what_a_kill_leaves_while_folders_change_places_is_swept(here, data):
    record_twice()
    for name in ".whywait.data.whywait-new", ".whywait.data.whywait-old":
        shutil.copytree(data, here / name)
    whywait("record", "--", "true")
    assert sorted(os.listdir()) == ["whywait.data", "whywait.data.old"]


@pytest.mark.parametrize("options", ["", "--rotate 1000", "--paused"])
@pytest.mark.parametrize("name", ["", "cpu0", "meta"])
def test_deleting_it_ends_the_recording_with_an_error(name, options, data):
    with recorder(*options.split(), ready=("whywait: recording", "whywait: paused")) as started:
        subprocess.run(["rm", "-r", data / name])
        started.finish(None, status=1)
    assert "was deleted" in started.said and name in started.said
    assert "whywait: saved" not in started.said and "is kept" not in started.said


@pytest.mark.parametrize("change", [
    "mv whywait.data/samples .", "cp whywait.data/meta m; mv m whywait.data/meta",
    "true > whywait.data/cpu0", "rm -r whywait.data; mkdir whywait.data"])
def test_files_that_are_moved_or_replaced_are_not_called_saved(change, here):
    said = whywait("record", "--", "sh", "-ec", change, status=1).stderr
    assert "while recording" in said and "whywait: saved" not in said


@pytest.mark.parametrize("moved, found", [("outer/r", "moved"), ("outer", "moved/r")])
def test_a_folder_that_is_moved_is_finished_and_its_place_is_given(moved, found, here):
    (here / "outer").mkdir()
    said = whywait("record", "-o", "outer/r", "--", "mv", moved, "moved", status=1).stderr
    assert f"is in '{here / found}'" in said and "whywait: saved" not in said
    assert Report(here / found).recording["complete"]


def test_a_folder_that_is_moved_is_not_called_rotated(here):
    script = "mv whywait.data moved; sleep 1.5"
    said = whywait("record", "--rotate", 1, "--", "sh", "-c", script, status=1).stderr
    assert "was moved" in said and "rotated" not in said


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
