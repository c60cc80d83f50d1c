"""Programs that take turns at a lock inside a library, an interpreter or a database."""
import re
import sys

from lab import servers
from lab.case import Judgement, functions_of
from lab.real_programs import PROGRAMS, SECONDS, Program
from lab.real_servers import MariaDb
from lab.real_settings import Twins
from lab.real_workers import FixOfFirst
from lab.servers import output_of
from lab.tail import first_screen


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


class MariaDbScanLocks(FixOfFirst, MariaDb):
    """The switch updates a copy of the table, which has the index.

    To commit before the pause gains about as much.
    """

    name = "mariadb-scan-locks"
    truth = "for want of an index an UPDATE locks every row, and keeps them across a 5 ms pause"
    ways = ("attach",)
    kind = "narrow_lock"
    says = ("sysbench",)
    SCAN = re.compile(r"rnd_next|rr_sequential|\bindex\b|\bscan")
    TABLES = """
        create database sbtest;
        use sbtest;
        create table plain (primary key (id)) select seq id, seq code, 0 paid from seq_1_to_1000;
        create table eased (primary key (id), unique key (code)) select * from plain;
    """
    SCRIPT = """
        ffi.cdef("int usleep(unsigned);")
        function thread_init() database = sysbench.sql.driver():connect() end
        function event()
            database:query("begin")
            database:query("update {} set paid = paid + 1 where code = " ..
                           sysbench.rand.uniform(1, 1000))
            ffi.C.usleep(5000)
            database:query("commit")
        end
    """

    def server(self):
        return servers.mariadb(self.folder, "--innodb-flush-log-at-trx-commit=2")

    def fill(self):
        self.execute(self.TABLES)

    def client(self, seconds, eased=False):
        script = self.folder / "pay.lua"
        script.write_text(self.SCRIPT.format("eased" if eased else "plain"))
        return ["sysbench", "--db-driver=mysql", f"--mysql-socket={self.folder}/socket",
                "--mysql-user=root", "--threads=12", f"--time={seconds}", script, "run"]

    def throughput(self, eased):
        return self.rate(self.client(self.seconds, eased))

    def judge(self, report):
        return Judgement(super().judge(report).right
                         and bool(self.SCAN.search(first_screen(report))))


CASES = [SqliteBusy(), PumaLock(), MariaDbScanLocks()]
