"""Processes that queue for a lock on a file, while its holder computes."""
import random
import subprocess
import sys
import time

from lab.case import Judgement
from lab.real_programs import PROGRAMS
from lab.real_utilities import Timed
from product import whywait
from recorder import running


def write_functions(path, count):
    """Gives a C compiler work."""
    path.write_text("".join(
        f"int f{i}(int *v, int n) {{ int s = 0; while (n--) s += v[n] % {i + 3}; return s; }}\n"
        for i in range(count)))


class FileLock(Timed):
    verdict = "serialised"
    resource = "cpu"

    def clean(self):
        """The lock ends with its holder, so nothing is left over."""

    def judge(self, report):
        right, limit = super().judge(report)
        queue = report.first.get("queue")
        return Judgement(right and bool(queue) and queue["cause"] == "lock.file", limit)


class Turns(FileLock):
    name = "flock-turns"
    truth = "serialised by a file lock, which four processes compute under in turn"
    culprits = ("python*",)

    def command(self, eased):
        return [sys.executable, PROGRAMS / "turns.py", 10 if eased else 20]


class Compiles(FileLock):
    name = "flock-make"
    truth = "serialised by the file lock that the compiles of make -j2 share"
    needs = ("make", "flock", "gcc")
    culprits = ("cc1",)

    def build(self):
        for name, count in ("whole", 120), ("half", 60):
            write_functions(self.folder / f"{name}.c", count)

    def command(self, eased):
        return ["make", "-j2", "-f", PROGRAMS / "locked.mk", "COUNT=8",
                f"STEP=gcc -O2 -S {'half' if eased else 'whole'}.c"]


class OneHolder(FileLock):
    """The recording starts after the first job has the lock, and ends before it lets go."""

    name = "flock-held"
    truth = "serialised by a file lock, whose one holder computes throughout"
    needs = ("make", "flock", "xz")
    ways = ("attach",)
    culprits = ("xz",)

    def build(self):
        for name, size in ("whole", 6 << 20), ("half", 3 << 20):
            (self.folder / name).write_bytes(random.Random(name).randbytes(size))

    def command(self, eased):
        return ["make", "-j3", "-f", PROGRAMS / "locked.mk", "COUNT=3",
                f"STEP=xz -1 --threads=1 --keep --force {'half' if eased else 'whole'}"]

    def record(self, way, output):
        with running(*self.command(False), cwd=self.folder, stdout=subprocess.DEVNULL) as make:
            time.sleep(0.1)
            whywait("record", "-o", output, "-p", make.pid, "-d", 0.6)


CASES = [Turns(), Compiles(), OneHolder()]
