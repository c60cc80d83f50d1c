"""The same five problems in a server of each language, on each version of its runtime.

An answer must be of the right kind, and its first screen must name the user's function.
"""
import contextlib
import re

from lab import servers
from lab.case import Judgement, leading_fix
from lab.real_names import slow_resolver
from lab.real_programs import PROGRAMS
from lab.real_settings import Twins
from lab.real_web import free_port
from lab.real_workers import FixOfFirst
from lab.servers import output_of
from lab.tail import first_screen
from lab.tail_load import Load
from lab.tail_programs import Listener
from lab.tail_runtimes import Collector
from product import whywait
from recorder import LONG_STRETCH
from runtimes import installed

BACKEND_MS = 4 * LONG_STRETCH


class Market:
    """Runs programs/market.* in one mode. Each mode's function is in no other's stacks."""

    mode = ""
    # The plain name of the function: for a lock, one that only the holder is in.
    function = ""
    # By language.
    truths = {}

    def __init__(self, language, label, runtime):
        self.language, self.runtime = language, runtime
        self.name = f"{language}-{self.mode}" + ("" if label == "system" else f"@{label}")
        self.truth = self.truths[language]
        self.needs = ("ab", runtime)
        if language == "python":
            self.function = re.sub("(?=[A-Z])", "_", self.function).lower()

    def build(self):
        if self.language == "go":
            output_of(self.runtime, "build", "-ldflags=-s -w", PROGRAMS / "market.go",
                      cwd=self.folder)
        elif self.language == "java":
            servers.require(self.runtime.with_name("javac"))
            output_of(self.runtime.with_name("javac"), "-d", self.folder, PROGRAMS / "Market.java")

    def market(self, port, eased, backend="", flags=()):
        program = {"go": [self.folder / "market"],
                   "java": [self.runtime, *flags, "-cp", self.folder, "Market"],
                   "python": [self.runtime, PROGRAMS / "market.py"],
                   "node": [self.runtime, *flags, PROGRAMS / "market.js"]}[self.language]
        return [*program, port, self.mode, int(eased), backend]


class Saturated(Market, FixOfFirst, Twins):
    clients = workers = 16
    seconds = 2
    recorded_seconds = 3
    # The words that run a command in the backend's namespaces.
    inside = ()

    @contextlib.contextmanager
    def backend(self):
        """Yields its URL."""
        servers.require("node")
        port = free_port()
        command = ["node", "--title=backend", PROGRAMS / "distant.js", port, BACKEND_MS]
        with servers.serving(self.folder, command, servers.listening(port)):
            yield f"http://127.0.0.1:{port}"

    @contextlib.contextmanager
    def server(self):
        with self.backend() as self.url, super().server() as pid:
            yield pid

    def twin(self, folder, port, eased):
        return servers.serving(folder, [*self.inside, *self.market(port, eased, self.url)],
                               [*self.inside, *servers.listening(port)])

    def client(self, seconds, eased=False):
        return [*self.inside, *super().client(seconds, eased)]

    def fill(self):
        """A compiler that runs beside the program does most of its work at the start."""
        if self.language in ("java", "node"):
            for eased in False, True:
                output_of(*self.client(2, eased))

    def record(self, way, output):
        """What was built here is deleted before the recording is read."""
        super().record(way, output)
        whywait("bundle", output)

    def is_server(self, report, vertex):
        return report.name(vertex) not in (None, "wrk", "backend", "resolver")

    def is_right_kind(self, report):
        fix = leading_fix(report)
        return bool(fix) and fix["kind"] == self.kind and self.is_server(report, fix["vertex"])

    def judge(self, report):
        return Judgement(self.function in first_screen(report) and self.is_right_kind(report))


class LockCall(Saturated):
    mode = "lock-call"
    function = "queryWarehouse"
    kind = "narrow_lock"
    truths = {"go": "a sync.Mutex is held across a call to a backend",
              "java": "a monitor is held across a call to a backend",
              "python": "a threading.Lock is held across a call to a backend",
              "node": "a chain of promises lets one request at a time call a backend"}


class LockCompute(Saturated):
    mode = "lock-compute"
    function = "scoreProducts"
    kind = "narrow_lock"
    truths = {"go": "the holder of a sync.Mutex computes",
              "java": "the holder of a ReentrantLock computes",
              "python": "the holder of the GIL computes",
              "node": "the event loop computes"}

    def is_right_kind(self, report):
        if self.language == "python":
            return any(item and item["cause"] == "runtime.gil"
                       for item in (report.first["queue"], leading_fix(report)))
        if self.language == "node":
            return report.verdict in ("limited", "serialised") and any(
                limit["resource"] == "cpu" and self.is_server(report, limit["vertex"])
                for limit in report.first["limits"][:1])
        return super().is_right_kind(report)


class OneConsumer(Saturated):
    mode = "one-consumer"
    function = "mailReceipt"
    truths = {"go": "a channel has one consumer, which calls a backend",
              "java": "an executor has one thread, which calls a backend",
              "python": "a queue.Queue has one consumer, which calls a backend",
              "node": "slow name lookups fill their share of libuv's pool"}


class FullPool(OneConsumer):
    """Only Node.js's own calls run in that pool, so here the backend is a name server."""

    @contextlib.contextmanager
    def backend(self):
        with slow_resolver(self.folder) as self.inside:
            yield ""

    def market(self, port, eased, backend):
        # Lookups may take only half of the pool.
        setting = [f"UV_THREADPOOL_SIZE={2 * self.workers}"] * eased
        return ["env", *setting, *super().market(port, eased, backend)]

    def is_right_kind(self, report):
        """The slow lookups are as much the cause as the pool is, so either may lead."""
        return any(fix["kind"] == self.kind for fix in report.first["fixes"]) and \
            "UV_THREADPOOL_SIZE" in first_screen(report)

    def question(self, report):
        """The fix may count either the pool's threads or the half that look up names."""


class Loop(Saturated):
    mode = "loop"
    function = "fetchRates"
    truths = {"go": "the goroutine of a select loop calls a backend",
              "java": "the thread of a Selector loop calls a backend",
              "python": "an asyncio loop makes a blocking call to a backend",
              "node": "the event loop waits in execFileSync"}

    def is_right_kind(self, report):
        said = re.search(r"event\s+loop[^.]*\sblock|block\w*\s[^.]*event\s+loop",
                         first_screen(report))
        return bool(said) or super().is_right_kind(report)


class GcTail(Market, Listener):
    """The switch builds a short page, and so makes little garbage, in a heap with room."""

    mode = "gc-tail"
    function = "buildCatalog"
    load = Load(rate=200, connections=64)
    truths = {"go": "requests assist the collector, which marks a heap full of pointers",
              "java": "the old generation is nearly full, so collections are full ones",
              "python": "collections of the oldest generation visit every object",
              "node": "the old space is nearly full, so V8 often marks and compacts it"}
    # By language and switch. In so tight a heap, even a little garbage causes a full collection.
    HEAPS = {("java", False): Collector.TIGHT, ("java", True): Collector.ROOMY,
             ("node", False): ("--max-old-space-size=192",)}

    def command(self, eased):
        return self.market(self.address, eased, flags=self.HEAPS.get((self.language, eased), ()))

    @contextlib.contextmanager
    def server(self, eased):
        with super().server(eased) as pids:
            output_of("ab", "-q", "-l", "-k", "-n", 6000 if self.language == "java" else 500,
                      f"http://127.0.0.1:{self.address}/")
            yield pids

    def is_cause(self, report, limit, seen):
        return limit["cause"] == "runtime.gc"


CASES = [problem(program.rstrip("3"), label, runtime)
         for program in ("go", "java", "python3", "node")
         for label, runtime in installed(program).items()
         for problem in (LockCall, LockCompute, FullPool if program == "node" else OneConsumer,
                         Loop, GcTail)]
