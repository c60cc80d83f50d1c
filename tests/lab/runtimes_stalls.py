"""Servers that one of their own functions stalls now and then.

The paragraph on slow requests must name that function, and the kind of cause.
"""
import contextlib
import re
import sys

from lab import servers
from lab.real_calls import debian_jars
from lab.real_programs import PROGRAMS, build_go
from lab.real_web import free_port
from lab.runtimes_libraries import require_modules, shop_database
from lab.servers import output_of
from lab.tail import first_screen, in_answer
from lab.tail_load import Load
from lab.tail_programs import Listener

BLOCKED_LOOP = r"event\s+loop[^.]*\sblock|block\w*\s[^.]*event\s+loop"


class Stalled(Listener):
    load = Load(rate=300, connections=64)


class KeyRefresh(Stalled):
    """The switch makes the call in a thread."""

    name = "python-key-refresh"
    truth = "an async dependency of FastAPI refreshes its keys with a blocking call of 120 ms"
    needs = ("node",)
    culprits = ("backend",)
    resource = "timer"
    shown = in_answer(BLOCKED_LOOP, "fetch_signing_keys")

    @contextlib.contextmanager
    def installed(self):
        require_modules("fastapi", "uvicorn", "requests")
        self.api = free_port()
        command = ["node", "--title=backend", PROGRAMS / "distant.js", self.api, 120]
        with servers.serving(self.folder, command, servers.listening(self.api)):
            yield

    def command(self, eased):
        return [sys.executable, PROGRAMS / "accounts.py", self.address, self.api, int(eased)]


class Java(Stalled):
    needs = ("java", "javac", "ab")
    # The second compiler would still be at work during the run.
    JAVA = ("java", "-XX:TieredStopAtLevel=1")

    @contextlib.contextmanager
    def server(self, eased):
        with super().server(eased) as pids:
            output_of("ab", "-q", "-l", "-k", "-n", 3000, f"http://127.0.0.1:{self.address}/")
            yield pids


class ReportJob(Java):
    """The switch gives the reports a pool of their own."""

    name = "java-report-job"
    truth = "a scheduled job's queries take all of the HikariCP pool that the requests use"
    culprits = ("postgres",)
    resource = "timer"
    shown = in_answer(r"\bpool\b(?!-)", "regionTotals")

    def build(self):
        jars = debian_jars("HikariCP", "postgresql", "slf4j-api")
        self.classes = ":".join(map(str, [self.folder, *jars]))
        output_of("javac", "-cp", self.classes, "-d", self.folder, PROGRAMS / "Bank.java")

    @contextlib.contextmanager
    def installed(self):
        with shop_database(self.folder) as self.database:
            yield

    def command(self, eased):
        return [*self.JAVA, "-cp", self.classes, "Bank", self.address, self.database,
                int(not eased)]


class ExplicitGc(Java):
    """The switch leaves the call out. Advice on the heap's size or on garbage would not help."""

    name = "java-explicit-gc"
    truth = "a cleanup task calls System.gc, with a large heap of live objects"
    shown = in_answer("purgeExpired")
    ADVICE = r"Try:[^.]*(?:System\.gc|explicit\s+call)"

    def build(self):
        output_of("javac", "-d", self.folder, PROGRAMS / "Reservations.java")

    def command(self, eased):
        return [*self.JAVA, "-Xms1g", "-Xmx1g", "Reservations", self.address, int(not eased)]

    def is_cause(self, report, limit, seen):
        return limit["cause"] == "runtime.gc"

    def is_shown(self, report):
        return super().is_shown(report) and bool(re.search(self.ADVICE, first_screen(report)))


class ReadLock(Stalled):
    """The holder is a reader. The switch encodes a copy."""

    name = "go-read-lock"
    truth = "a snapshot is encoded under a read lock, so writers wait, and readers behind them"
    culprits = ("sessions",)
    resource = "cpu"
    shown = in_answer(r"(?i:lock|mutex)", "saveSnapshot")

    def build(self):
        build_go(self.folder, "sessions.go")

    def command(self, eased):
        return ["./sessions", self.address, int(not eased)]


class Backtracking(Stalled):
    """The time goes in code that V8 made from the pattern. The switch has a linear pattern."""

    name = "node-backtracking"
    truth = "a regular expression backtracks on one name a second, in the event loop"
    needs = ("node",)
    culprits = ("node", "signup.js")
    resource = "cpu"
    shown = in_answer("isValidName")
    load = Stalled.load._replace(request="/ann-lee", side="/" + "a" * 24 + "!")

    def load_of(self, eased):
        return self.load

    def command(self, eased):
        return ["node", PROGRAMS / "signup.js", self.address, int(eased)]


CASES = [KeyRefresh(), ReportJob(), ExplicitGc(), ReadLock(), Backtracking()]
