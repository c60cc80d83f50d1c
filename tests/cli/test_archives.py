"""A recording opens as it arrives: in an archive, or in the folder that one unpacks to."""
import io
import os
import shutil
import signal
import subprocess
import tarfile
import time
import zipfile

import pytest

from product import FIXTURES, WHYWAIT, Report, whywait
from story import pipeline

MUTEX = FIXTURES / "mutex"
PERF = FIXTURES / "foreign/pipeline.data.zst"
KINDS = ["tar", "tar.gz", "tar.zst", "zip"]


@pytest.fixture(autouse=True)
def private(tmp_path, monkeypatch):
    """Whatever a test does, nothing may be left in TMPDIR."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    assert not list(folder.iterdir())


def files_of(recording, prefix):
    return [(prefix + path.name, path.read_bytes()) for path in sorted(recording.iterdir())]


def link(name, kind, target):
    entry = tarfile.TarInfo(name)
    entry.type, entry.linkname = kind, str(target)
    return entry


def packed(folder, kind, files, links=()):
    path = folder / f"sent.{kind}"
    if kind == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files:
                archive.writestr(name, data)
        return path
    with tarfile.open(path, "w:gz" if kind == "tar.gz" else "w") as archive:
        for entry in links:
            archive.addfile(entry)
        for name, data in files:
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    if kind == "tar.zst":
        path.write_bytes(subprocess.check_output(["zstd", "-c", path]))
    return path


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("prefix", ["", "./r/", "/var/tmp/größe 1/whywait.data/"])
def test_an_archive_gives_the_recordings_report(tmp_path, kind, prefix):
    extras = [("notes.txt", b"slow since Monday"), ("__MACOSX/r/._meta", b"\0\5\26\7")]
    assert Report(packed(tmp_path, kind, files_of(MUTEX, prefix) + extras)).json == \
        Report(MUTEX).json


@pytest.mark.parametrize("kind", KINDS)
def test_every_command_takes_one(tmp_path, kind):
    archive = packed(tmp_path, kind, files_of(MUTEX, "r/"))
    for command in ["latency"], ["dump"], ["diff", archive]:
        assert whywait(*command, archive, "--format", "json").stdout == \
            whywait(*command, MUTEX, "--format", "json").stdout
    piped = subprocess.run([WHYWAIT, "dump", "-"], input=archive.read_bytes(), capture_output=True)
    assert piped.stdout.decode() == whywait("dump", MUTEX).stdout
    whywait("convert", archive, "-o", tmp_path / "copy")
    assert files_of(tmp_path / "copy", "") == files_of(MUTEX, "")
    assert "unpack it" in whywait("bundle", archive, status=2).stderr
    assert "is the input" in whywait("report", archive, "-o", archive, status=2).stderr


def test_stacks_are_named_from_the_files_in_the_archive(tmp_path):
    recording = FIXTURES / "lab/event-loop"
    assert Report(packed(tmp_path, "zip", files_of(recording, "r/"))).json == Report(recording).json


def test_other_tools_traces_open_too(tmp_path):
    archive = packed(tmp_path, "tar.gz", [("perf.data", PERF.read_bytes()), ("README", b"hello")])
    assert Report(archive).json == Report(PERF).json
    assert "is the input" in whywait("convert", archive, "-o", archive, status=2).stderr
    archive = packed(tmp_path, "zip", [("trace.txt", str(pipeline()).encode())])
    assert Report(archive).json == Report(pipeline()).json


def test_a_hard_link_is_the_file_that_it_names(tmp_path):
    shutil.copytree(MUTEX, tmp_path / "r")
    os.link(tmp_path / "r/cpu0", tmp_path / "first")
    subprocess.run(["tar", "cf", "sent.tar", "first", "r", "r/cpu1"], cwd=tmp_path, check=True)
    assert Report(tmp_path / "sent.tar").json == Report(MUTEX).json


def test_a_folder_with_one_recording_opens_and_one_with_several_names_them(tmp_path):
    folder = tmp_path / "unpacked"
    recording = shutil.copytree(MUTEX, folder / "host/r")
    assert Report(folder).json == Report(MUTEX).json
    assert f"reading '{recording}'" in whywait("report", folder).stderr
    assert "is the input" in whywait("report", folder, "-o", recording / "meta", status=2).stderr
    whywait("convert", folder, "-o", folder / "copy")
    assert "2 recordings: 'copy', 'host/r'" in whywait("report", folder, status=1).stderr


def test_an_archive_with_several_or_none_says_what_it_holds(tmp_path):
    archive = packed(tmp_path, "zip", files_of(MUTEX, "r/") + files_of(MUTEX, "r.old/"))
    assert "2 recordings: 'r', 'r.old'" in whywait("report", archive, status=1).stderr
    archive = packed(tmp_path, "zip", [("a", b"1"), ("b", b"2")])
    assert "no recording, only 'a', 'b'" in whywait("report", archive, status=1).stderr


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_is_written_outside(tmp_path, kind):
    outside = tmp_path / "outside"
    outside.mkdir()
    names = ["../../outside/up", f"{outside}/absolute", "door/through-a-link"]
    archive = packed(tmp_path, kind, files_of(MUTEX, "r/") + [(name, b"x") for name in names],
                     [link("door", tarfile.SYMTYPE, outside)])
    assert Report(archive).verdict == Report(MUTEX).verdict and not list(outside.iterdir())


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE])
def test_no_link_brings_in_a_file_of_this_machine(tmp_path, kind):
    (tmp_path / "secret").write_text(str(pipeline()))
    archive = packed(tmp_path, "tar", [], [link("trace", kind, tmp_path / "secret")])
    assert not whywait("report", archive, status=1).stdout


def test_a_password_is_not_called_damage(tmp_path):
    archive = packed(tmp_path, "zip", [("r/meta", b"x" * 100)])
    data = bytearray(archive.read_bytes())
    for flags in 6, data.index(b"PK\1\2") + 8:
        data[flags] |= 1
    archive.write_bytes(data)
    assert "has a password" in whywait("report", archive, status=1).stderr


def test_the_limits_hold(tmp_path):
    with open(tmp_path / "hole", "wb") as hole:
        hole.truncate(1 << 30)
    subprocess.run(["tar", "-Sczf", "sparse.tar.gz", "hole"], cwd=tmp_path, check=True)
    assert "2000 times its size" in whywait("report", tmp_path / "sparse.tar.gz", status=1).stderr
    deep = packed(tmp_path, "tar", [("a/" * 40 + "file", b"")])
    assert "32 folders deep" in whywait("report", deep, status=1).stderr
    many = tmp_path / "many.tar"
    many.write_bytes(link("folder", tarfile.DIRTYPE, "").tobuf() * 65537)
    assert "65,536 files" in whywait("report", many, status=1).stderr


@pytest.mark.parametrize("kind", ["tar", "tar.gz", "zip"])
def test_one_that_is_cut_short_is_refused_or_salvaged_with_a_warning(tmp_path, kind):
    archive = packed(tmp_path, kind, files_of(MUTEX, "r/") + [("last", os.urandom(50000))])
    archive.write_bytes(archive.read_bytes()[:-30000])
    assert "--salvage" in whywait("report", archive, status=1).stderr
    report = Report(archive, "--salvage")
    assert "damaged" in report.warnings and report.top == Report(MUTEX).top


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGPIPE, signal.SIGKILL])
def test_the_folder_is_private_and_goes_however_the_command_ends(tmp_path, private, ending):
    archive = packed(tmp_path, "tar.gz", files_of(MUTEX, "r/"))
    with subprocess.Popen([WHYWAIT, "dump", archive, "--format", "json"],
                          stdout=subprocess.PIPE) as dump:
        dump.stdout.readline()
        [folder] = private.iterdir()
        assert folder.stat().st_mode & 0o777 == 0o700
        dump.send_signal(ending)
        assert dump.wait() == -ending
    deadline = time.monotonic() + 60
    while folder.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not folder.exists()
