"""Servers in which one setting allows too few workers, threads or connections."""
import sys

from lab.case import Judgement
from lab.real_calls import Caller
from lab.real_programs import PROGRAMS, build_go
from lab.real_settings import Twins
from lab.real_web import apache
from lab.real_workers import FixOfFirst
from lab.servers import output_of
from product import whywait


class ApacheKeepAlive(FixOfFirst, Twins):
    name = "apache-keepalive"
    truth = "Apache's 4 workers each sit on a kept connection while its client pauses"
    needs = ("/usr/sbin/apache2",)
    culprits = ("apache2",)
    seconds = 2
    workers = 32
    SETTINGS = """
        LoadModule mpm_prefork_module /usr/lib/apache2/modules/mod_mpm_prefork.so
        LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
        ServerName localhost
        Listen 127.0.0.1:{port}
        PidFile pid
        ErrorLog errors
        DocumentRoot .
        KeepAlive On
        StartServers {workers}
        MaxSpareServers {workers}
        MaxRequestWorkers {workers}
    """

    def twin(self, folder, port, eased):
        (folder / "settings").write_text(
            self.SETTINGS.format(port=port, workers=self.workers if eased else 4))
        (folder / "index.html").write_text("ok")
        return apache(folder, self.ab(path="/index.html", port=port))

    def client(self, seconds, eased=False):
        return [sys.executable, PROGRAMS / "visitors.py", self.ports[eased], seconds]


class FirstOfFixes(FixOfFirst):
    """Right if the first fix, after any halving of CPU time, is of this kind and for a culprit."""

    def judge(self, report):
        fixes = [fix for fix in report.first["fixes"][:2] if fix["kind"] != "shorten"]
        return Judgement(any(fix["kind"] == self.kind and self.is_culprit(report, fix["vertex"])
                             for fix in fixes[:1]))


class GoOneCpu(FirstOfFixes, Twins):
    name = "go-one-cpu"
    truth = "GOMAXPROCS=1 lets a Go server compute on one CPU only"
    needs = ("go",)
    culprits = ("digests",)
    workers = 2

    def build(self):
        build_go(self.folder, "digests.go")

    def twin(self, folder, port, eased):
        return self.serving(folder, port, "env", f"GOMAXPROCS={self.workers if eased else 1}",
                            "../digests", port)

    def record(self, way, output):
        """The program is deleted before the recording is read."""
        super().record(way, output)
        whywait("bundle", output)


class NodeThreadPool(FirstOfFixes, Twins):
    name = "node-thread-pool"
    truth = "UV_THREADPOOL_SIZE=1 lets Node.js derive one key at a time"
    needs = ("node",)
    culprits = ("node", "libuv-worker")
    workers = 4

    def twin(self, folder, port, eased):
        return self.serving(folder, port, "env",
                            f"UV_THREADPOOL_SIZE={self.workers if eased else 1}",
                            "node", PROGRAMS / "passwords.js", port)


class JavaCommonPool(FixOfFirst, Caller):
    """The twin gives the calls an executor of their own."""

    name = "java-commonpool"
    truth = "blocking calls of 10 ms run in the JVM's common pool, which has 3 threads"
    needs = ("java", "javac", "node")
    culprits = ("ForkJoinPool*",)
    says = ("too few workers", "3 threads")
    delay_ms = 10
    clients = 16
    workers = 64

    def build(self):
        output_of("javac", "-d", self.folder, PROGRAMS / "Offers.java")

    def command(self, port, api, eased):
        # The pool has this size by itself on a machine with 4 CPUs.
        return ["java", "-Djava.util.concurrent.ForkJoinPool.common.parallelism=3",
                "-XX:TieredStopAtLevel=1", "-cp", "..", "Offers", port, api,
                self.workers if eased else 0]

    def fill(self):
        """Lets the pools fill, and the compiler finish."""
        for eased in False, True:
            output_of(*self.client(2, eased))


CASES = [ApacheKeepAlive(), GoOneCpu(), NodeThreadPool(), JavaCommonPool()]
