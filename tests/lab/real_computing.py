"""Servers whose own work fills the CPUs."""
import re

from lab import servers
from lab.case import Judgement, fixes_of
from lab.real_servers import MariaDb, Postgres
from lab.real_settings import Twins
from lab.real_web import apache
from lab.servers import output_of


class PostgresScan(Postgres):
    """The switch asks a copy of the table, which has the index."""

    name = "postgres-scan"
    truth = "postgres computes: for want of an index, each lookup scans 200,000 rows"
    halves = False
    ways = ("attach",)
    resource = "cpu"
    seconds = 1
    TABLES = """
        create table orders as select n id, n % 20000 customer, md5(n::text) note
            from generate_series(1, 200000) n;
        create table indexed_orders as table orders;
        create index on indexed_orders (customer);
    """
    SCRIPT = r"""
        \set customer random(0, 19999)
        SELECT * FROM {} WHERE customer = :customer;
    """

    def fill(self):
        output_of(*servers.postgres_client(self.folder, "psql"), f"--command={self.TABLES}",
                  "--command=vacuum analyze", "--command=checkpoint")

    def options(self, eased):
        return [self.script(self.SCRIPT.format("indexed_orders" if eased else "orders"))]

    def judge(self, report):
        limit = self.first_if_true(report)
        return Judgement(bool(limit) and "index" in (report.first["advice"] or ""), limit)


class PostgresJit(Postgres):
    """The switch turns JIT off."""

    name = "postgres-jit"
    truth = "postgres compiles a short query with LLVM each time, since its plan looks costly"
    halves = False
    ways = ("attach",)
    resource = "cpu"
    clients = 4
    seconds = 1
    TABLES = """
        create table orders as select n id, n % 2000 customer, n % 97 amount, n % 5 state
            from generate_series(1, 100000) n;
        create index on orders (customer);
        create table refunds as select generate_series(1, 200000) order_id;
    """
    # No amount is negative: the planner counts the scan of refunds, but it never runs.
    SCRIPT = r"""
        \set customer random(0, 1999)
        SELECT state, count(*), sum(amount), avg(amount), max(amount),
            sum(CASE WHEN amount < 0 THEN (SELECT count(*) FROM refunds WHERE order_id = id) END)
            FROM orders WHERE customer = :customer GROUP BY state ORDER BY state;
    """

    def fill(self):
        output_of(*servers.postgres_client(self.folder, "psql"), f"--command={self.TABLES}",
                  "--command=vacuum analyze", "--command=checkpoint")

    def options(self, eased):
        return [self.script(self.SCRIPT)]

    def client(self, seconds, eased=False):
        return ["env", f"PGOPTIONS=--jit={'off' if eased else 'on'}", *super().client(seconds)]

    def judge(self, report):
        limit = self.first_if_true(report)
        return Judgement(bool(limit) and "llvm" in (report.first["advice"] or "").lower(), limit)


class MariaDbTemporaryTables(MariaDb):
    """The switch allows them 64 MB of memory."""

    name = "mariadb-tmpdisk"
    truth = "each GROUP BY outgrows a tmp_table_size of 256 KB, and moves to a table on disk"
    ways = ("attach",)
    resource = "cpu"
    TABLE = """
        create database sbtest;
        use sbtest;
        create table visits (id int primary key, page varchar(60), seconds int) charset latin1;
        insert into visits select seq, md5(seq % 10000), seq % 50 from seq_1_to_20000;
    """
    SCRIPT = """
        function thread_init() database = sysbench.sql.driver():connect() end
        function event()
            database:query("select page, sum(seconds) from visits group by 1 order by 2 limit 10")
        end
    """
    # The underscore tells a function from the folder /tmp.
    TMP_FUNCTION = re.compile(r"_tmp|tmp_", re.IGNORECASE)
    # Under a wait of a few milliseconds, the name would not be taken for the cause.
    STACK_OF_WAIT = re.compile(r" {9,}(at|woken from) ")

    def server(self):
        return servers.mariadb(self.folder, "--max-heap-table-size=64M", f"--tmpdir={self.folder}")

    def fill(self):
        self.execute(self.TABLE)
        (self.folder / "pages.lua").write_text(self.SCRIPT)

    def sysbench(self, *words):
        return ["sysbench", "--db-driver=mysql", f"--mysql-socket={self.folder}/socket",
                "--mysql-user=root", self.folder / "pages.lua", *words]

    def allow(self, size):
        self.execute(f"set global tmp_table_size = {size}")

    def throughput(self, eased):
        self.allow(64 << 20 if eased else 256 << 10)
        return self.rate(self.client(self.seconds))

    def record(self, way, output):
        self.allow(256 << 10)
        super().record(way, output)

    def judge(self, report):
        limit = self.first_if_true(report)
        screen = [line for line in report.text.splitlines()[:24]
                  if not self.STACK_OF_WAIT.match(line)]
        return Judgement(bool(limit) and any(map(self.TMP_FUNCTION.search, screen)), limit)


class ApacheFullCpus(Twins):
    """The twin has eight times the threads, and must gain nothing."""

    name = "apache-full-cpus"
    truth = "no more workers: Apache's threads are all taken, but their compression fills the CPUs"
    needs = ("/usr/sbin/apache2",)
    culprits = ("apache2",)
    resource = "cpu"
    clients = 16 * servers.CPUS
    SETTINGS = """
        LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
        LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
        LoadModule filter_module /usr/lib/apache2/modules/mod_filter.so
        LoadModule deflate_module /usr/lib/apache2/modules/mod_deflate.so
        ServerName localhost
        Listen 127.0.0.1:{port}
        PidFile pid
        ErrorLog errors
        DocumentRoot .
        StartServers 1
        ServerLimit 1
        ThreadLimit {threads}
        ThreadsPerChild {threads}
        MaxRequestWorkers {threads}
        KeepAlive Off
        SetOutputFilter DEFLATE
    """

    def twin(self, folder, port, eased):
        threads = (16 if eased else 2) * servers.CPUS
        (folder / "settings").write_text(self.SETTINGS.format(port=port, threads=threads))
        (folder / "page").write_text(output_of("seq", 15000))
        return apache(folder, self.ab(path="/page", port=port))

    def client(self, seconds, eased=False):
        return self.wrk(seconds, "--header", "Accept-Encoding: gzip", path="/page",
                        port=self.ports[eased])

    def judge(self, report):
        right, limit = super().judge(report)
        return Judgement(right and not fixes_of(report, "more_workers"), limit)


CASES = [PostgresScan(), PostgresJit(), MariaDbTemporaryTables(), ApacheFullCpus()]
