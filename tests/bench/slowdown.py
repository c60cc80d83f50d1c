"""What recording costs a server under steady load, and how much of its waiting has a stack.

A shared machine's speed drifts by more than that cost within seconds. So each recorded window is
compared with the windows just before and after it, many times over.
"""
import json
import signal
import statistics
import time
from pathlib import Path

from bench.loads import LOADS, packets
from bench.measure import interval
from bench.recording import RECORDERS, clear_away, own_stack_share
from lab import servers
from lab.servers import output_of
from product import WHYWAIT
from recorder import eventually

WINDOW_S = 0.25
FIRST_FILES = {"whywait": "whywait.data/meta", "tracefs": "whywait.data/meta", "perf": "perf.data"}
# Of each so many turns, the others get one each: it is the first whose interval matters.
TURNS = 6


def rate(seconds):
    start, first = time.monotonic(), packets()
    time.sleep(seconds)
    return (packets() - first) / (time.monotonic() - start)


def one_slowdown(name):
    before = rate(WINDOW_S)
    with servers.running(RECORDERS[name][:-1], "recorder.log", signal.SIGINT):
        eventually(Path(FIRST_FILES[name]).exists)
        time.sleep(WINDOW_S)
        during = rate(2 * WINDOW_S)
    clear_away()
    return 1 - 2 * during / (before + rate(WINDOW_S))


def slowdown(words, rounds):
    found = {name: [] for name in FIRST_FILES}
    for _ in range(2 * rounds):
        for name in ["whywait"] * TURNS + ["tracefs", "perf"]:
            found[name].append(one_slowdown(name))
    ours, theirs = statistics.mean(found["whywait"]), statistics.mean(found["perf"])
    return (f"Slowdown of {words}", interval(found["whywait"]),
            f"tracefs: {interval(found['tracefs'])}; `perf sched record`: "
            f"{interval(found['perf'])}",
            f"{ours / theirs:.2f}" if min(ours, theirs) > 0 else "within the noise")


def own_stacks(words, pid):
    shares = []
    for name in "whywait", "tracefs":
        output_of(*RECORDERS[name][:-1], "-p", pid, "-d", 3)
        shares.append(own_stack_share(json.loads(output_of(WHYWAIT, "report", "--format=json"))))
    return (f"Waiting time with its own stack, {words}", f"{shares[0]:.1%}",
            f"tracefs: {shares[1]:.1%}", "")


def each_load(measure):
    for words, load in LOADS.items():
        folder = Path.cwd() / load.__name__
        folder.mkdir()
        with load(folder) as pid:
            time.sleep(1)
            yield measure(words, pid)


def slowdowns(rounds):
    return each_load(lambda words, _: slowdown(words, rounds))


def stacks(_rounds):
    return each_load(own_stacks)
