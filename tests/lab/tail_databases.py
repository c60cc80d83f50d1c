"""Databases that are stalled by a stray command, or by saving their data."""
import contextlib

from lab import servers
from lab.real_web import free_port
from lab.servers import output_of
from lab.tail import Tail, has_function
from lab.tail_load import Load
from recorder import eventually


class Redis(Tail):
    culprits = ("redis-server",)
    resource = "cpu"

    @contextlib.contextmanager
    def redis(self, *settings):
        with servers.redis(self.folder, "--appendonly", "no", "--enable-debug-command", "local",
                           *settings) as self.pid:
            yield

    def ask(self, *words):
        return output_of(*servers.redis_client(self.folder), *words)

    def server(self, eased):
        return contextlib.nullcontext([self.pid])


class Keys(Redis):
    """An event loop on TCP. The client opens more connections during the first stall."""

    name = "tail-keys"
    truth = "Redis computes for a stray KEYS, once a second"
    function = "keysCommand"
    load = Load("redis", "GET key:1", rate=1000, side="KEYS job:*")

    @contextlib.contextmanager
    def installed(self):
        self.address = free_port()
        with self.redis("--bind", "127.0.0.1", "--port", self.address):
            self.ask("debug", "populate", 400000)
            yield


class Bgsave(Redis):
    """An event loop on a Unix socket.

    A save takes far longer than its fork, and must end before the next. So most of the keys are
    deleted again, which leaves their pages in use: 3 GB to fork, and an eighth of that to save.
    """

    name = "tail-bgsave"
    truth = "Redis forks for BGSAVE, and copies the page tables of 3 GB"
    function = "redisFork|rdbSaveBackground|bgsaveCommand"
    load = Load("redis", "STRLEN key:1", rate=1000, connections=64, side="BGSAVE", every="800ms")
    KEYS = 850000
    THIN_OUT = "for n = 0, ARGV[1] do if n % 8 ~= 1 then redis.call('del', 'key:' .. n) end end"

    @contextlib.contextmanager
    def installed(self):
        self.address = self.folder / "socket"
        with self.redis():
            self.ask("debug", "populate", self.KEYS, "key", 3500)
            self.ask("eval", self.THIN_OUT, 0, self.KEYS)
            yield

    def server(self, eased):
        eventually(lambda: "rdb_bgsave_in_progress:0" in self.ask("info", "persistence"))
        return super().server(eased)


class Checkpoint(Tail):
    """A process for each connection, on TCP.

    A page holds one row, so that small transactions leave each checkpoint much to write.
    """

    name = "tail-checkpoint"
    truth = "PostgreSQL's checkpoints fill the disk's queue, and commits wait behind them"
    function = "(?i)checkpoint"
    load = Load("postgres",
                "insert into events select repeat('x', 400) from generate_series(1, 20)",
                rate=300, connections=60, side="checkpoint")

    def execute(self, *statements):
        return output_of(*servers.postgres_client(self.folder, "psql"), "-p", self.address, "-At",
                         *(f"--command={statement}" for statement in statements))

    @contextlib.contextmanager
    def installed(self):
        self.address = free_port()
        user = servers.hand_to_nobody(self.folder)
        output_of(servers.postgres_program("initdb"), "-D", "data", "-U", "postgres",
                  "--auth=trust", "--no-locale", "--no-sync", cwd=self.folder, **user)
        with servers.postgres_on_data(self.folder, user, "--shared_buffers=512MB",
                                      "--max_connections=300", "--autovacuum=off",
                                      "--min_wal_size=256MB", "--checkpoint_flush_after=0",
                                      port=self.address) as self.pid:
            self.execute("create table events (note text) with (fillfactor = 10)")
            # Making a new file for the log is a stall too, so this leaves some to be reused.
            self.execute(*["select pg_logical_emit_message(true, '', ''), pg_switch_wal()"] * 8)
            yield

    def server(self, eased):
        self.execute("truncate events", "checkpoint")
        return contextlib.nullcontext([self.pid])

    def facts(self):
        pid = self.execute("select pid from pg_stat_activity where backend_type = 'checkpointer'")
        return super().facts() | {"checkpointer": int(pid)}

    def is_cause(self, report, limit, seen):
        """All the processes have one name. It may be the holder, or the rival at the disk."""
        own = {thread["vertex"] for thread in report.json["threads"]
               if thread["tid"] == seen["checkpointer"]}
        culprit = limit["behind"] or limit
        return (limit["resource"] == "disk" and culprit["vertex"] in own
                and has_function(culprit, self.function))


CASES = [Keys(), Bgsave(), Checkpoint()]
