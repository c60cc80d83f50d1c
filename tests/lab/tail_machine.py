"""Servers that are kept off the CPU now and then: by a neighbour, or by a quota."""
import contextlib
import os

from lab import servers
from lab.case import Unavailable
from lab.cgroups import cgroup
from lab.real_web import nginx_command
from lab.tail import Tail, build_c
from lab.tail_load import Load
from lab.tail_programs import Node


def pinned(choose):
    return ["taskset", "-c", choose(os.sched_getaffinity(0))]


class Neighbour(Tail):
    """nginx compresses a page, on a Unix socket, with a connection for each request.

    The client has another CPU, so that the bursts do not delay it. The switch has no neighbour.
    """

    name = "tail-neighbour"
    truth = "another process takes nginx's CPU in bursts"
    needs = ("/usr/sbin/nginx", "taskset")
    culprits = ("nginx",)
    resource = "runqueue"
    shown = "indexer"
    load = Load(rate=400, connections=20, fresh=True)
    client_prefix = pinned(min)
    SITE = "server {{ listen unix:{socket}; root .; gzip on; gzip_comp_level 6; }}"

    def build(self):
        if servers.CPUS < 2:
            raise Unavailable("the client needs a CPU of its own")
        build_c(self.folder, "indexer.c")
        self.address = self.folder / "socket"
        servers.nginx_settings(self.folder, self.SITE.format(socket=self.address))
        (self.folder / "index.html").write_text("".join(f"<p>{n ** 3}" for n in range(1200)))

    @contextlib.contextmanager
    def server(self, eased):
        with contextlib.ExitStack() as started:
            if not eased:
                started.enter_context(
                    servers.running([*pinned(max), self.folder / "indexer"], os.devnull))
            yield [started.enter_context(servers.serving(
                self.folder, [*pinned(max), *nginx_command(self.folder)],
                ["test", "-S", self.address], **servers.hand_to_nobody(self.folder)))]

    def is_cause(self, report, limit, seen):
        return super().is_cause(report, limit, seen) and report.name(limit["on"]) == "indexer"


class Quota(Node):
    """The hashing is off the event loop, so it delays nothing once the switch lifts the quota."""

    name = "tail-quota"
    truth = "a cgroup's CPU quota runs out whenever Node.js hashes a password in its pool"
    resource = "throttled"
    # The cgroup has the name of the temporary folder.
    shown = "whywait-lab-"
    # A hash outlasts two periods' quota, and starts at another point of the period each time.
    load = Load(rate=300, connections=64, side="/pool/45000", every="870ms")

    @contextlib.contextmanager
    def installed(self):
        with cgroup("cpu", self.folder.name) as self.cgroup:
            yield

    def load_of(self, eased):
        return self.load

    def command(self, eased):
        self.cgroup.limit_cpu(100 * servers.CPUS if eased else 30, period_us=50000)
        return [*self.cgroup.prefix, *super().command(eased)]

    def is_cause(self, report, limit, seen):
        return super().is_cause(report, limit, seen) and limit["cause"] == "cgroup.cpu"


CASES = [Neighbour(), Quota()]
