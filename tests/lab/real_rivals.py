"""A database that other programs keep off the CPUs."""
import contextlib

from lab import servers
from lab.case import Judgement
from lab.real_servers import Postgres
from recorder import running


class Compressors(Postgres):
    """The switch has no compressors.

    The kernel may share the CPUs out by session, and each backend starts one. So each shell does.
    """

    name = "postgres-compressors"
    truth = "copies of xz, each started by its own shell, take the CPUs from postgres"
    halves = False
    ways = ("attach",)
    resource = "runqueue"
    # Two backends may land on one CPU, and then wait for each other too.
    clients = 1
    BACKUP = "xz -3 --threads=1 </dev/urandom >/dev/null & wait"

    def options(self, eased):
        return [self.script("SELECT sum(abalance) FROM pgbench_accounts")]

    @contextlib.contextmanager
    def backups(self):
        servers.require("xz")
        with contextlib.ExitStack() as started:
            for _ in range(3 * servers.CPUS):
                started.enter_context(running("sh", "-c", self.BACKUP))
            yield

    def throughput(self, eased):
        with contextlib.nullcontext() if eased else self.backups():
            return super().throughput(eased)

    def record(self, way, output):
        with self.backups():
            super().record(way, output)

    def judge(self, report):
        """Taken one by one, no copy matters much."""
        limit = self.first_if_true(report)
        return Judgement(bool(limit) and report.name(limit["on"]) == "xz" and limit["share"] > 0.5
                         and (limit["gain"] or 0) > 1.2
                         and "xz" in (report.first["advice"] or ""), limit)


CASES = [Compressors()]
