"""What recording costs a server under steady load.

A shared machine's speed drifts by more than that within seconds. So each recorded window is
compared with the windows just before and after it, many times over.
"""
import signal
import statistics
import time
from functools import partial
from pathlib import Path

from bench.measure import interleave, interval
from bench.recording import RECORDERS, clear_away
from lab import servers
from lab.real_servers import number_in
from lab.servers import output_of
from recorder import eventually

WINDOW_S = 0.3
FIRST_FILES = {"whywait": Path("whywait.data/meta"), "perf": Path("perf.data")}


def rate(count, seconds):
    start, first = time.monotonic(), count()
    time.sleep(seconds)
    return (count() - first) / (time.monotonic() - start)


def one_slowdown(name, count):
    before = rate(count, WINDOW_S)
    with servers.running(RECORDERS[name][:-1], "recorder.log", signal.SIGINT):
        eventually(FIRST_FILES[name].exists)
        time.sleep(WINDOW_S)
        during = rate(count, 2 * WINDOW_S)
    clear_away()
    return 1 - 2 * during / (before + rate(count, WINDOW_S))


def slowdown(words, client, count, rounds):
    with servers.running(client, "client.log"):
        time.sleep(1)
        found = interleave({name: partial(one_slowdown, name, count) for name in FIRST_FILES},
                           4 * rounds)
    ours, theirs = (statistics.mean(found[name]) for name in FIRST_FILES)
    ratio = f"{ours / theirs:.2f}" if min(ours, theirs) > 0 else "within the noise"
    return (f"Slowdown of {words}", interval(found["whywait"]),
            f"`perf sched record`: {interval(found['perf'])}", ratio)


def of_redis(folder, rounds):
    def commands():
        said = output_of(*servers.redis_client(folder), "info", "stats")
        return number_in(said, r"total_commands_processed:(\d+)")
    with servers.redis(folder):
        output_of(*servers.redis_client(folder), "config", "set", "appendonly", "no")
        client = [*servers.redis_client(folder, "redis-benchmark"), "-c", 4, "-t", "set", "-q",
                  "-l", "-n", 10 ** 7]
        return slowdown("`redis-benchmark -c 4 -t set`", client, commands, rounds)


class Lines:
    """Counts the lines that pgbench has logged: one for each transaction."""

    def __init__(self, folder):
        self.folder, self.offset, self.count = folder, 0, 0

    def __call__(self):
        with next(self.folder.glob("pgbench_log.*")).open("rb") as log:
            log.seek(self.offset)
            self.count += log.read().count(b"\n")
            self.offset = log.tell()
        return self.count


def of_postgres(folder, rounds):
    with servers.postgres(folder):
        pgbench = servers.postgres_client(folder, "pgbench")
        output_of(*pgbench, "--initialize", "--scale=2", "postgres")
        client = [*pgbench, "--select-only", "--client=8", "--time=36000", "--no-vacuum", "--log",
                  "postgres"]
        return slowdown("`pgbench -S -c 8`", client, Lines(folder), rounds)


def slowdowns(rounds):
    yield of_redis(Path.cwd(), rounds)
    yield of_postgres(Path.cwd(), rounds)
