"""Drives the recorder on the running kernel."""
import contextlib
import os
import select
import signal
import subprocess
import time
import zlib
from pathlib import Path

from product import WHYWAIT, WORKLOAD

INSTANCES = Path("/sys/kernel/tracing/instances")
NOBODY = 65534
# An emulated machine takes far longer to start a program and to switch threads. So that this is not
# the answer, tests that care stretch their programs' times.
STRETCH = int(os.environ.get("WHYWAIT_STRETCH", 1))


def instances_of(process):
    return list(INSTANCES.glob(f"whywait-{process.pid}-*"))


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


class Recorder:
    def __init__(self, process):
        self.process = process
        self.said = ""

    def expect(self, start):
        """Reads stderr up to the next line with this start."""
        while True:
            assert select.select([self.process.stderr], [], [], 30)[0], self.said
            line = self.process.stderr.readline().decode()
            self.said += line
            assert line, self.said
            if line.startswith(start):
                return

    def send(self, number, answer):
        self.process.send_signal(number)
        self.expect(answer)

    def finish(self, number=signal.SIGINT, status=0):
        if number:
            self.process.send_signal(number)
        self.said += self.process.communicate(timeout=60)[1].decode()
        assert self.process.returncode == status, self.said
        assert not instances_of(self.process)


@contextlib.contextmanager
def recorder(*arguments, ready="whywait: recording"):
    with running(WHYWAIT, "record", *arguments, stderr=subprocess.PIPE, bufsize=0) as process:
        started = Recorder(process)
        started.expect(ready)
        yield started
