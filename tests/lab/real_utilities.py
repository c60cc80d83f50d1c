"""Command-line tools."""
import contextlib
import random
import re
import shutil
import time

from lab.case import Judgement, Unavailable
from lab.cgroups import cgroup
from lab.real_programs import Program
from lab.servers import output_of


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


class GitMemory(Timed):
    """The switch raises the limit, and then nothing is read from the disk."""

    name = "git-memory"
    truth = "a memory limit, under which each search reads the files from the disk again"
    halves = False
    needs = ("git",)

    @contextlib.contextmanager
    def prepared(self, folder):
        if output_of("stat", "--file-system", "--format=%T", folder).strip() == "tmpfs":
            raise Unavailable("the temporary folder is not on a disk")
        with cgroup("memory", folder.name) as self.cgroup, super().prepared(folder):
            yield

    def build(self):
        # A cached page counts against the cgroup that touched it first.
        output_of(*self.cgroup.prefix, "sh", "-c", "head -c 48M /dev/urandom | base64 | "
                  "split -b 24k -a 4 && echo a_needle >found && git init -q && "
                  "git add --intent-to-add . && sync -f .", cwd=self.folder)

    def clean(self):
        """A search changes nothing."""

    def command(self, eased, searches=4):
        return [*self.cgroup.prefix, "sh", "-ec", "git grep -F a_needle; " * searches]

    def settle(self, eased):
        self.cgroup.limit_memory("1G" if eased else "32M")
        output_of(*self.command(eased, searches=1), cwd=self.folder)

    def throughput(self, eased):
        self.settle(eased)
        return super().throughput(eased)

    def record(self, way, output):
        self.settle(False)
        super().record(way, output)

    def judge(self, report):
        causes = [limit["cause"] or "" for limit in report.first["limits"] if limit["share"] >= 0.1]
        # A note may quote the command, and so the cgroup's path.
        return Judgement(any(re.search(r"(?<!/)\bmemory\b", words)
                             for words in causes + report.first["notes"]))


CASES = [Sqlite(), Rsync(), GitMemory()]
