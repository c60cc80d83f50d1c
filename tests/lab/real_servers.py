"""Database servers under their usual load generators."""
import contextlib
import re
import time

from lab import servers
from lab.case import Case, Judgement, record_command
from lab.servers import output_of
from product import whywait

SECONDS = 2
SYNC_CALLS = ("fdatasync", "fsync")
# pgbench's own transaction, but for a commit that does not wait for the disk.
UNFLUSHED = r"""
    \set aid random(1, 100000)
    \set tid random(1, 10)
    \set delta random(-5000, 5000)
    BEGIN;
    UPDATE pgbench_accounts SET abalance = abalance + :delta WHERE aid = :aid;
    SELECT abalance FROM pgbench_accounts WHERE aid = :aid;
    UPDATE pgbench_tellers SET tbalance = tbalance + :delta WHERE tid = :tid;
    UPDATE pgbench_branches SET bbalance = bbalance + :delta WHERE bid = 1;
    INSERT INTO pgbench_history VALUES (:tid, 1, :aid, :delta, CURRENT_TIMESTAMP);
    SET LOCAL synchronous_commit TO off \; END;
"""


def number_in(text, pattern):
    return float(re.search(pattern, text)[1])


class Served(Case):
    """Recorded with the client as the command, and by attaching to the server under load."""

    ways = ("command", "attach")
    # How long one measurement of the throughput takes.
    seconds = SECONDS
    recorded_seconds = SECONDS

    def server(self):
        """Returns a context manager that yields the server's pid."""
        raise NotImplementedError

    def fill(self):
        """Creates the data that the client needs."""

    def client(self, seconds):
        """The command that loads the server for about that long."""
        raise NotImplementedError

    @contextlib.contextmanager
    def prepared(self, folder):
        self.folder = folder
        with self.server() as self.pid:
            self.fill()
            yield

    def record(self, way, output):
        if way == "command":
            record_command(output, *self.client(self.recorded_seconds))
            return
        log = self.folder / "client.log"
        with servers.running(self.client(10 * SECONDS), log) as client:
            time.sleep(0.3)
            whywait("record", "-o", output, "-p", self.pid, "-d", self.recorded_seconds)
            assert client.poll() is None, log.read_text()

    def sync_among(self, report, limits):
        return next((limit for limit in limits if limit["call"] in SYNC_CALLS
                     and limit["resource"] == "disk"
                     and self.is_culprit(report, limit["vertex"])), None)


class Redis(Served):
    name = "redis"
    truth = "fdatasync first, 60% or more"
    # No setting syncs half as often: the switch removes the item.
    halves = False
    culprits = ("redis-server",)
    resource = "disk"
    command = "set"
    clients = 4

    def server(self):
        return servers.redis(self.folder)

    def benchmark(self, requests):
        return [*servers.redis_client(self.folder, "redis-benchmark"), "-c", self.clients, "-q",
                "-t", self.command, "-n", int(requests)]

    def rate(self, command):
        return number_in(output_of(*command), r"([\d.]+) requests per second")

    def fill(self):
        # redis-benchmark counts requests, not seconds.
        self.plain_rate = self.rate(self.benchmark(4000))

    def client(self, seconds):
        return self.benchmark(seconds * self.plain_rate)

    def set_appendfsync(self, value):
        output_of(*servers.redis_client(self.folder), "config", "set", "appendfsync", value)

    def throughput(self, eased):
        self.set_appendfsync("no" if eased else "always")
        rate = self.rate(self.client(SECONDS))
        self.set_appendfsync("always")
        return rate

    def judge(self, report):
        limit = self.sync_among(report, report.first["limits"][:1])
        return Judgement(report.verdict == "limited" and bool(limit) and limit["share"] >= 0.6,
                         limit)


class Postgres(Served):
    culprits = ("postgres",)
    clients = 8

    def server(self):
        return servers.postgres(self.folder)

    def pgbench(self, *options):
        return [*servers.postgres_client(self.folder, "pgbench"), *options, "postgres"]

    def fill(self):
        output_of(*self.pgbench("--initialize", "--scale=1"))

    def options(self, eased):
        raise NotImplementedError

    def client(self, seconds, eased=False):
        return self.pgbench(f"--client={self.clients}", "--no-vacuum", f"--time={seconds}",
                            *self.options(eased))

    def throughput(self, eased):
        return number_in(output_of(*self.client(self.seconds, eased)), r"tps = ([\d.]+)")

    def script(self, text):
        path = self.folder / "script.sql"
        path.write_text(text)
        return f"--file={path}"

    def transactions(self, half_unflushed):
        return ["--builtin=tpcb-like", self.script(UNFLUSHED)] if half_unflushed else []


class PostgresHotRow(Postgres):
    """At scale 1 every transaction updates one row. The switch flushes half of the commits."""

    name = "postgres-hot-row"
    truth = "serialised; the WAL flush among the holder's top three items"
    resource = "disk"

    def options(self, eased):
        return self.transactions(eased)

    def judge(self, report):
        limit = self.sync_among(report, report.first["limits"][:3])
        return Judgement(report.verdict == "serialised" and bool(limit), limit)


class PostgresSlowClient(Postgres):
    name = "postgres-slow-client"
    truth = "serialised; the holder waits for the client, which sleeps"
    culprits = ("pgbench",)
    resource = "timer"
    SCRIPT = r"""
        BEGIN;
        UPDATE pgbench_branches SET bbalance = bbalance + 1 WHERE bid = 1;
        \sleep {} ms
        END;
    """

    def options(self, eased):
        return [self.script(self.SCRIPT.format(1 if eased else 2))]

    def judge(self, report):
        limit = self.true_limit(report)
        return Judgement(report.verdict == "serialised" and [limit] == report.first["limits"][:1],
                         limit)


class PostgresPaced(Postgres):
    """The switch flushes half of the commits, and must gain nothing."""

    name = "postgres-paced"
    truth = "unsaturated"
    halves = False
    culprits = ()

    def options(self, eased):
        return ["--rate=300", "--random-seed=1", *self.transactions(eased)]

    def judge(self, report):
        return Judgement(report.verdict == "unsaturated")


class MariaDb(Served):
    """The switch stops flushing the log at commits, so it removes the item."""

    name = "mariadb"
    truth = "writing and flushing the redo log"
    halves = False
    culprits = ("mariadbd",)
    resource = "disk"
    rows = 10000

    def server(self):
        return servers.mariadb(self.folder)

    def execute(self, statement):
        output_of(*servers.mariadb_client(self.folder), statement)

    def sysbench(self, *words):
        return ["sysbench", "--db-driver=mysql", f"--mysql-socket={self.folder}/socket",
                "--mysql-user=root", f"--table-size={self.rows}", "oltp_update_non_index", *words]

    def fill(self):
        self.execute("create database sbtest")
        output_of(*self.sysbench("prepare"))

    def client(self, seconds, *options):
        return self.sysbench("--threads=4", f"--time={seconds}", *options, "run")

    def rate(self, command):
        return number_in(output_of(*command), r"transactions:.*\(([\d.]+)")

    def throughput(self, eased):
        self.execute(f"set global innodb_flush_log_at_trx_commit = {int(not eased)}")
        rate = self.rate(self.client(SECONDS))
        self.execute("set global innodb_flush_log_at_trx_commit = 1")
        return rate

    def judge(self, report):
        limit = self.true_limit(report)
        return Judgement(report.verdict in ("limited", "serialised")
                         and [limit] == report.first["limits"][:1]
                         and "ib_logfile" in (limit["file"] or ""), limit)


CASES = [Redis(), PostgresHotRow(), PostgresSlowClient(), PostgresPaced(), MariaDb()]
