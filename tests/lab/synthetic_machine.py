"""Small programs whose limit is set from outside: by a neighbour, or by a quota."""
import contextlib
import os
import subprocess
import time

from lab.cgroups import cgroup
from lab.servers import loop_device
from lab.workload import Workload, words_of
from product import WORKLOAD
from recorder import running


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
        with loop_device(folder) as self.argument:
            yield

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
        with cgroup("cpu", folder.name) as self.cgroup:
            yield

    @contextlib.contextmanager
    def surroundings(self, eased):
        """At 25% of a CPU, work waits 3 times its length; at 40%, 1.5 times."""
        self.cgroup.limit_cpu(40 if eased else 25, self.PERIOD_US)
        yield self.cgroup.prefix


CASES = [
    BusyCpu("busy-cpu", "two other processes take the program's CPU", ["spinner"], "runqueue",
            program="spinner"),
    BusyDisk("busy-disk", "another process keeps the disk busy", ["lookup"], "disk",
             ["limited", "outside"], program="lookups", halves=False),
    Quota("quota", "a cgroup allows a quarter of a CPU", ["spinner"], "throttled",
          program="spinner"),
]
