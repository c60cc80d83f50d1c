"""Queues of jobs, held up by the way that a job is stored or claimed."""
import contextlib
import importlib.util
import sys

from lab import servers
from lab.case import Judgement, Unavailable, functions_of
from lab.real_batches import CauseOfFix
from lab.real_caps import disk_under
from lab.real_programs import PROGRAMS
from lab.real_servers import Postgres
from lab.real_settings import Twins
from lab.real_web import free_port
from lab.real_workers import FixOfFirst
from lab.servers import output_of, require


class BeanstalkdSync(CauseOfFix, Twins):
    """The twin syncs at most every 200 ms."""

    name = "beanstalkd-fsync"
    truth = "beanstalkd syncs its log after each job, in its only thread"
    needs = ("beanstalkd", "node")
    culprits = ("beanstalkd",)
    resource = "disk"
    cause = "disk.sync"

    def twin(self, folder, port, eased):
        disk_under(folder)
        command = ["beanstalkd", "-l", "127.0.0.1", "-p", port, "-b", folder,
                   f"-f{200 if eased else 0}"]
        return servers.serving(folder, command, servers.listening(port))

    def client(self, seconds, eased=False):
        return ["node", PROGRAMS / "producers.js", self.ports[eased], seconds]

    def judge(self, report):
        limit = self.sync_among(report, report.first["limits"][:1])
        return Judgement(super().judge(report).right and bool(limit), limit)


class PostgresSkipLocked(FixOfFirst, Postgres):
    """The switch adds SKIP LOCKED to the claim."""

    name = "postgres-skip-locked"
    truth = "8 workers claim the same job, whose row stays locked across a 10 ms call"
    halves = False
    ways = ("attach",)
    kind = "narrow_lock"
    says = ("node",)
    ROW_LOCKS = {"heap_lock_tuple", "LockTuple", "XactLockTableWait"}

    @contextlib.contextmanager
    def server(self):
        require("node")
        if not importlib.util.find_spec("psycopg2"):
            raise Unavailable("Python's psycopg2 is not installed")
        self.api = free_port()
        with (super().server() as pid,
              servers.serving(self.folder, ["node", PROGRAMS / "distant.js", self.api],
                              servers.listening(self.api))):
            yield pid

    def fill(self):
        output_of(*servers.postgres_client(self.folder, "psql"), "--command",
                  "create table jobs (id int primary key);"
                  "insert into jobs select generate_series(1, 100000); analyze")

    def client(self, seconds, eased=False):
        return [sys.executable, PROGRAMS / "hooks.py", self.folder, self.api, seconds,
                "skip" if eased else "wait"]

    def throughput(self, eased):
        return float(output_of(*self.client(self.seconds, eased)))

    def judge(self, report):
        queue = report.first["queue"]
        return Judgement(super().judge(report).right and report.verdict == "serialised"
                         and bool(queue) and not self.ROW_LOCKS.isdisjoint(functions_of(queue)))


CASES = [BeanstalkdSync(), PostgresSkipLocked()]
