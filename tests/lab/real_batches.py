"""Programs that do in many small calls what one large call would do."""
import contextlib
import shutil

from lab import servers
from lab.case import Judgement, leading_fix
from lab.real_programs import PROGRAMS, SECONDS, Program
from lab.real_utilities import Timed
from lab.real_web import Web, free_port
from lab.servers import output_of, require


class CauseOfFix:
    """Right if the leading fix has this cause, and its words say these things."""

    halves = False
    cause = None
    says = ()

    def judge(self, report):
        fix = leading_fix(report)
        return Judgement(bool(fix) and fix["cause"] == self.cause
                         and all(phrase in fix["text"] for phrase in self.says))


class Catalogue(Web):
    """gunicorn before PostgreSQL. The switch asks for the second of the paths."""

    ways = ("attach",)
    seconds = 1
    workers = 2
    paths = ()

    @contextlib.contextmanager
    def server(self):
        require("ab", "wrk", "gunicorn")
        shutil.copy(PROGRAMS / "catalogue.py", self.folder)
        self.port = free_port()
        command = ["env", f"DATABASE={self.folder}", "gunicorn", f"--workers={self.workers}",
                   f"--bind=127.0.0.1:{self.port}", "catalogue"]
        with servers.postgres(self.folder):
            output_of(*servers.postgres_client(self.folder, "psql"), "--command",
                      "create table items (id int primary key, price int);"
                      "insert into items select n, n from generate_series(1, 100000) n; analyze")
            with servers.serving(self.folder, command, self.ab(path=self.paths[0])) as pid:
                yield pid

    def fill(self):
        """Lets every worker start."""
        output_of(*self.client(1))

    def client(self, seconds, eased=False):
        return self.wrk(seconds, path=self.paths[eased])


class ManyQueries(CauseOfFix, Catalogue):
    name = "many-queries"
    truth = "each request makes 50 point queries, where one query would do"
    cause = "net.round_trips"
    paths = ("/each", "/together")


class RedisRoundTrips(CauseOfFix, Program):
    name = "redis-round-trips"
    truth = "an import sends Redis one command at a time, and waits for each reply"
    needs = ("node",)
    cause = "net.round_trips"

    @contextlib.contextmanager
    def prepared(self, folder):
        with super().prepared(folder), servers.redis(folder, "--appendonly", "no"):
            yield

    def command(self, eased):
        return ["node", PROGRAMS / "importer.js", self.folder / "socket", SECONDS,
                100 if eased else 1]


class PsqlCommits(CauseOfFix, Timed):
    name = "psql-commits"
    truth = "psql loads a dump of one-row inserts, and each is a transaction of its own"
    cause = "net.round_trips"
    says = ("transaction",)
    ROWS = 6000

    @contextlib.contextmanager
    def prepared(self, folder):
        self.port = free_port()
        with super().prepared(folder), servers.postgres(folder, self.port):
            yield

    def psql(self, *options):
        return [servers.postgres_program("psql"), "--host=127.0.0.1", f"--port={self.port}",
                "--username=postgres", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", *options]

    def build(self):
        (self.folder / "dump.sql").write_text("".join(
            f"insert into events values ({row}, 'event {row}');\n" for row in range(self.ROWS)))

    def clean(self):
        output_of(*self.psql("--command=drop table if exists events",
                             "--command=create table events (id int primary key, note text)"))

    def command(self, eased):
        return self.psql("--file=dump.sql", *["--single-transaction"] * eased)


class TinyWrites(Timed):
    name = "tiny-writes"
    truth = "dd writes a file 16 bytes at a time"
    halves = False
    needs = ("dd",)

    def build(self):
        (self.folder / "from").write_bytes(bytes(24 << 20))

    def clean(self):
        (self.folder / "to").unlink(missing_ok=True)

    def command(self, eased):
        return ["dd", "if=from", "of=to", "ibs=64K", f"obs={'64K' if eased else 16}", "status=none"]

    def judge(self, report):
        return Judgement("write" in (report.first["advice"] or ""))


CASES = [ManyQueries(), RedisRoundTrips(), PsqlCommits(), TinyWrites()]
