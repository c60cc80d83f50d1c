"""What the recorder saves in the samples file, read as docs/format.md describes it."""
import contextlib
import os
import shutil
import signal
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import pytest

from forge import Fields, decompress, sections
from product import WHYWAIT, Report, whywait
from recorder import BACKEND, NOBODY, STRETCH, eventually, recorder, refusing, running

SWITCH, CPU, WAKER, POLLED = range(4)
PAGE_FAULTS = 3
SP, PC = {"x86_64": (7, 16), "aarch64": (31, 32)}[os.uname().machine]
Object = namedtuple("Object", "path build_id size")
Sample = namedtuple("Sample", "time kind pid tid wakee argument file kernel registers stack")


def records(data, section_type):
    """Reads a file that may still be growing."""
    size, packed = 0, b""
    for kind, payload in sections(data):
        with contextlib.suppress(IndexError):
            fields = Fields(payload)
            chunk_size, chunk = fields.number(), fields.string()
            if kind == section_type and fields.at == len(payload):
                size, packed = size + chunk_size, packed + chunk
    stream = Fields(decompress(packed, size))
    while stream:
        yield stream.number(), Fields(stream.string())


class Samples:
    def __init__(self, folder):
        data = (folder / "samples").read_bytes()
        self.objects, self.copies, self.maps, self.readings, self.all = [], [], [], [], []
        functions = []
        for kind, fields in [*records(data, 13), *records(data, 14)]:
            if kind == 1:
                self.objects.append(Object(fields.text(), fields.text(), fields.number()))
            elif kind == 2:
                self.copies.append(fields.number())
            elif kind in (3, 6):
                (self.maps if kind == 3 else self.readings).append(fields.numbers(6))
            elif kind == 7:
                functions.append(fields.text())
            elif kind == 8:
                head = [*fields.numbers(6), fields.text()]
                kernel = " ".join(functions[i] for i in fields.numbers(fields.number()))
                mask = fields.number()
                registers = {i: fields.number() for i in range(PC + 1) if mask >> i & 1}
                self.all.append(Sample(*head, kernel, registers, fields.string()))

    def of(self, pid, kind, function=""):
        return [sample for sample in self.all
                if (sample.pid, sample.kind) == (pid, kind) and function in sample.kernel]

    def object_at_pc(self, sample):
        [*_, number] = [number for _, pid, start, length, _, number in sorted(self.maps)
                        if pid == sample.pid and 0 <= sample.registers[PC] - start < length]
        return self.objects[number - 1]


def python(script):
    return [sys.executable, "-Sc", "import mmap, os, sys, threading, time\n" + script]


def await_sleep(process):
    eventually(lambda: "nanosleep" in Path(f"/proc/{process.pid}/stack").read_text())


def record_until(data, condition, *options):
    with recorder(*options) as started:
        eventually(lambda: condition(Samples(data)))
        started.finish()
    return Samples(data)


def test_waiters_wakers_and_running_threads(data):
    script = """
reading, writing = os.pipe()
threading.Thread(target=lambda: [0 for _ in iter(lambda: os.read(reading, 1), b"")]).start()
while True:
    sum(range(300000))
    os.write(writing, b"x")
    time.sleep(0.002)
"""

    def is_complete(samples):
        return (samples.of(pid, SWITCH, "pipe_read") and samples.of(pid, WAKER, "pipe_write") and
                any(not sample.kernel for sample in samples.of(pid, CPU)))

    with running(*python(script)) as process:
        pid = process.pid
        samples = record_until(data, is_complete, "-p", pid)
    waiter = samples.of(pid, SWITCH, "pipe_read")[0]
    assert (waiter.argument, waiter.file, len(waiter.registers)) == (3, "", PC + 1)
    assert waiter.stack
    assert "libc" in samples.object_at_pc(waiter).path
    assert (pid, waiter.tid) in {(s.tid, s.wakee) for s in samples.of(pid, WAKER, "pipe_write")}
    assert all(sample.pid for sample in samples.all)


def test_a_thread_blocked_from_before_is_taken_once_for_each_resume(data):
    with running("sleep", 100) as process:
        await_sleep(process)
        with recorder("-p", process.pid) as started:
            eventually(lambda: Samples(data).of(process.pid, POLLED))
            started.send(signal.SIGUSR2, "whywait: paused")
            started.send(signal.SIGUSR1, "whywait: recording")
            eventually(lambda: len(Samples(data).of(process.pid, POLLED)) > 1)
            started.finish()
    samples = Samples(data)
    first, _ = samples.of(process.pid, POLLED, "nanosleep")
    assert set(first.registers) == {SP, PC} and first.stack
    library = samples.object_at_pc(first)
    notes = subprocess.check_output(["readelf", "-n", library.path], text=True)
    assert f"Build ID: {library.build_id}\n" in notes
    assert not any(sample.pid == started.process.pid for sample in samples.all)


def test_a_rare_stall_is_found_among_many_short_waits(data):
    trips = 20000 // STRETCH
    script = f"""
there, back = os.pipe(), os.pipe()
if not os.fork():
    while True:
        os.write(back[1], os.read(there[0], 1))
while True:
    for _ in range({trips}):
        os.write(there[1], b"x")
        os.read(back[0], 1)
    time.sleep({0.05 * STRETCH})
"""
    cpu = min(os.sched_getaffinity(0))
    with running("taskset", "-c", cpu, *python(script)) as process:
        kind = SWITCH if BACKEND == "bpf" else POLLED
        samples = record_until(
            data, lambda samples: len(samples.of(process.pid, kind, "nanosleep")) > 2,
            "-p", process.pid)
    # Between the first stall and the third it made twice that many trips. The slower they are, the
    # more of them are sampled.
    assert 0 < len(samples.of(process.pid, SWITCH)) < trips * min(STRETCH, 3) / 2


def test_a_call_on_a_file_names_it(here, data):
    script = """
import fcntl
fcntl.flock(os.open("locked", os.O_CREAT), fcntl.LOCK_EX)
fcntl.flock(os.open("locked", os.O_RDONLY), fcntl.LOCK_EX)
"""
    with running(*python(script)) as process:
        samples = record_until(data, lambda samples: samples.of(process.pid, POLLED, "flock"),
                               "-p", process.pid)
    assert samples.of(process.pid, POLLED, "flock")[0].file == str(here / "locked")


@pytest.mark.parametrize("hiding", ["deleted", "namespace"])
def test_a_program_that_the_analyzer_could_not_find_is_copied(here, data, hiding):
    original, program = Path(shutil.which("sleep")), here / "private/sleep"
    program.parent.mkdir()
    mount = f"mount -t tmpfs none {program.parent} &&" if hiding == "namespace" else ""
    with running(*(["unshare", "-m"] if mount else []), "sh", "-c",
                 f"{mount} cp {original} {program} && exec {program} 100") as process:
        await_sleep(process)
        program.unlink(missing_ok=True)
        samples = record_until(data, lambda samples: samples.of(process.pid, POLLED),
                               "-p", process.pid)
    copies = {samples.objects[number].path: (data / f"object-{number}").read_bytes()
              for number in samples.copies}
    # Seen from a chroot, a path in another mount namespace starts at the true root.
    [copy] = [content for path, content in copies.items() if path.endswith(str(program))]
    assert copy == original.read_bytes()
    assert copies["[vdso]"].startswith(b"\x7fELF")


@pytest.mark.parametrize("state", ["its own", "a link", "someone else's", "stale"])
def test_only_a_jits_own_map_is_copied(here, data, state):
    script = "code = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, 7); time.sleep(100)"
    with running(*python(script)) as process, contextlib.ExitStack() as cleanup:
        await_sleep(process)
        names = Path(f"/tmp/perf-{process.pid}.map")
        cleanup.callback(names.unlink)
        if state == "a link":
            names.symlink_to(here / "elsewhere")
        names.write_text("1000 10 compiled\n")
        if state == "someone else's":
            os.chown(names, NOBODY, NOBODY)
        if state == "stale":
            os.utime(names, (1, 1))
        record_until(data, lambda samples: samples.of(process.pid, POLLED), "-p", process.pid)
    copies = [path.read_text() for path in data.glob(f"jit-{process.pid}")]
    assert copies == (["1000 10 compiled\n"] if state == "its own" else [])


def test_counters_start_at_zero_and_count_page_faults(data):
    script = """
while True:
    with mmap.mmap(-1, 100 * mmap.PAGESIZE) as pages:
        pages.write(bytes(len(pages)))
    time.sleep(0.01)
"""

    def faults(samples):
        return [reading[3:] for reading in samples.readings
                if reading[1:3] == [process.pid, PAGE_FAULTS]]

    with running(*python(script)) as process:
        samples = record_until(data, lambda samples: max(faults(samples), default=[0])[0] > 1000,
                               "--counters", "-p", process.pid)
    readings = faults(samples)
    assert readings[0] == [0, 0, 0] and readings == sorted(readings)
    assert 0 < readings[-1][2] <= readings[-1][1]
    has_all = len({reading[2] for reading in samples.readings}) == 4
    assert ("no_hardware_counters" in Report(data).warnings) != has_all


def test_no_stacks_writes_no_samples(data):
    whywait("record", "--no-stacks", "--", "sleep", 0.05)
    assert not (data / "samples").exists()
    assert "exclude each other" in whywait("record", "--no-stacks", "--counters", status=2).stderr


def test_all_else_works_where_perf_events_are_refused(here, data):
    def refused(*arguments):
        return subprocess.run([*refusing("perf"), WHYWAIT, *arguments], check=True, text=True,
                              capture_output=True, timeout=60 * STRETCH)

    assert "warning  stacks" in refused("check").stdout
    assert "ok       stacks" in whywait("check").stdout
    said = refused("record", "--", "sleep", "0.05").stderr
    assert "no stacks are recorded" in said and "seccomp" in said
    report = Report(data)
    assert "no_stacks" in report.warnings and report.thread("sleep")["blocked_s"] > 0
