"""Servers that stall themselves, under a lock or in their loop; and one that does not."""
import contextlib
import random
import shutil

from lab import servers
from lab.real_programs import PROGRAMS, build_go
from lab.real_web import free_port, nginx
from lab.tail import Tail, build_c
from lab.tail_load import Load


class Listener(Tail):
    """A server that is started anew for each run, on a port."""

    def command(self, eased):
        raise NotImplementedError

    @contextlib.contextmanager
    def server(self, eased):
        self.address = free_port()
        with servers.serving(self.folder, self.command(eased),
                             servers.listening(self.address)) as pid:
            yield [pid]


class Snapshot(Listener):
    """One thread reads each request, and one of a pool answers. The switch saves unlocked."""

    name = "tail-snapshot"
    truth = "a thread syncs a snapshot to the disk, under the table's lock"
    culprits = ("saver",)
    resource = "disk"
    function = "write_snapshot"
    load = Load(connections=64)

    def build(self):
        build_c(self.folder, "store.c")

    def command(self, eased):
        return ["./store", self.address, int(not eased)]


class Rotation(Listener):
    """Goroutines, whose wait for the lock the kernel does not see. The switch packs unlocked."""

    name = "tail-rotation"
    truth = "a Go server compresses its full log, under the log's lock"
    culprits = ("audit",)
    resource = "cpu"
    function = r"main\.(rotate|compress)Log"

    def build(self):
        build_go(self.folder, "audit.go")

    def command(self, eased):
        return ["./audit", self.address, int(not eased)]


class Node(Listener):
    needs = ("node",)
    culprits = ("node",)

    def command(self, eased):
        return ["node", PROGRAMS / "logins.js", self.address]


class Heavy(Node):
    name = "tail-heavy"
    truth = "one request a second hashes a password in Node.js's event loop"
    resource = "cpu"
    function = "(?i)pbkdf2|sha512"
    load = Load(connections=64, side="/loop/60000")


class Export(Tail):
    """The switch serves a copy that was compressed beforehand.

    So many requests are held up that they must not pass for typical ones.
    """

    name = "tail-gzip"
    truth = "nginx's one worker compresses a large export at level 9, once a second"
    needs = ("/usr/sbin/nginx", "gzip")
    culprits = ("nginx",)
    resource = "cpu"
    function = "deflate|gzip"
    load = Load(rate=300, connections=200, side="/export")
    SITE = """
        gzip on; gzip_types *; gzip_comp_level 9; gzip_static {static};
        server {{ listen 127.0.0.1:{port}; root .; }}
    """

    def build(self):
        dice = random.Random(1)
        (self.folder / "export").write_text("".join(
            f'{{"id": {n}, "sizes": {dice.sample(range(50), 4)}}}\n' for n in range(40000)))
        servers.output_of("gzip", "--keep", self.folder / "export")
        (self.folder / "index.html").write_text("ok")

    def load_of(self, eased):
        return self.load

    @contextlib.contextmanager
    def server(self, eased):
        self.address = free_port()
        servers.nginx_settings(self.folder, self.SITE.format(port=self.address,
                                                             static="on" if eased else "off"))
        with nginx(self.folder, servers.listening(self.address)) as pid:
            yield [pid]

    def is_cause(self, report, limit, seen):
        """The report must also expect the fix to help."""
        return (super().is_cause(report, limit, seen)
                and limit["p99_without_s"] < seen["p99_s"] / 4)


class Healthy(Listener):
    """Forked workers that share a listening socket, and a connection for each request."""

    name = "tail-healthy"
    truth = "unsaturated, with no slow requests: each takes gunicorn 4 ms"
    needs = ("gunicorn",)
    has_cause = False
    load = Load(rate=150, connections=40, fresh=True)

    def build(self):
        shutil.copy(PROGRAMS / "stock.py", self.folder)

    def command(self, eased):
        return ["gunicorn", "--workers=3", "--preload", f"--bind=127.0.0.1:{self.address}",
                "stock:even"]

    def is_explained(self, report, service, seen):
        return not service["slow"] and report.verdict == "unsaturated"


CASES = [Snapshot(), Rotation(), Heavy(), Export(), Healthy()]
