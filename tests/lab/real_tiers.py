"""nginx, gunicorn and PostgreSQL under wrk. Each request is a query that sleeps for 5 ms."""
import contextlib
import json
import shutil

from lab import servers
from lab.case import Judgement
from lab.real_programs import PROGRAMS
from lab.real_web import NginxNode, Web, free_port, nginx
from lab.servers import output_of, require
from product import whywait

TIERS = ("nginx", "gunicorn", "postgres")


def has_every_tier(names):
    return all(any(name.startswith(tier) for name in names) for tier in TIERS)


class Tiers(Web):
    """Right only if the three servers are in the first flow, however many workers there are."""

    ways = ("command", "attach")
    # The switch takes the query from 5 ms to 2.
    halves = False
    culprits = ("postgres",)
    resource = "timer"

    def __init__(self, workers, truth):
        self.name, self.workers = f"tiers-{workers}", workers
        self.truth = f"nginx, gunicorn and PostgreSQL in one flow; {truth}"
        self.clients = max(32, 2 * workers)

    def gunicorn(self, port, user):
        # The checkout may be closed to the server's user.
        shutil.copy(PROGRAMS / "orders.py", self.folder)
        command = ["gunicorn", f"--workers={self.workers}", f"--bind=127.0.0.1:{port}", "orders"]
        return servers.serving(self.folder, command, self.ab(path="/0", port=port), **user)

    def proxy(self, backend):
        self.port = free_port()
        (self.folder / "settings").write_text(NginxNode.SETTINGS.format(self.port, backend))
        return nginx(self.folder, self.ab(path="/0"))

    @contextlib.contextmanager
    def server(self):
        require("ab", "wrk", "gunicorn", "/usr/sbin/nginx")
        backend, user = free_port(), servers.hand_to_nobody(self.folder)
        with (servers.postgres(self.folder), self.gunicorn(backend, user),
              self.proxy(backend) as pid):
            yield pid

    def fill(self):
        """Each worker connects to the database on its first request."""
        output_of(*self.client(1))

    def client(self, seconds, eased=False):
        # pg_sleep rounds up to whole milliseconds.
        return self.wrk(seconds, path=f"/{2 if eased else 5}")

    def is_one_flow(self, report):
        return has_every_tier([report.name(vertex) for vertex in report.first["flow"]])

    def judge(self, report):
        right, limit = super().judge(report)
        return Judgement(right and self.is_one_flow(report), limit)


class BusyTiers(Tiers):
    """Whether the query or the CPUs limit so many workers depends on the machine."""

    culprits = ()

    def judge(self, report):
        return Judgement(report.verdict in ("limited", "serialised") and self.is_one_flow(report))


class GrownTiers(BusyTiers):
    """Fails to run if diff, from 2 workers to these, calls a group gone or misses a server.

    Each recording holds the one with 2 workers, in its folder "before".
    """

    ways = ("attach",)

    def __init__(self, workers):
        super().__init__(workers, "no group is gone since there were 2 workers")
        self.name = "tiers-diff"

    @contextlib.contextmanager
    def prepared(self, folder):
        (folder / "few").mkdir()
        few = Tiers(2, "")
        with few.prepared(folder / "few"):
            few.record("attach", folder / "before")
        with super().prepared(folder):
            yield

    def throughput(self, eased):
        return None

    def record(self, way, output):
        super().record(way, output)
        before = shutil.copytree(self.folder / "before", output / "before")
        groups = json.loads(whywait("diff", "--format", "json", before, output).stdout)["groups"]
        threads = {group["name"]: group["threads"] for group in groups}
        assert all(count["after"] for count in threads.values()), threads
        assert has_every_tier(threads), threads


CASES = [Tiers(2, "the query's sleep"), BusyTiers(16, "saturated"), BusyTiers(48, "saturated"),
         GrownTiers(16)]
