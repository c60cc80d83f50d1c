"""Past a limit the answer is a refusal, within a cap on memory and on CPU time."""
import os
import resource
import struct
import subprocess

import pytest

import forge
from forge_foreign import PerfForgery, handovers
from foreign import saved
from product import whywait
from story import pipeline

pytestmark = pytest.mark.skipif("ASAN_OPTIONS" in os.environ,
                                reason="AddressSanitizer cannot run under a cap on memory")


def capped(*arguments, mib=512, status=1, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (mib << 20, mib << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        resource.setrlimit(resource.RLIMIT_FSIZE, (256 << 20, 256 << 20))
    done = whywait(*arguments, status=status, preexec_fn=cap, **options)
    return done.stderr if status else done.stdout


def bomb(start, byte, size):
    """A zstd frame of start, and then of one byte over and over."""
    def block(length, kind, is_last=0):
        return struct.pack("<I", length << 3 | kind << 1 | is_last)[:3]
    return (b"\x28\xb5\x2f\xfd\x00\x38" + block(len(start), 0) + start +
            (block(128 << 10, 1) + byte) * (size >> 17) + block(0, 0, 1))


@pytest.mark.parametrize("start, byte", [(str(pipeline()).encode(), b"\n"), (b"PERFILE2", b"\0")],
                         ids=["text", "perf"])
def test_a_compressed_file_that_never_ends(start, byte, tmp_path):
    assert "2000 times" in capped("report", saved(tmp_path, bomb(start, byte, 1 << 36)))


def test_a_compressed_record_that_never_ends(tmp_path):
    forgery = handovers(PerfForgery())
    forgery.record(81, bomb(b"", b"\x10", 1 << 30))
    assert "2000 times" in capped("report", saved(tmp_path, forgery.as_pipe()))


def recording_with(folder, name, kind, payload):
    forgery = handovers(forge.Forgery())
    forgery.resume(0)
    (forgery.save(folder / "r", 210) / name).write_bytes(
        forge.file_of([(kind, payload), (15, b"")]))
    return folder / "r"


@pytest.mark.parametrize("name, kind, time", [("cpu0", 12, [1]), ("samples", 13, []),
                                              ("marks", 16, [])])
def test_a_section_that_unpacks_to_too_much(name, kind, time, tmp_path):
    payload = forge.fields(*time, 4 << 20, bomb(b"", b"\0", 4 << 20))
    said = capped("report", recording_with(tmp_path, name, kind, payload))
    assert f"file {name}" in said and "2000 times" in said


def test_too_many_cpus(tmp_path):
    (tmp_path / "meta").write_bytes(forge.file_of(forge.Forgery(cpus=8193).meta))
    assert "8192 CPUs" in capped("report", tmp_path)
    beyond = str(pipeline()).replace("[001]", "[9000]")
    assert "could not be read" in capped("report", "-", input=beyond, status=0)


def test_too_many_threads():
    program = ('BEGIN { for (i = 1; i < 6e6; i += 2) printf "a-%d [0] 1.0: sched_waking: '
               'comm=a pid=%d prio=1 target_cpu=0\\n", i, i + 1 }')
    with subprocess.Popen(["awk", program], stdout=subprocess.PIPE) as writer:
        assert "4,194,304 threads" in capped("report", "-", stdin=writer.stdout, mib=4096)


def test_too_long_a_section(tmp_path):
    (tmp_path / "meta").write_bytes(forge.file_of([]) + struct.pack("<III", 1, 1 << 31, 0))
    assert "64 MiB" in capped("report", tmp_path)


def test_too_long_a_line(tmp_path):
    assert "64 KiB" in capped("report", saved(tmp_path, b"x" * (64 << 20)))


def test_too_deep_a_stack(tmp_path):
    sample = forge.fields(forge.ns(1), 0, 5, 5, 0, 0, "", 5000, *[0] * 5000, 0, "")
    records = forge.fields(7, forge.fields("f"), 8, sample)
    payload = forge.fields(len(records), forge.zstd_stored(records))
    assert "1024 frames" in capped("report", recording_with(tmp_path, "samples", 14, payload))
