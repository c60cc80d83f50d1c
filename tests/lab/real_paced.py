"""A client that keeps a fixed rate, and a server with room to spare."""
import sys

from lab import servers
from lab.case import Judgement
from lab.real_programs import PROGRAMS
from lab.real_servers import SECONDS, Served
from lab.servers import output_of


class Steady(Served):
    """The switch stops the server's syncs, and must gain nothing."""

    halves = False

    def __init__(self, manner, how):
        self.name, self.manner = f"steady-{manner}", manner
        self.truth = f"unsaturated; the client sleeps {how}"

    def server(self):
        return servers.redis(self.folder)

    def client(self, seconds):
        return [sys.executable, PROGRAMS / "steady.py", self.folder / "socket", seconds,
                self.manner]

    def throughput(self, eased):
        setting = [*servers.redis_client(self.folder), "config", "set", "appendfsync"]
        output_of(*setting, "no" if eased else "always")
        rate = float(output_of(*self.client(SECONDS)))
        output_of(*setting, "always")
        return rate

    def judge(self, report):
        return Judgement(report.verdict == "unsaturated")


CASES = [Steady("deadline", "until its next deadline"),
         Steady("remainder", "for what is left of its period")]
