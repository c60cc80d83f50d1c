"""A worker that sleeps although it has work to do."""
import contextlib
import importlib.util
import sys
import time

from lab import servers
from lab.case import Unavailable
from lab.real_programs import PROGRAMS, SECONDS, Program
from lab.servers import output_of
from product import whywait


class RedisNapper(Program):
    name = "redis-napper"
    truth = "a worker sleeps for 10 ms after each job, although its queue in Redis is full"
    halves = False
    ways = ("attach",)
    culprits = ("python*",)
    resource = "timer"

    @contextlib.contextmanager
    def prepared(self, folder):
        if not importlib.util.find_spec("redis"):
            raise Unavailable("Python's redis is not installed")
        with super().prepared(folder), servers.redis(folder, "--appendonly", "no"):
            output_of(*servers.redis_client(folder, "redis-benchmark"), "-n", 200000, "-P", 100,
                      "rpush", "jobs", '{"user": 42, "text": "hello"}')
            yield

    def command(self, eased, seconds=1):
        return [sys.executable, PROGRAMS / "napper.py", self.folder / "socket", seconds,
                "idle" if eased else "always"]

    def record(self, way, output):
        log = self.folder / "worker.log"
        with servers.running(self.command(False, 10 * SECONDS), log) as worker:
            time.sleep(0.5)
            whywait("record", "-o", output, "-p", worker.pid, "-d", SECONDS)
            assert worker.poll() is None, log.read_text()


CASES = [RedisNapper()]
