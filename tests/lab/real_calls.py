"""Services that hold a lock, a connection or their event loop across a call to another one."""
import contextlib
from pathlib import Path

from lab import servers
from lab.case import Judgement, Unavailable
from lab.real_programs import PROGRAMS, build_go
from lab.real_settings import Twins
from lab.real_web import free_port
from lab.real_workers import FixOfFirst
from lab.servers import output_of
from product import whywait


def debian_jars(*names):
    jars = [Path(f"/usr/share/java/{name}.jar") for name in names]
    for jar in jars:
        if not jar.exists():
            raise Unavailable(f"{jar.name} is not installed")
    return jars


class Caller(Twins):
    """Each twin calls a server of its own, which answers after delay_ms and has room to spare."""

    clients = 32
    delay_ms = None

    def command(self, port, api, eased):
        raise NotImplementedError

    @contextlib.contextmanager
    def twin(self, folder, port, eased):
        api = free_port()
        with (self.serving(folder, api, "node", PROGRAMS / "distant.js", api, self.delay_ms),
              self.serving(folder, port, *self.command(port, api, eased)) as pid):
            yield pid


class GoMutex(FixOfFirst, Caller):
    name = "go-mutex"
    truth = "a Go service holds the mutex of its cache across a 5 ms call"
    needs = ("go", "node")
    culprits = ("profiles",)
    kind = "narrow_lock"
    delay_ms = 5

    def build(self):
        build_go(self.folder, "profiles.go")

    def command(self, port, api, eased):
        return ["../profiles", port, api, int(not eased)]

    def record(self, way, output):
        """The program is deleted before the recording is read."""
        super().record(way, output)
        whywait("bundle", output)

    def judge(self, report):
        return Judgement(super().judge(report).right
                         and "wait for a mutex" in report.first["summary"])


class JavaConnectionPool(FixOfFirst, Caller):
    name = "java-connection-pool"
    truth = "32 threads share HikariCP's pool of 4, and keep a connection across a 15 ms call"
    needs = ("java", "javac", "node")
    culprits = ("pool-1-thread*",)
    says = ("pool of 4",)
    delay_ms = 15
    workers = 32

    @contextlib.contextmanager
    def server(self):
        jars = debian_jars("HikariCP", "postgresql", "slf4j-api")
        self.classes = ":".join(map(str, [self.folder, *jars]))
        self.database = free_port()
        with servers.postgres(self.folder, self.database), super().server() as pid:
            yield pid

    def build(self):
        output_of("javac", "-cp", self.classes, "-d", self.folder, PROGRAMS / "Payments.java")

    def command(self, port, api, eased):
        return ["java", "-XX:TieredStopAtLevel=1", "-cp", self.classes, "Payments", port, api,
                self.database, self.workers if eased else 4]

    def fill(self):
        """Lets the pools fill, and the compiler finish."""
        for eased in False, True:
            output_of(*self.client(2, eased))


class NodeExecSync(Caller):
    name = "node-exec-sync"
    truth = "execSync blocks the loop of Node.js while curl makes a 30 ms call"
    needs = ("node", "curl")
    clients = 8
    delay_ms = 30

    def command(self, port, api, eased):
        return ["node", PROGRAMS / "shelling.js", port, api, int(not eased)]

    def judge(self, report):
        return Judgement(all(phrase in report.first["summary"]
                             for phrase in ("event loop", "blocks")))


CASES = [GoMutex(), JavaConnectionPool(), NodeExecSync()]
