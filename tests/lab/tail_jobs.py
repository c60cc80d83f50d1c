"""Databases whose requests wait for a job beside them, which is not the recording's target."""
import contextlib
import sys
import tempfile
import textwrap

from lab import servers
from lab.real_programs import PROGRAMS
from lab.real_web import Etcd, free_port
from lab.servers import output_of
from lab.tail import Tail, has_function, in_answer, waiting_of
from lab.tail_load import Load
from recorder import running


def repeated(*command):
    return running("sh", "-c", 'while sleep 0.9 && "$@" >/dev/null; do :; done', "sh", *command)


class Job(Tail):
    """The servers in self.pids stay up, and the job is started anew for each run."""

    def job(self, eased):
        """Returns a context manager that runs it."""
        raise NotImplementedError

    @contextlib.contextmanager
    def server(self, eased):
        with self.job(eased):
            yield self.pids


class Dump(Job):
    """The switch dumps from a snapshot, and locks nothing.

    The dump uses the Unix socket, so that its statements do not count among the port's requests.
    """

    name = "tail-dump"
    truth = "mariadb-dump locks the table that the requests update"
    needs = ("mariadb-dump",)
    culprits = ("mariadb-dump",)
    resource = "cpu"
    shown = in_answer("mariadb-dump")
    load = Load("mysql", "update shop.orders set paid = paid + 1 where id = connection_id()",
                rate=200, connections=50)
    TABLE = """
        create database shop; use shop;
        create table orders (primary key (id))
            select seq id, 0 paid, repeat(md5(seq), 6) note from seq_1_to_100000
    """

    @contextlib.contextmanager
    def installed(self):
        self.address = free_port()
        with servers.mariadb(self.folder, "--skip-networking=0", "--bind-address=127.0.0.1",
                             f"--port={self.address}", "--innodb-flush-log-at-trx-commit=2") as pid:
            output_of(*servers.mariadb_client(self.folder), self.TABLE)
            self.pids = [pid]
            yield

    def job(self, eased):
        return repeated("mariadb-dump", "--no-defaults", "--socket", self.folder / "socket",
                        "--user=root", "--single-transaction" if eased else "--lock-tables", "shop")


class Accounts(Job):
    """PostgreSQL with one small table. Its commits do not wait for the disk."""

    ANY_ACCOUNT = "id = (select 1 + floor(random() * 1000)::int)"
    TABLE = """
        create unlogged table accounts (id int primary key, balance int);
        insert into accounts select generate_series(1, 1000), 0;
        analyze accounts
    """

    @contextlib.contextmanager
    def postgres(self, port):
        with servers.postgres(self.folder, port) as pid:
            output_of(*servers.postgres_client(self.folder, "psql"), "-p", port, "-c", self.TABLE)
            yield pid


class RowLock(Accounts):
    """The switch commits before the call."""

    name = "tail-rowlock"
    truth = "a billing job keeps rows of PostgreSQL locked while it waits for a call"
    culprits = ("python*", "billing*")
    resource = "timer"
    shown = in_answer(r"\block", "python|billing")
    load = Load("postgres",
                f"update accounts set balance = balance + 1 where {Accounts.ANY_ACCOUNT}",
                rate=400, connections=30)

    @contextlib.contextmanager
    def installed(self):
        self.address = free_port()
        with self.postgres(self.address) as pid:
            self.pids = [pid]
            yield

    def job(self, eased):
        return running(sys.executable, PROGRAMS / "billing.py", self.address,
                       "outside" if eased else "inside")

    def is_cause(self, report, limit, seen):
        return super().is_cause(report, limit, seen) and has_function(waiting_of(limit), "Lock")


class Refresh(Job):
    """The switch refreshes concurrently.

    The job uses the Unix socket, so that its statements do not count among the port's requests.
    """

    name = "tail-refresh"
    truth = "REFRESH MATERIALIZED VIEW locks the view's readers out while it computes"
    culprits = ("postgres",)
    resource = "cpu"
    function = "RefreshMatView"
    shown = in_answer(r"\b[Ll]ock", function)
    load = Load("postgres", "select total from totals where shop = 7", rate=250, connections=60)
    VIEW = """
        create unlogged table sales as select n % 500 shop, n amount
            from generate_series(1, 600000) n;
        create materialized view totals as select shop, sum(amount) total from sales group by 1;
        create unique index on totals (shop)
    """

    def psql(self, *statements):
        return [*servers.postgres_client(self.folder, "psql"), "-p", self.address,
                *(f"--command={statement}" for statement in statements)]

    @contextlib.contextmanager
    def installed(self):
        self.address = free_port()
        with servers.postgres(self.folder, self.address) as pid:
            output_of(*self.psql(self.VIEW, "vacuum analyze", "checkpoint"))
            self.pids = [pid]
            yield

    def job(self, eased):
        return repeated(*self.psql("set max_parallel_workers_per_gather = 0",
                                   f"refresh materialized view {'concurrently' * eased} totals"))

    def is_cause(self, report, limit, seen):
        return super().is_cause(report, limit, seen) and has_function(waiting_of(limit), "Lock")


class Pool(Accounts):
    """The switch gives the dashboard a pool of its own.

    It uses the Unix socket, so that its statements do not count among the port's requests.
    """

    name = "tail-pool"
    truth = "requests queue in pgbouncer, while a dashboard's transactions take its pool of 3"
    needs = ("/usr/sbin/pgbouncer",)
    culprits = ("pgbouncer",)
    shown = in_answer("pgbouncer", r"\bpool")
    load = Load("postgres", f"select balance from accounts where {Accounts.ANY_ACCOUNT}",
                rate=250, connections=60)
    SETTINGS = """
        [databases]
        postgres = host=127.0.0.1 port={backend} dbname=postgres user=postgres pool_size=3
        reports = host=127.0.0.1 port={backend} dbname=postgres user=postgres pool_size=3
        [pgbouncer]
        listen_addr = 127.0.0.1
        listen_port = {port}
        unix_socket_dir = {folder}
        auth_type = any
        pool_mode = transaction
    """

    @contextlib.contextmanager
    def installed(self):
        backend = free_port()
        with self.postgres(backend) as database:
            self.address = free_port()
            (self.folder / "settings").write_text(textwrap.dedent(self.SETTINGS).format(
                folder=self.folder, port=self.address, backend=backend))
            with servers.serving(self.folder, ["/usr/sbin/pgbouncer", "settings"],
                                 servers.listening(self.address),
                                 **servers.hand_to_nobody(self.folder)) as front:
                self.pids = [front, database]
                yield

    def job(self, eased):
        return running(sys.executable, PROGRAMS / "dashboard.py", self.folder, self.address,
                       "reports" if eased else "postgres")

    def is_cause(self, report, limit, seen):
        """The place is what counts: the holder may be pgbouncer itself, or the dashboard."""
        return any(self.is_culprit(report, place["vertex"]) for place in (limit, waiting_of(limit)))


class Backup(Job):
    """The switch writes the backup to memory, which stands for another disk."""

    name = "tail-backup"
    truth = "a backup floods the disk, and etcd's syncs of its log wait behind it"
    needs = ("etcd", "ab", "dd")
    culprits = ("etcd",)
    resource = "disk"
    shown = in_answer("fdatasync", r"\bdd\b")
    load = Load(request="PUT /v2/keys/a?value=1", rate=100, connections=50)

    @contextlib.contextmanager
    def installed(self):
        self.address = free_port()
        store = Etcd()
        store.folder = self.folder
        with (tempfile.TemporaryDirectory(dir="/dev/shm") as self.elsewhere,
              store.etcd(self.address) as pid):
            self.pids = [pid]
            yield

    def job(self, eased):
        return repeated("dd", "if=/dev/zero", f"of={self.elsewhere if eased else self.folder}/copy",
                        "bs=1M", "count=300", "conv=fsync,notrunc", "status=none")

    def is_cause(self, report, limit, seen):
        rival = limit["behind"] and report.name(limit["behind"]["vertex"])
        return super().is_cause(report, limit, seen) and rival == "dd"


CASES = [Dump(), RowLock(), Refresh(), Pool(), Backup()]
