"""Programs under a cap that someone set: on a rate, on CPU time, or on a cache."""
import contextlib
import os
from pathlib import Path

from lab import servers
from lab.case import Judgement, Unavailable
from lab.cgroups import cgroup
from lab.real_batches import CauseOfFix
from lab.real_servers import MariaDb
from lab.real_settings import Twins
from lab.real_utilities import Timed
from lab.real_web import nginx
from lab.servers import nginx_settings, output_of


def disk_under(folder):
    """MAJOR:MINOR of the whole disk."""
    number = os.stat(folder).st_dev
    device = Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}").resolve()
    if not device.exists():
        raise Unavailable("the temporary folder is not on a disk")
    whole = device.parent if (device / "partition").exists() else device
    return (whole / "dev").read_text().strip()


class NginxRateLimit(Twins):
    name = "nginx-rate-limit"
    truth = "limit_req delays the requests to 200 a second"
    needs = ("/usr/sbin/nginx",)
    culprits = ("nginx",)
    resource = "timer"
    clients = 16
    SITE = """
        limit_req_zone $binary_remote_addr zone=callers:1m rate={rate}r/s;
        server {{ listen 127.0.0.1:{port}; root .; limit_req zone=callers burst=100 delay=4; }}
    """

    def twin(self, folder, port, eased):
        nginx_settings(folder, self.SITE.format(port=port, rate=2000 if eased else 200))
        (folder / "index.html").write_text("ok")
        return nginx(folder, self.ab(port=port))

    def judge(self, report):
        right, limit = super().judge(report)
        words = f"{report.first['summary']} {report.first['advice']}"
        return Judgement(right and report.verdict == "limited" and "rate limit" in words, limit)


class TarIoLimit(CauseOfFix, Timed):
    name = "tar-io-limit"
    truth = "a cgroup lets a backup read 10 MB a second"
    needs = ("tar", "gzip")
    cause = "cgroup.io"

    @contextlib.contextmanager
    def prepared(self, folder):
        self.disk = disk_under(folder)
        with cgroup("io", folder.name) as self.cgroup, super().prepared(folder):
            yield

    def build(self):
        output_of("sh", "-ec", "mkdir logs; seq -f 'INFO GET /api/items/%.0f 200 OK' 600000 | "
                  "split -b 1m - logs/; sync logs/*", cwd=self.folder)

    def clean(self):
        for log in (self.folder / "logs").iterdir():
            with log.open() as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def command(self, eased):
        return [*self.cgroup.prefix, "sh", "-c", "tar c logs | gzip -1 >backup.tgz"]

    def allow(self, megabytes):
        file, key = (("blkio.throttle.read_bps_device", "") if self.cgroup.version_1
                     else ("io.max", "rbps="))
        (self.cgroup.path / file).write_text(f"{self.disk} {key}{megabytes << 20}")

    def throughput(self, eased):
        self.allow(1000 if eased else 10)
        return super().throughput(eased)

    def record(self, way, output):
        self.allow(10)
        super().record(way, output)


class MariaDbQuota(CauseOfFix, MariaDb):
    name = "mariadb-quota"
    truth = "a cgroup allows MariaDB half of a CPU"
    ways = ("attach",)
    cause = "cgroup.cpu"
    resource = "throttled"

    @contextlib.contextmanager
    def server(self):
        with cgroup("cpu", self.folder.name) as self.cgroup, super().server() as pid:
            (self.cgroup.path / "cgroup.procs").write_text(str(pid))
            yield pid

    def sysbench(self, *words):
        return ["sysbench", "--db-driver=mysql", f"--mysql-socket={self.folder}/socket",
                "--mysql-user=root", f"--table-size={self.rows}", "oltp_read_only", *words]

    def allow(self, percent):
        self.cgroup.limit_cpu(percent, period_us=100000)

    def throughput(self, eased):
        self.allow(100 * servers.CPUS if eased else 50)
        return self.rate(self.client(1))

    def record(self, way, output):
        self.allow(50)
        super().record(way, output)


class MariaDbCache(CauseOfFix, MariaDb):
    """The switch sends the load to a second server, whose buffer pool holds the table."""

    name = "mariadb-cache"
    truth = "a buffer pool of 8 MB for a table of 35 MB, so most selects read from the disk again"
    ways = ("attach",)
    cause = "disk.reread"
    rows = 150000

    def __init__(self, pool="8M"):
        self.pool = pool

    @contextlib.contextmanager
    def prepared(self, folder):
        disk_under(folder)
        (folder / "eased").mkdir()
        self.twin = MariaDbCache("256M")
        with super().prepared(folder), MariaDb.prepared(self.twin, folder / "eased"):
            yield

    def server(self):
        return servers.mariadb(self.folder, "--innodb-flush-method=O_DIRECT",
                               f"--innodb-buffer-pool-size={self.pool}")

    def sysbench(self, *words):
        return ["sysbench", "--db-driver=mysql", f"--mysql-socket={self.folder}/socket",
                "--mysql-user=root", f"--table-size={self.rows}", "--rand-type=uniform",
                "--create-secondary=off", "oltp_point_select", *words]

    def throughput(self, eased):
        return self.rate((self.twin if eased else self).client(1))


CASES = [NginxRateLimit(), TarIoLimit(), MariaDbQuota(), MariaDbCache()]
