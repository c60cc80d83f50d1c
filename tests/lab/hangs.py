"""Programs that hang, each recorded alone: from its start, and once it is stuck."""
import subprocess
import time

from hung import HANGS
from lab.case import Case, Judgement, Unavailable, record_command
from product import whywait


class Hung(Case):
    halves = False

    def __init__(self, hang):
        self.hang, self.name, self.truth = hang, f"hang-{hang.name}", hang.truth
        # From its start, a program that goes idle is one whose load has ended.
        self.ways = ("command", "attach") if hang.words else ("attach",)

    def record(self, way, output):
        """The program is gone when it is scored, so the recording takes a copy."""
        try:
            command = self.hang.command(self.folder)
        except (FileNotFoundError, subprocess.CalledProcessError) as error:
            raise Unavailable(f"cannot build it: {error}") from error
        seconds = self.hang.seconds
        if way == "command":
            record_command(output, "timeout", "-s", "KILL", seconds, *command,
                           flags=["--bundle"], status=None)
            return
        with self.hang.running(self.folder) as process:
            time.sleep(1)
            whywait("record", "--bundle", "-o", output, "-p", process.pid, "-d", seconds)

    def judge(self, report):
        return Judgement(self.hang.is_told_by(report))


CASES = [Hung(hang) for hang in HANGS]
