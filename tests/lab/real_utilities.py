"""Two command-line tools."""
import random
import shutil
import time

from lab.real_programs import Program


class Timed(Program):
    """Does a fixed amount of work, from a clean start."""

    def clean(self):
        raise NotImplementedError

    def throughput(self, eased):
        self.clean()
        start = time.monotonic()
        self.run(eased)
        return 1 / (time.monotonic() - start)

    def record(self, way, output):
        self.clean()
        super().record(way, output)


class Sqlite(Timed):
    name = "sqlite"
    truth = "the syncs of each commit"
    needs = ("sqlite3",)
    culprits = ("sqlite3",)
    resource = "disk"
    ROWS = 3000

    def build(self):
        for rows in 1, 2:
            commit = "begin;" + "insert into t values (1);" * rows + "commit;\n"
            (self.folder / f"{rows}.sql").write_text(
                "create table t (x);\n" + commit * (self.ROWS // rows))

    def clean(self):
        (self.folder / "db").unlink(missing_ok=True)

    def command(self, eased):
        return ["sqlite3", "db", f".read {2 if eased else 1}.sql"]


class Rsync(Timed):
    name = "rsync"
    truth = "the sleep behind --bwlimit"
    needs = ("rsync",)
    culprits = ("rsync",)
    resource = "timer"

    def build(self):
        (self.folder / "from").mkdir()
        (self.folder / "from/file").write_bytes(random.Random(1).randbytes(32 << 20))

    def clean(self):
        shutil.rmtree(self.folder / "to", ignore_errors=True)

    def command(self, eased):
        return ["rsync", "-a", f"--bwlimit={32 if eased else 16}m", "from/", "to"]


CASES = [Sqlite(), Rsync()]
