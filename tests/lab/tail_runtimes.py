"""Servers that are stalled by how their runtime collects, locks, logs or replaces its workers."""
import contextlib
import os
import shutil
import sys

from lab import servers
from lab.real_programs import PROGRAMS
from lab.tail import in_answer, waiting_of
from lab.tail_load import Load
from lab.tail_programs import Listener


class Collector(Listener):
    """The switch has a large heap, and a collector that runs beside the program."""

    name = "tail-collector"
    truth = "Java's old generation is full, so each collection is a full one, and stops the world"
    needs = ("java", "javac", "ab")
    culprits = ("VM Thread",)
    resource = "cpu"
    shown = in_answer(r"garbage\s+collector")
    load = Load(rate=250, connections=64)
    TIGHT = ("-XX:+UseSerialGC", "-Xms180m", "-Xmx180m", "-Xmn90m")
    ROOMY = ("-XX:+UseZGC", "-Xms2g", "-Xmx2g", "-XX:+AlwaysPreTouch")

    def build(self):
        servers.output_of("javac", "-d", self.folder, PROGRAMS / "Customers.java")

    def command(self, eased):
        # The second compiler would still be at work during the run.
        return ["java", "-XX:TieredStopAtLevel=1", *(self.ROOMY if eased else self.TIGHT),
                "Customers", self.address]

    @contextlib.contextmanager
    def server(self, eased):
        with super().server(eased) as pids:
            servers.output_of("ab", "-q", "-l", "-k", "-n", 500,
                              f"http://127.0.0.1:{self.address}/")
            yield pids

    def is_cause(self, report, limit, seen):
        return super().is_cause(report, limit, seen) and limit["cause"] == "runtime.gc"


class Recycle(Listener):
    """The switch keeps the worker."""

    name = "tail-recycle"
    truth = "gunicorn replaces its one worker after 200 requests, and the new one loads the code"
    needs = ("gunicorn",)
    culprits = ("gunicorn*",)
    shown = in_answer(r"restart|replace|recycl|new\s+(?:worker|process|one)")
    load = Load(rate=200, connections=20, fresh=True)

    def build(self):
        shutil.copy(PROGRAMS / "routes.py", self.folder)

    def command(self, eased):
        return ["gunicorn", f"--max-requests={0 if eased else 200}",
                f"--bind=127.0.0.1:{self.address}", "routes"]

    def is_cause(self, report, limit, seen):
        return self.is_culprit(report, limit["vertex"]) and limit["cause"] == "process.restart"


class Interpreter(Listener):
    """The switch runs the job in a process of its own."""

    name = "tail-interpreter"
    truth = "a background thread in Puma computes, and holds Ruby's interpreter lock"
    needs = ("puma",)
    culprits = ("rankings",)
    resource = "cpu"
    shown = in_answer("rankings", "CPU")
    load = Load(rate=150, casual=True)

    def command(self, eased):
        return ["env", f"JOB={'process' if eased else 'thread'}", "puma",
                "--environment=production", "--threads=8:8",
                f"--bind=tcp://127.0.0.1:{self.address}", PROGRAMS / "rankings.ru"]


class LogPipe(Listener):
    """The log holds each path, so a long one soon fills the pipe. The switch keeps reading."""

    name = "tail-logpipe"
    truth = "Node.js blocks on its log's pipe, whose reader stops to upload each batch"
    needs = ("node",)
    culprits = ("python*", "uploader*")
    resource = "timer"
    shown = in_answer("python|uploader", "(?i:write|pipe)")
    load = Load(request="/" + "x" * 1500, rate=300, connections=80)

    def build(self):
        os.mkfifo(self.folder / "pipe")

    def command(self, eased):
        return ["node", PROGRAMS / "logging.js", self.address, "pipe"]

    @contextlib.contextmanager
    def server(self, eased):
        reader = ["cat"] if eased else [sys.executable, PROGRAMS / "uploader.py"]
        with (servers.running([*reader, self.folder / "pipe"], os.devnull),
              super().server(eased) as pids):
            yield pids

    def is_cause(self, report, limit, seen):
        return super().is_cause(report, limit, seen) and waiting_of(limit)["cause"] == "pipe.write"


CASES = [Collector(), Recycle(), Interpreter(), LogPipe()]
