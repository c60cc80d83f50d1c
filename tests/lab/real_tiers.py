"""nginx, gunicorn and PostgreSQL under wrk. Each request is a query that sleeps for 5 ms."""
import contextlib
import shutil

from lab import servers
from lab.case import Judgement
from lab.real_programs import PROGRAMS
from lab.real_servers import SECONDS, number_in
from lab.real_web import NginxNode, Web, free_port
from lab.servers import output_of, require

TIERS = ("nginx", "gunicorn", "postgres")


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

    def gunicorn(self, port, user):
        # The checkout may be closed to the server's user.
        shutil.copy(PROGRAMS / "orders.py", self.folder)
        command = ["gunicorn", f"--workers={self.workers}", f"--bind=127.0.0.1:{port}", "orders"]
        return servers.serving(self.folder, command, self.ab(path="/0", port=port), **user)

    def nginx(self, backend, user):
        self.port = free_port()
        (self.folder / "settings").write_text(NginxNode.SETTINGS.format(self.port, backend))
        command = ["/usr/sbin/nginx", "-p", self.folder, "-c", "settings", "-e", "errors"]
        return servers.serving(self.folder, command, self.ab(path="/0"), **user)

    @contextlib.contextmanager
    def server(self):
        require("ab", "wrk", "gunicorn", "/usr/sbin/nginx")
        backend, user = free_port(), servers.hand_to_nobody(self.folder)
        with (servers.postgres(self.folder), self.gunicorn(backend, user),
              self.nginx(backend, user) as pid):
            yield pid

    def fill(self):
        """Each worker connects to the database on its first request."""
        output_of(*self.client(1))

    def client(self, seconds, eased=False):
        # pg_sleep rounds up to whole milliseconds.
        return ["wrk", "--threads=1", f"--connections={max(32, 2 * self.workers)}",
                f"--duration={seconds}", f"http://127.0.0.1:{self.port}/{2 if eased else 5}"]

    def throughput(self, eased):
        said = output_of(*self.client(SECONDS, eased))
        assert "Non-2xx" not in said, said
        return number_in(said, r"Requests/sec: *([\d.]+)")

    def is_one_flow(self, report):
        names = [report.name(vertex) for vertex in report.first["flow"]]
        return all(any(name.startswith(tier) for name in names) for tier in TIERS)

    def judge(self, report):
        right, limit = super().judge(report)
        return Judgement(right and self.is_one_flow(report), limit)


class BusyTiers(Tiers):
    """Whether the query or the CPUs limit so many workers depends on the machine."""

    culprits = ()

    def judge(self, report):
        return Judgement(report.verdict in ("limited", "serialised") and self.is_one_flow(report))


CASES = [Tiers(2, "the query's sleep"), BusyTiers(16, "saturated"), BusyTiers(48, "saturated")]
