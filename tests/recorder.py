"""Drives the recorder on the running kernel."""
import contextlib
import ctypes
import os
import re
import select
import signal
import subprocess
import time
import zlib
from pathlib import Path

from product import ROOT, WHYWAIT, WORKLOAD

INSTANCES = Path("/sys/kernel/tracing/instances")
NOBODY = 65534
# An emulated machine takes far longer to start a program and to switch threads. So that this is not
# the answer, tests that care stretch their programs' times.
STRETCH = int(os.environ.get("WHYWAIT_STRETCH", 1))
# For a time that must outweigh much work, such as an interpreter's or the network stack's.
LONG_STRETCH = STRETCH * STRETCH
# The source that the live tests use, unless they name one.
BACKEND = os.environ.get("WHYWAIT_BACKEND") or "bpf"
SYS_BPF = {"x86_64": 321, "aarch64": 280}.get(os.uname().machine)
BPF_PROG_GET_NEXT_ID = 11


def instances_of(process):
    return list(INSTANCES.glob(f"whywait-{process.pid}-*"))


def programs_of(process):
    """The ids of the BPF programs that it has attached."""
    found = set()
    for path in Path(f"/proc/{process.pid}/fdinfo").glob("*"):
        with contextlib.suppress(OSError):
            found.update(map(int, re.findall(r"(?s)link_id:.*prog_id:\s*(\d+)", path.read_text())))
    return found


def is_loaded(program):
    # The first id after the one before it.
    request = (ctypes.c_uint32 * 3)(program - 1)
    return ctypes.CDLL(None).syscall(SYS_BPF, BPF_PROG_GET_NEXT_ID, request, 12) == 0 and \
        request[1] == program


def await_unloading(programs):
    """The kernel frees them a moment after their last use."""
    eventually(lambda: not any(map(is_loaded, programs)))


def refusing(call):
    """The words that run a command for which "bpf" or "perf" fails. It builds in this folder."""
    if not os.path.exists("refuse"):
        subprocess.run(["cc", "-o", "refuse", ROOT / "tests/programs/refuse.c"], check=True)
    return ["./refuse", call]


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds * STRETCH
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def main_thread_has_exited(process):
    return "\nState:\tZ" in Path(f"/proc/{process.pid}/status").read_text()


def contents(folder):
    """All that is in it, hidden or not, for telling whether anything has changed."""
    return {path: (path.stat().st_mode, path.is_file() and zlib.crc32(path.read_bytes()))
            for path in folder.rglob("*")}


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def workload(case, *arguments):
    with running(WORKLOAD, case, 120, *arguments) as process:
        tasks = Path(f"/proc/{process.pid}/task")
        eventually(lambda: "housekeeper\n" in [path.read_text() for path in tasks.glob("*/comm")])
        time.sleep(0.1)
        yield process


@contextlib.contextmanager
def cgroup():
    root = Path("/sys/fs/cgroup")
    group = (root / "unified" if (root / "unified").exists() else root) / f"whywait-{os.getpid()}"
    group.mkdir()
    try:
        yield group
    finally:
        eventually(lambda: "populated 0" in (group / "cgroup.events").read_text())
        group.rmdir()


@contextlib.contextmanager
def mounted(folder, *arguments):
    folder.mkdir(exist_ok=True)
    subprocess.run(["mount", *arguments, folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", folder], check=True)


class Recorder:
    def __init__(self, process):
        self.process = process
        self.said = ""

    def expect(self, start):
        """Reads stderr up to the next line with this start."""
        while True:
            assert select.select([self.process.stderr], [], [], 30 * STRETCH)[0], self.said
            line = self.process.stderr.readline().decode()
            self.said += line
            assert line, self.said
            if line.startswith(start):
                return

    def send(self, number, answer):
        self.process.send_signal(number)
        self.expect(answer)

    def finish(self, number=signal.SIGINT, status=0):
        programs = programs_of(self.process)
        if number:
            self.process.send_signal(number)
        self.said += self.process.communicate(timeout=60)[1].decode()
        assert self.process.returncode == status, self.said
        assert not instances_of(self.process)
        await_unloading(programs)


@contextlib.contextmanager
def recorder(*arguments, ready="whywait: recording"):
    with running(WHYWAIT, "record", *arguments, stderr=subprocess.PIPE, bufsize=0) as process:
        started = Recorder(process)
        started.expect(ready)
        yield started
