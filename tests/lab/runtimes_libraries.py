"""Servers whose throughput is lost in how they use a library, which comes from Debian.

An answer must be of the right kind, and its first screen must name the user's function.
"""
import contextlib
import importlib.util
import os
import shutil
import sys
from pathlib import Path

from lab import servers
from lab.case import Judgement, Unavailable, fixes_of
from lab.real_batches import Catalogue, CauseOfFix
from lab.real_calls import Caller
from lab.real_programs import PROGRAMS
from lab.real_settings import Twins
from lab.real_web import free_port
from lab.real_workers import FixOfFirst
from lab.servers import output_of
from lab.tail import first_screen
from product import whywait

GO_PATH = Path("/usr/share/gocode")
NODE_PATH = Path("/usr/share/nodejs")
TABLES = """
    create table stock as select 1 as id, 100000000 as count;
    create table customers (id int primary key, name text);
    create table orders (id int primary key, customer_id int);
    insert into customers select n, 'customer ' || n from generate_series(1, 1000) n;
    insert into orders select n, n from generate_series(1, 1000) n;
    analyze
"""


def require_modules(*names):
    for name in names:
        if not importlib.util.find_spec(name):
            raise Unavailable(f"Python's {name} is not installed")


def require_folders(*folders):
    for folder in folders:
        if not folder.is_dir():
            raise Unavailable(f"{folder} is not installed")


def build_go_with_libraries(folder, source):
    output_of("go", "build", PROGRAMS / source, cwd=folder,
              env=os.environ | {"GO111MODULE": "off", "GOPATH": str(GO_PATH),
                                "GOCACHE": str(folder / "cache")})


@contextlib.contextmanager
def shop_database(folder):
    """Yields the port of a PostgreSQL that has the TABLES."""
    port = free_port()
    with servers.postgres(folder, port):
        output_of(*servers.postgres_client(folder, "psql"), "-p", port, "--command", TABLES)
        yield port


class NamesFunction:
    """Right only if the first screen names the function too."""

    function = None
    recorded_seconds = 3

    def judge(self, report):
        verdict = super().judge(report)
        return Judgement(verdict.right and self.function in first_screen(report), verdict.limit)


class OpenTransaction(NamesFunction, FixOfFirst, Caller):
    """The twin makes the call before it begins the transaction."""

    name = "go-open-transaction"
    truth = "a transaction keeps a row of PostgreSQL locked across an 8 ms call"
    needs = ("go", "node")
    culprits = ("postgres",)
    kind = "narrow_lock"
    function = "placeOrder"
    delay_ms = 8
    clients = 16
    seconds = 2

    @contextlib.contextmanager
    def server(self):
        require_folders(GO_PATH / "src/github.com/lib/pq")
        with shop_database(self.folder) as self.database, super().server() as pid:
            yield pid

    def build(self):
        build_go_with_libraries(self.folder, "checkout.go")

    def command(self, port, api, eased):
        return ["../checkout", port, api, self.database, int(not eased)]

    def fill(self):
        """Lets the pools fill."""
        for eased in False, True:
            output_of(*self.client(1, eased))

    def record(self, way, output):
        """The program is deleted before the recording is read."""
        super().record(way, output)
        whywait("bundle", output)


class LazyLoading(NamesFunction, CauseOfFix, Catalogue):
    """Unlike in many-queries, the caller's own CPU time dwarfs that of the queries."""

    name = "python-lazy-loading"
    truth = "SQLAlchemy loads each order's customer by itself, in 41 queries for each request"
    cause = "net.round_trips"
    function = "order_summary"
    paths = ("/lazy", "/joined")
    seconds = 2

    @contextlib.contextmanager
    def server(self):
        servers.require("ab", "wrk", "gunicorn")
        require_modules("flask", "sqlalchemy", "psycopg2")
        shutil.copy(PROGRAMS / "purchases.py", self.folder)
        with shop_database(self.folder) as database:
            self.port = free_port()
            command = ["env", f"DATABASE_PORT={database}", "gunicorn", "--preload",
                       f"--workers={self.workers}", f"--bind=127.0.0.1:{self.port}", "purchases"]
            with servers.serving(self.folder, command, self.ab(path=self.paths[0])) as pid:
                yield pid


class SchemaCompiles(NamesFunction, Twins):
    """The package recurses over 96 frames deep, so most stacks end before the user's function."""

    name = "node-schema-compiles"
    truth = "Ajv compiles the same schema for each request, deep in node_modules"
    needs = ("node",)
    culprits = ("node", "search.js")
    resource = "cpu"
    function = "validateQuery"
    clients = 16
    seconds = 2
    PACKAGES = ("ajv", "fast-deep-equal", "fast-json-stable-stringify", "json-schema-traverse",
                "uri-js")

    def build(self):
        """Lays the packages out as npm would. Node.js would see through links."""
        require_folders(*(NODE_PATH / package for package in self.PACKAGES))
        for package in self.PACKAGES:
            shutil.copytree(NODE_PATH / package, self.folder / "node_modules" / package,
                            ignore_dangling_symlinks=True)
        shutil.copy(PROGRAMS / "search.js", self.folder)

    def twin(self, folder, port, eased):
        return self.serving(folder, port, "node", "../search.js", port, int(eased))

    def fill(self):
        """A compiler that runs beside the program does most of its work at the start."""
        for eased in False, True:
            output_of(*self.client(2, eased))


class RateLimiter(NamesFunction, Caller):
    """About one call is open at any time, as if there were a small pool."""

    name = "go-rate-limiter"
    truth = "a limiter of x/time/rate allows 100 calls a second, to a backend with room to spare"
    needs = ("go", "node")
    culprits = ("throttled",)
    resource = "timer"
    function = "showPrice"
    delay_ms = 10
    clients = 16

    def build(self):
        require_folders(GO_PATH / "src/golang.org/x/time/rate")
        build_go_with_libraries(self.folder, "throttled.go")

    def command(self, port, api, eased):
        return ["../throttled", port, api, 5000 if eased else 100]

    def record(self, way, output):
        """The program is deleted before the recording is read."""
        super().record(way, output)
        whywait("bundle", output)

    def judge(self, report):
        right, limit = super().judge(report)
        return Judgement(right and "Limiter" in first_screen(report)
                         and "rate limit" in (report.first["advice"] or "")
                         and not fixes_of(report, "more_workers"), limit)


class NoExecutor(NamesFunction, FixOfFirst, Caller):
    """The call passes through two threads of HttpClient."""

    name = "java-no-executor"
    truth = "HttpServer has no executor, so its one thread makes each request's 10 ms call"
    needs = ("java", "javac", "node")
    culprits = ("HTTP-Dispatcher",)
    function = "trackParcel"
    delay_ms = 10
    clients = workers = 16

    def build(self):
        output_of("javac", "-d", self.folder, PROGRAMS / "Parcels.java")

    def command(self, port, api, eased):
        return ["java", "-XX:TieredStopAtLevel=1", "-Dsun.net.httpserver.nodelay=true", "-cp", "..",
                "Parcels", port, api, self.workers if eased else 0]

    def fill(self):
        """Lets the compiler finish."""
        for eased in False, True:
            output_of(*self.client(2, eased))


class SharedConnection(NamesFunction, FixOfFirst, Twins):
    """The lock is psycopg2's own. The twin has a connection for each thread."""

    name = "python-shared-connection"
    truth = "FastAPI's threads share one connection to PostgreSQL, and take turns at 8 ms queries"
    culprits = ("python*", "balances*")
    kind = "narrow_lock"
    says = ("postgres",)
    function = "read_balance"
    clients = 16

    @contextlib.contextmanager
    def server(self):
        require_modules("fastapi", "uvicorn", "psycopg2")
        with shop_database(self.folder) as self.database, super().server() as pid:
            yield pid

    def twin(self, folder, port, eased):
        return self.serving(folder, port, sys.executable, PROGRAMS / "balances.py", port,
                            self.database, int(not eased))

    def fill(self):
        """Lets the threads start, and connect."""
        for eased in False, True:
            output_of(*self.client(1, eased))


class DateFormats(NamesFunction, Twins):
    """The time goes in ICU, beneath a function that is built into V8."""

    name = "node-date-formats"
    truth = "toLocaleString builds a new formatter for each date, where one could be kept"
    needs = ("node",)
    culprits = ("node", "timetable.js")
    resource = "cpu"
    function = "formatDeparture"
    clients = 16

    def twin(self, folder, port, eased):
        return self.serving(folder, port, "node", PROGRAMS / "timetable.js", port, int(eased))


CASES = [OpenTransaction(), LazyLoading(), SchemaCompiles(), RateLimiter(), NoExecutor(),
         SharedConnection(), DateFormats()]
