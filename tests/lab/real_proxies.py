"""Proxies that allow too few connections to the server behind them."""
import contextlib

from lab import servers
from lab.real_calls import Caller
from lab.real_programs import PROGRAMS, build_go
from lab.real_servers import Postgres
from lab.real_settings import Twins
from lab.real_web import free_port
from lab.real_workers import FixOfFirst
from product import whywait


class PgbouncerPool(FixOfFirst, Postgres):
    """The switch asks for a second name of the same database, whose pool is larger."""

    name = "pgbouncer-pool"
    truth = "32 clients, which pause in their transactions, share pgbouncer's pool of 4"
    halves = False
    ways = ("attach",)
    culprits = ("pgbouncer",)
    says = ("pool of 4",)
    seconds = 1
    clients = workers = 32
    SETTINGS = """
        [databases]
        plain = host={folder} dbname=postgres user=postgres pool_size=4
        eased = host={folder} dbname=postgres user=postgres pool_size={workers}
        [pgbouncer]
        listen_addr = 127.0.0.1
        listen_port = {port}
        unix_socket_dir =
        auth_type = any
        pool_mode = transaction
    """
    SCRIPT = r"""
        \set aid random(1, 99999)
        BEGIN;
        SELECT abalance FROM pgbench_accounts WHERE aid = :aid;
        \sleep 5 ms
        SELECT abalance FROM pgbench_accounts WHERE aid = :aid + 1;
        END;
    """

    @contextlib.contextmanager
    def server(self):
        servers.require("/usr/sbin/pgbouncer")
        self.port = free_port()
        (self.folder / "settings").write_text(
            self.SETTINGS.format(folder=self.folder, port=self.port, workers=self.workers))
        with (super().server(),
              servers.serving(self.folder, ["/usr/sbin/pgbouncer", "settings"],
                              servers.listening(self.port),
                              **servers.hand_to_nobody(self.folder)) as pid):
            yield pid

    def client(self, seconds, eased=False):
        return [servers.postgres_program("pgbench"), "--host=127.0.0.1", f"--port={self.port}",
                "--username=postgres", f"--client={self.clients}", "--no-vacuum",
                f"--time={seconds}", self.script(self.SCRIPT), "eased" if eased else "plain"]


class HaproxyMaxconn(FixOfFirst, Twins):
    name = "haproxy-maxconn"
    truth = "haproxy allows 6 requests in flight, to a backend with room to spare"
    needs = ("/usr/sbin/haproxy", "node")
    culprits = ("haproxy",)
    says = ("pool of 6",)
    clients = workers = 64

    @contextlib.contextmanager
    def twin(self, folder, port, eased):
        backend = free_port()
        servers.haproxy_settings(folder, port, backend, f"maxconn {self.workers if eased else 6}")
        with (self.serving(folder, backend, "node", PROGRAMS / "distant.js", backend),
              self.serving(folder, port, "/usr/sbin/haproxy", "-db", "-f", "settings") as pid):
            yield pid


class GoMaxConns(FixOfFirst, Caller):
    """Unlike go-pool, it must lead with the fix, whose gain is scored."""

    name = "go-maxconns"
    truth = "MaxConnsPerHost lets a Go gateway open 4 connections, to a backend with room to spare"
    needs = ("go", "node")
    culprits = ("gateway",)
    says = ("HTTP client's pool", "The 4 goroutines")
    delay_ms = 10
    workers = 64

    def build(self):
        build_go(self.folder, "gateway.go")

    def command(self, port, api, eased):
        return ["../gateway", port, api, self.workers if eased else 4]

    def record(self, way, output):
        """The program is deleted before the recording is read."""
        super().record(way, output)
        whywait("bundle", output)


CASES = [PgbouncerPool(), HaproxyMaxconn(), GoMaxConns()]
