"""Small programs whose limit is set from outside: by a neighbour, or by a quota."""
import contextlib
import os
import subprocess
import time
from pathlib import Path

from lab.case import Unavailable
from lab.workload import Workload, words_of
from product import WORKLOAD
from recorder import eventually, running

CGROUPS = Path("/sys/fs/cgroup")


class BusyCpu(Workload):
    eases_itself = False

    @contextlib.contextmanager
    def surroundings(self, eased):
        """One rival in place of two halves the time in the run queue."""
        pinned = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
        with contextlib.ExitStack() as rivals:
            for _ in range(1 if eased else 2):
                rivals.enter_context(running(*pinned, "yes", stdout=subprocess.DEVNULL))
            time.sleep(0.05)
            yield pinned

    def evidence(self, report):
        return report.top[2] == "yes"


class BusyDisk(Workload):
    eases_itself = False

    @contextlib.contextmanager
    def prepared(self, folder):
        """A loop device serves one request at a time, however fast the disk beneath it is."""
        (folder / "disk").write_bytes(os.urandom(8 << 20))
        made = subprocess.run(["losetup", "--find", "--show", "--read-only", folder / "disk"],
                              capture_output=True, text=True)
        if made.returncode:
            raise Unavailable(made.stderr.strip())
        self.argument = made.stdout.strip()
        try:
            yield
        finally:
            subprocess.run(["losetup", "--detach", self.argument], check=True)

    @contextlib.contextmanager
    def surroundings(self, eased):
        with running(WORKLOAD, "idle" if eased else "scans", 60, self.argument):
            time.sleep(0.1)
            yield []

    def evidence(self, report):
        """'The disk is slow' would send the user to the wrong place."""
        return "scanner" in words_of(report.first)


class Quota(Workload):
    eases_itself = False
    PERIOD_US = 40000

    @contextlib.contextmanager
    def prepared(self, folder):
        self.version_1 = (CGROUPS / "cpu/cpu.cfs_quota_us").exists()
        self.cgroup = (CGROUPS / "cpu" if self.version_1 else CGROUPS) / folder.name
        try:
            self.cgroup.mkdir()
        except OSError as error:
            raise Unavailable(f"cannot make a cgroup: {error}")
        try:
            if not self.version_1 and not (self.cgroup / "cpu.max").exists():
                raise Unavailable("the cgroup controller 'cpu' is not enabled")
            yield
        finally:
            eventually(lambda: not (self.cgroup / "cgroup.procs").read_text())
            self.cgroup.rmdir()

    @contextlib.contextmanager
    def surroundings(self, eased):
        """At 25% of a CPU, work waits 3 times its length; at 40%, 1.5 times."""
        quota_us = self.PERIOD_US * (40 if eased else 25) // 100
        if self.version_1:
            (self.cgroup / "cpu.cfs_period_us").write_text(str(self.PERIOD_US))
            (self.cgroup / "cpu.cfs_quota_us").write_text(str(quota_us))
        else:
            (self.cgroup / "cpu.max").write_text(f"{quota_us} {self.PERIOD_US}")
        yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', self.cgroup / "cgroup.procs"]


CASES = [
    BusyCpu("busy-cpu", "two other processes take the program's CPU", ["spinner"], "runqueue",
            program="spinner"),
    BusyDisk("busy-disk", "another process keeps the disk busy", ["lookup"], "disk",
             ["limited", "outside"], program="lookups", halves=False),
    Quota("quota", "a cgroup allows a quarter of a CPU", ["spinner"], "throttled",
          program="spinner"),
]
