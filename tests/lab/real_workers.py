"""Programs with too few workers or too wide a lock, and others that more workers would not help."""
import contextlib
import shutil
import sys

from lab import servers
from lab.case import Judgement, fixes_of, leading_fix
from lab.real_programs import PROGRAMS, Program
from lab.real_settings import Twins
from lab.real_web import NginxNode, free_port, nginx
from lab.servers import output_of


class FixOfFirst:
    """Right if the leading fix is of this kind, for a culprit, and the words say these things."""

    kind = "more_workers"
    says = ()
    resource = None

    def judge(self, report):
        fix = leading_fix(report)
        words = f"{report.first['summary']} {fix and fix['text']}"
        return Judgement(bool(fix) and fix["kind"] == self.kind
                         and self.is_culprit(report, fix["vertex"])
                         and all(phrase in words for phrase in self.says))

    def question(self, report):
        fix = next(iter(fixes_of(report, self.kind)), None)
        group = fix and report.vertices[fix["vertex"]]["label"]
        if self.kind == "narrow_lock":
            return fix and ["--what-if-unlocked", group]
        return fix and ["--what-if-workers", f"{group}={self.workers}"]


class OnPostgres(Twins):
    needs = ("gunicorn", "/usr/sbin/nginx")
    ways = ("command", "attach")
    seconds = 2
    clients = 32

    @contextlib.contextmanager
    def server(self):
        # The checkout may be closed to the servers' user.
        for program in "invoices.py", "blocking.py":
            shutil.copy(PROGRAMS / program, self.folder)
        with servers.postgres(self.folder), super().server() as pid:
            yield pid

    def python(self, *command):
        return ["env", f"DATABASE={self.folder}", f"PYTHONPATH={self.folder}", *command]

    def fill(self):
        """Each worker connects to the database on its first request."""
        for eased in False, True:
            output_of(*self.client(1, eased))


class Gunicorn(OnPostgres):
    """Behind nginx. Each pair is for the plain server and for its twin."""

    culprits = ("gunicorn",)
    options = ("--workers=2", "--workers=16")
    paths = ("/query/0/5", "/query/0/5")

    @contextlib.contextmanager
    def twin(self, folder, port, eased):
        backend, probe = free_port(), "/compute/0/0"
        command = self.python("gunicorn", self.options[eased], f"--bind=127.0.0.1:{backend}",
                              "invoices")
        (folder / "settings").write_text(NginxNode.SETTINGS.format(port, backend))
        with (servers.serving(folder, command, self.ab(path=probe, port=backend)),
              nginx(folder, self.ab(path=probe, port=port)) as pid):
            yield pid

    def client(self, seconds, eased=False):
        return self.wrk(seconds, path=self.paths[eased], port=self.ports[eased])


class FewWorkers(FixOfFirst, Gunicorn):
    name = "few-workers"
    truth = "gunicorn has 2 workers, which wait for a 5 ms query; PostgreSQL has room"
    says = ("too few workers", "postgres", "room")
    workers = 16


class FewWorkersDoubled(FewWorkers):
    name = "few-workers-4"
    options = ("--workers=2", "--workers=4")
    workers = 4


class SmallPool(FixOfFirst, Gunicorn):
    name = "small-pool"
    truth = "16 threads share a pool of 2 connections"
    says = ("pool", "too small")
    options = ("--threads=16", "--threads=16")
    paths = ("/pooled/2/5", "/pooled/16/5")
    workers = 16


class SmallPoolDoubled(SmallPool):
    name = "small-pool-4"
    paths = ("/pooled/2/5", "/pooled/4/5")
    workers = 4


class LockAcrossCall(FixOfFirst, Gunicorn):
    name = "lock-across-call"
    truth = "16 threads hold one lock across a 3 ms query"
    kind = "narrow_lock"
    says = ("Do not hold", "postgres")
    options = ("--threads=16", "--threads=16")
    paths = ("/locked/0/3", "/query/0/3")


class BlockingQuery(FixOfFirst, OnPostgres):
    name = "loop-query"
    truth = "an asyncio loop makes a blocking query; its twin has 16 threads for that"
    culprits = ("python*",)
    says = ("event loop", "blocks", "postgres")
    clients = workers = 16

    def twin(self, folder, port, eased):
        return self.serving(folder, port,
                            *self.python(sys.executable, "../blocking.py", port, int(not eased)))


class BlockingNode(FixOfFirst, Twins):
    name = "loop-node"
    truth = "the loop of Node.js blocks for 5 ms in each of 8 clients' requests"
    needs = ("node",)
    culprits = ("node",)
    says = ("event loop", "blocks")
    workers = 8

    def twin(self, folder, port, eased):
        return self.serving(folder, port, "node", PROGRAMS / "blocking.js", port, int(not eased))


class DataLoader(FixOfFirst, Program):
    name = "data-loader"
    truth = "a training loop starves behind one loader"
    halves = False
    culprits = ("python*",)
    says = ("too few workers",)
    workers = 4

    def command(self, eased):
        return [sys.executable, PROGRAMS / "train.py", self.workers if eased else 1]


class NoMoreWorkers:
    """The switch adds workers, and must gain nothing."""

    culprits = ()
    may_grow = set()

    def judge(self, report):
        offered = {report.name(fix["vertex"]) for fix in fixes_of(report, "more_workers")}
        return Judgement(offered <= self.may_grow
                         and "too few workers" not in report.first["summary"])


class FullCpus(NoMoreWorkers, Gunicorn):
    name = "workers-full-cpus"
    truth = "no more workers: there is one for each CPU, and they compute"
    paths = ("/compute/0/3", "/compute/0/3")
    options = (f"--workers={servers.CPUS}", f"--workers={4 * servers.CPUS}")


class BusyDatabase(FullCpus):
    name = "workers-busy-database"
    truth = "no more workers: their queries already fill the CPUs"
    paths = ("/heavy_query/30000/0", "/heavy_query/30000/0")


class HotLock(NoMoreWorkers, Gunicorn):
    name = "workers-hot-lock"
    truth = "no more workers: their queries take turns at one lock"
    paths = ("/hot_row/0/3", "/hot_row/0/3")


class FewCallers(NoMoreWorkers, Gunicorn):
    name = "workers-few-callers"
    truth = "no more workers: two clients cannot use more than two"
    may_grow = {"wrk"}
    clients = 2


class BusyCallee(NoMoreWorkers, Twins):
    name = "workers-busy-callee"
    truth = "no more workers: they wait for a Redis that is always at work"
    needs = ("gunicorn", "redis-server")
    may_grow = {"redis-server"}
    ways = ("command", "attach")
    clients = 16

    @contextlib.contextmanager
    def server(self):
        with servers.redis(self.folder, "--appendonly", "no"), super().server() as pid:
            yield pid

    def twin(self, folder, port, eased):
        return self.serving(folder, port, "gunicorn", f"--workers={8 if eased else 2}",
                            f"--bind=127.0.0.1:{port}", f"--pythonpath={PROGRAMS}", "ranking")


class BusyDisk(NoMoreWorkers, Program):
    name = "workers-busy-disk"
    truth = "no more workers: four readers keep a disk that serves one at a time busy"
    halves = False
    needs = ("fio",)

    @contextlib.contextmanager
    def prepared(self, folder):
        with super().prepared(folder), servers.loop_device(folder) as self.device:
            yield

    def command(self, eased):
        return ["fio", "--name=read", f"--filename={self.device}", "--readonly", "--rw=randread",
                "--direct=1", "--bs=1m", f"--numjobs={8 if eased else 4}", "--time_based",
                "--runtime=2", "--group_reporting", "--minimal"]

    def throughput(self, eased):
        return float(self.run(eased).split(";")[7])


CASES = [FewWorkers(), FewWorkersDoubled(), SmallPool(), SmallPoolDoubled(), LockAcrossCall(),
         BlockingQuery(), BlockingNode(), DataLoader(),
         FullCpus(), BusyDatabase(), HotLock(), FewCallers(), BusyCallee(), BusyDisk()]
