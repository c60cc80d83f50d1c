"""Web servers under wrk, each beside a twin in which one setting is put right."""
import contextlib
import os
import sys

from lab import servers
from lab.case import Judgement
from lab.cgroups import cgroup
from lab.real_programs import PROGRAMS, build_go
from lab.real_web import Web, apache, free_port, nginx_command
from lab.servers import output_of, require
from product import whywait


class Twins(Web):
    """The switch sends the load to the twin, which lacks the limit altogether."""

    ways = ("attach",)
    halves = False
    seconds = 1
    needs = ()
    wrk_options = ()

    def build(self):
        """Makes what both twins use."""

    def twin(self, folder, port, eased):
        """Returns a context manager that yields the server's pid."""
        raise NotImplementedError

    def serving(self, folder, port, *command):
        return servers.serving(folder, command, self.ab(port=port))

    @contextlib.contextmanager
    def server(self):
        require("ab", "wrk", *self.needs)
        self.build()
        self.ports, pids = {}, {}
        with contextlib.ExitStack() as twins:
            for eased, name in (False, "plain"), (True, "eased"):
                (self.folder / name).mkdir()
                self.ports[eased] = port = free_port()
                pids[eased] = twins.enter_context(self.twin(self.folder / name, port, eased))
            yield pids[False]

    def client(self, seconds, eased=False):
        return self.wrk(seconds, *self.wrk_options, port=self.ports[eased])

    def judge(self, report):
        return Judgement(bool(self.first_if_true(report)), self.true_limit(report))


class PythonNagle(Twins):
    name = "python-nagle"
    truth = "limited by TCP: Nagle's algorithm holds each body until a delayed acknowledgement"
    clients = 4

    def twin(self, folder, port, eased):
        return self.serving(folder, port, sys.executable, PROGRAMS / "replies.py", port, int(eased))

    def judge(self, report):
        causes = [limit["cause"] or "" for limit in report.first["limits"]]
        return Judgement(report.verdict == "limited" and causes[0].startswith("tcp."))


class NginxQuota(Twins):
    name = "nginx-quota"
    truth = "a cgroup allows nginx a quarter of a CPU"
    needs = ("/usr/sbin/nginx",)
    culprits = ("nginx",)
    resource = "throttled"
    clients = 16
    wrk_options = ("--header", "Accept-Encoding: gzip")
    SETTINGS = """
        daemon off; pid pid; worker_processes 2; events {{}}
        http {{
            access_log off; gzip on;
            client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
            uwsgi_temp_path temp; scgi_temp_path temp;
            server {{ listen 127.0.0.1:{}; root ..; }}
        }}
    """

    def build(self):
        (self.folder / "index.html").write_text(output_of("seq", 5000))

    @contextlib.contextmanager
    def twin(self, folder, port, eased):
        (folder / "settings").write_text(self.SETTINGS.format(port))
        with cgroup("cpu", f"{self.folder.name}-{folder.name}") as group:
            if not eased:
                group.limit_cpu(25, period_us=100000)
            # Only root may enter it, so nginx drops its rights by itself.
            with self.serving(folder, port, *group.prefix, *nginx_command(folder)) as pid:
                yield pid


class GoPool(Twins):
    name = "go-pool"
    truth = "the gateway allows two requests in flight, to a backend with room to spare"
    needs = ("go", "node")
    clients = 32

    def build(self):
        build_go(self.folder, "gateway.go")

    @contextlib.contextmanager
    def twin(self, folder, port, eased):
        backend = free_port()
        with (self.serving(folder, backend, "node", PROGRAMS / "distant.js", backend),
              self.serving(folder, port, "../gateway", port, backend, 64 if eased else 2) as pid):
            yield pid

    def record(self, way, output):
        """The program is deleted before the recording is read."""
        super().record(way, output)
        whywait("bundle", output)

    def judge(self, report):
        return Judgement("inside gateway" in report.first["summary"]
                         and "MaxConnsPerHost: 4 in place of 2" in report.first["advice"])


class NodeLog(Twins):
    name = "node-log"
    truth = "node waits to write its log, whose shipper runs date for each line"
    needs = ("node", "bash")
    culprits = ("date", "shipper.sh")
    resource = "cpu"
    clients = 16

    @contextlib.contextmanager
    def twin(self, folder, port, eased):
        os.mkfifo(folder / "pipe")
        shipper = ["cat" if eased else PROGRAMS / "shipper.sh", folder / "pipe"]
        with (servers.running(shipper, os.devnull),
              self.serving(folder, port, "node", PROGRAMS / "logging.js", port, "pipe") as pid):
            yield pid

    def judge(self, report):
        right, limit = super().judge(report)
        return Judgement(right and "node" in map(report.name, report.first["chain"]), limit)


class JavaHeap(Twins):
    name = "java-heap"
    truth = "the garbage collector's threads compute, because the heap is nearly full"
    needs = ("java", "javac")
    culprits = ("GC Thread*",)
    resource = "cpu"

    def build(self):
        output_of("javac", "-d", self.folder, PROGRAMS / "Customers.java")

    def twin(self, folder, port, eased):
        return self.serving(folder, port, "java", "-XX:+UseParallelGC", "-XX:-UseGCOverheadLimit",
                            f"-Xmx{'1g' if eased else '128m'}", "-cp", "..", "Customers", port)

    def fill(self):
        """Lets the compiler finish."""
        for eased in False, True:
            output_of(*self.client(2, eased))


class ApacheHealthy(Twins):
    """The twin has four times the threads, and must gain nothing."""

    name = "apache-healthy"
    truth = "unsaturated; eight users think for a random time"
    needs = ("/usr/sbin/apache2",)
    wrk_options = ("--script", PROGRAMS / "think.lua")
    SETTINGS = """
        LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
        LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
        LoadModule dir_module /usr/lib/apache2/modules/mod_dir.so
        ServerName localhost
        Listen 127.0.0.1:{port}
        PidFile pid
        ErrorLog errors
        CustomLog accesses "%h %r %s"
        DocumentRoot .
        StartServers 2
        MinSpareThreads 4
        ThreadsPerChild {threads}
        MaxRequestWorkers {both}
    """

    def twin(self, folder, port, eased):
        threads = 64 if eased else 16
        (folder / "settings").write_text(
            self.SETTINGS.format(port=port, threads=threads, both=2 * threads))
        (folder / "index.html").write_text(output_of("seq", 2000))
        return apache(folder, self.ab(port=port))

    def judge(self, report):
        return Judgement(report.verdict == "unsaturated")


CASES = [PythonNagle(), NginxQuota(), GoPool(), NodeLog(), JavaHeap(), ApacheHealthy()]
