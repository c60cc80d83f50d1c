"""Databases whose clients are held up by a third party: a monitor, a report or a standby."""
import contextlib
import os

from lab import servers
from lab.case import Judgement, functions_of
from lab.real_servers import MariaDb, Postgres, Redis
from lab.servers import output_of


class RedisKeys(Redis):
    """The switch has the monitor read a set."""

    name = "redis-keys"
    truth = "the server computes for a monitor that polls with KEYS"
    ways = ("attach",)
    resource = "cpu"
    command = "get"
    clients = 16

    def server(self):
        return servers.redis(self.folder, "--appendonly", "no", "--enable-debug-command", "local")

    def monitor(self, eased):
        return servers.running([*servers.redis_client(self.folder), "-r", -1, "-i", 0.02,
                                "smembers" if eased else "keys", "job:*"], os.devnull)

    def fill(self):
        output_of(*servers.redis_client(self.folder), "debug", "populate", 400000)
        with self.monitor(False):
            super().fill()

    def throughput(self, eased):
        with self.monitor(eased):
            return self.rate(self.client(1))

    def record(self, way, output):
        with self.monitor(False):
            super().record(way, output)

    def judge(self, report):
        limit = self.first_if_true(report)
        return Judgement(bool(limit) and "keysCommand" in functions_of(limit), limit)


class MariaDbTableLock(MariaDb):
    """The switch is the same table in InnoDB, as little durable as MyISAM's."""

    name = "mariadb-myisam"
    truth = "serialised by a table lock, which a report computes under"
    ways = ("attach",)
    resource = "cpu"
    rows = 50000
    # Neither is called for an update.
    REPORT_FUNCTIONS = {"mysql_select", "Item_func_sha2::val_str_ascii"}

    def fill(self):
        self.execute("set global innodb_flush_log_at_trx_commit = 0")
        for engine in "myisam", "innodb":
            self.execute(f"create database {engine}")
            output_of(*self.sysbench(f"--mysql-db={engine}", f"--mysql-storage-engine={engine}",
                                     "prepare"))
        (self.folder / "report.sql").write_text(
            "select count(*) from sbtest1 where sha2(c, 256) like 'abc%';\n" * 5000)

    def reporting(self, engine):
        return servers.running([*servers.mariadb_client(self.folder), "source report.sql", engine],
                               self.folder / "report.log", cwd=self.folder)

    def client(self, seconds, engine="myisam"):
        return super().client(seconds, f"--mysql-db={engine}")

    def throughput(self, eased):
        engine = "innodb" if eased else "myisam"
        with self.reporting(engine):
            return self.rate(self.client(1, engine))

    def record(self, way, output):
        with self.reporting("myisam"):
            super().record(way, output)

    def judge(self, report):
        limit = self.first_if_true(report)
        return Judgement(report.verdict == "serialised" and bool(limit)
                         and not self.REPORT_FUNCTIONS.isdisjoint(functions_of(limit)), limit)


class PostgresStandby(Postgres):
    """The switch commits without waiting for the standby."""

    name = "postgres-standby"
    truth = "commits wait for a standby, which sleeps before it applies them"
    ways = ("attach",)
    halves = False
    resource = "timer"
    clients = 4
    seconds = 1

    @contextlib.contextmanager
    def server(self):
        with servers.postgres(self.folder) as pid:
            (self.folder / "standby").mkdir()
            with servers.postgres_standby(self.folder / "standby", self.folder,
                                          "--recovery_min_apply_delay=10ms"):
                yield pid

    def fill(self):
        output_of(*servers.postgres_client(self.folder, "psql"),
                  "-c", "create table events (mode text)",
                  "-c", "alter system set synchronous_standby_names = '*'",
                  "-c", "select pg_reload_conf()")

    def options(self, eased):
        mode = "local" if eased else "remote_apply"
        return [self.script(
            f"insert into events values (set_config('synchronous_commit', '{mode}', true))")]

    def judge(self, report):
        limit = self.first_if_true(report)
        waits = filter(None, [*report.first["waits"][:1], report.first["queue"]])
        # Only the standby replays the log.
        return Judgement(bool(limit) and "StartupXLOG" in functions_of(limit)
                         and any("SyncRepWaitForLSN" in functions_of(wait) for wait in waits),
                         limit)


CASES = [RedisKeys(), MariaDbTableLock(), PostgresStandby()]
