"""Servers whose own work fills the CPUs."""
from lab import servers
from lab.case import Judgement, fixes_of
from lab.real_servers import Postgres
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


CASES = [PostgresScan(), ApacheFullCpus()]
