"""Programs that take turns at a lock inside a library or an interpreter."""
import sys

from lab.case import Judgement, functions_of
from lab.real_programs import PROGRAMS, SECONDS, Program
from lab.real_settings import Twins
from lab.real_workers import FixOfFirst
from lab.servers import output_of


class SqliteBusy(Program):
    """Those who wait for the lock sleep too, in SQLite's busy handler."""

    name = "sqlite-busy"
    truth = "four writers take turns at an SQLite file, whose holder sleeps in its transaction"
    halves = False
    culprits = ("python*",)
    resource = "timer"

    def command(self, eased):
        return [sys.executable, PROGRAMS / "ledger.py", SECONDS, "outside" if eased else "inside"]

    def judge(self, report):
        limit = self.first_if_true(report)
        return Judgement(report.verdict in ("limited", "serialised") and bool(limit)
                         and not any("sqlite" in name for name in functions_of(limit)), limit)


class PumaLock(FixOfFirst, Twins):
    """The twin has two processes, each with a lock of its own."""

    name = "puma-lock"
    truth = "Puma's 8 threads render pages, and take turns at Ruby's interpreter lock"
    needs = ("puma",)
    culprits = ("puma*",)
    kind = "narrow_lock"
    clients = 16

    def twin(self, folder, port, eased):
        return self.serving(folder, port, "puma", "--environment=production", "--threads=8:8",
                            f"--workers={2 if eased else 0}", f"--bind=tcp://127.0.0.1:{port}",
                            PROGRAMS / "prices.ru")

    def fill(self):
        """Lets both of the twin's processes start."""
        output_of(*self.client(1, eased=True))

    def judge(self, report):
        return Judgement(super().judge(report).right
                         and "interpreter lock" in report.first["summary"])


CASES = [SqliteBusy(), PumaLock()]
