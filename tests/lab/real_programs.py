"""Real runtimes and tools, each recorded as one command."""
import contextlib
import json
import os
import random
import sys
import time
from pathlib import Path

from lab.case import Case, Judgement, record_command
from lab.servers import output_of, require
from product import whywait

PROGRAMS = Path(__file__).parent / "programs"
SECONDS = 2


def build_go(folder, source):
    output_of("go", "build", PROGRAMS / source, cwd=folder,
              env=os.environ | {"GOCACHE": str(folder / "cache")})


class Program(Case):
    """Right if the verdict is this one, and the first limit is the true one."""

    verdict = "limited"
    needs = ()

    def build(self):
        """Compiles the program, or writes its input."""

    def command(self, eased):
        raise NotImplementedError

    @contextlib.contextmanager
    def prepared(self, folder):
        require(*self.needs)
        self.folder = folder
        self.build()
        yield

    def run(self, eased):
        return output_of(*self.command(eased), cwd=self.folder)

    def throughput(self, eased):
        return float(self.run(eased))

    def record(self, way, output):
        record_command(output, *self.command(False), cwd=self.folder)

    def is_true(self, report, limit):
        return limit is self.true_limit(report)

    def judge(self, report):
        limits = report.first["limits"]
        limit = next((limit for limit in limits if self.is_true(report, limit)), None)
        return Judgement(report.verdict == self.verdict and [limit] == limits[:1], limit)


class JavaPool(Program):
    name = "java-pool"
    truth = "the sleep in the pool of two"
    needs = ("java", "javac")
    culprits = ("pool-1-thread*",)
    resource = "timer"

    def build(self):
        output_of("javac", "-d", self.folder, PROGRAMS / "Shop.java")

    def command(self, eased):
        return ["java", "Shop", SECONDS, 2 if eased else 4]


class PythonThreads(Program):
    """The switch uses processes, so it lifts the lock instead of halving an item."""

    name = "python-threads"
    truth = "serialised; the holder computes"
    verdict = "serialised"
    halves = False
    culprits = ("python*",)
    resource = "cpu"

    def command(self, eased):
        return [sys.executable, PROGRAMS / "compute.py", SECONDS,
                "processes" if eased else "threads"]


class Fio(Program):
    name = "fio"
    truth = "fdatasync, not fio's timer thread"
    needs = ("fio",)
    culprits = ("fio",)
    resource = "disk"

    def build(self):
        # Writes that fill a hole would make the first run slower than the rest.
        output_of("fio", "--name=file", "--rw=write", "--size=16m", "--end_fsync=1",
                  cwd=self.folder)

    def command(self, eased):
        return ["fio", "--name=file", "--rw=write", "--bs=4k", "--size=16m", "--overwrite=1",
                f"--fdatasync={2 if eased else 1}", "--time_based", f"--runtime={SECONDS}",
                "--output-format=json"]

    def throughput(self, eased):
        return json.loads(self.run(eased))["jobs"][0]["write"]["iops"]

    def is_true(self, report, limit):
        return super().is_true(report, limit) and limit["call"] == "fdatasync"


class Make(Program):
    name = "make"
    truth = "the serial step, by its command, as a phase"
    needs = ("make", "gzip", "xz")
    culprits = ("xz",)
    resource = "cpu"

    def build(self):
        for name, size in (("part", 3 << 20), ("whole", 8 << 20), ("half", 4 << 20)):
            (self.folder / name).write_bytes(random.Random(name).randbytes(size))

    def command(self, eased):
        return ["make", "-j2", "-f", PROGRAMS / "build.mk", f"BIG={'half' if eased else 'whole'}"]

    def throughput(self, eased):
        start = time.monotonic()
        self.run(eased)
        return 1 / (time.monotonic() - start)

    def judge(self, report):
        right, limit = super().judge(report)
        return Judgement(right and report.first["phase"] is not None
                         and "whole" in (limit["command"] or ""), limit)


class GoPipeline(Program):
    """Goroutines move between threads, so a stage is known only by what it waits for."""

    needs = ("go",)
    culprits = ("pipeline",)

    def build(self):
        build_go(self.folder, "pipeline.go")

    def record(self, way, output):
        """The program is deleted before the recording is read."""
        super().record(way, output)
        whywait("bundle", output)

    def pipeline(self, lookup_us, syncs, rounds=1000):
        return ["./pipeline", SECONDS, rounds, lookup_us, syncs]


class GoSleep(GoPipeline):
    name = "go-sleep"
    truth = "the stage that sleeps"
    resource = "timer"

    def command(self, eased):
        return self.pipeline(lookup_us=2000 if eased else 4000, syncs=2)


class GoSync(GoPipeline):
    name = "go-sync"
    truth = "the stage that calls fdatasync"
    resource = "disk"

    def command(self, eased):
        return self.pipeline(lookup_us=1000, syncs=20 if eased else 40)


CASES = [JavaPool(), PythonThreads(), Fio(), Make(), GoSleep(), GoSync()]
