"""What reading its runtime adds to the cost of recording a busy server.

Two recorders are paused, one of them with --no-runtimes. They take short turns, so that the drift
of the machine's speed touches both alike.
"""
import signal
import statistics
import time
from pathlib import Path

from bench.measure import interleave, interval
from bench.slowdown import WINDOW_S, rate
from market import PROGRAM_OF, busy_market
from recorder import recorder
from runtimes import installed

NAMES = {"go": "Go", "java": "Java", "python": "Python", "node": "Node.js"}


def cpu_seconds(pid):
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def one_turn(started):
    """Returns the server's rate, and the recorder's share of a CPU."""
    started.send(signal.SIGUSR1, "whywait: recording")
    time.sleep(WINDOW_S / 2)
    before, start = cpu_seconds(started.process.pid), time.monotonic()
    turn = rate(WINDOW_S), (cpu_seconds(started.process.pid) - before) / (time.monotonic() - start)
    started.send(signal.SIGUSR2, "whywait: paused")
    return turn


def cost_in(words, pid, rounds):
    common = "--paused", "--max-size=8G", "-p", pid, "-o"
    with (recorder(*common, "with", ready="whywait: paused") as reading,
          recorder("--no-runtimes", *common, "without", ready="whywait: paused") as plain):
        turns = interleave({"with": lambda: one_turn(reading), "without": lambda: one_turn(plain)},
                           12 * rounds)
        for started in reading, plain:
            started.finish()
    pairs = list(zip(turns["with"], turns["without"]))
    usual = statistics.mean(theirs[0] for _, theirs in pairs)
    return (f"Slowdown that reading {words} adds",
            interval([(theirs[0] - ours[0]) / usual for ours, theirs in pairs]),
            f"its CPU time: {interval([ours[1] - theirs[1] for ours, theirs in pairs])} of a core",
            "")


def costs(rounds):
    for language, words in NAMES.items():
        folder = Path.cwd() / language
        folder.mkdir()
        runtime = installed(PROGRAM_OF[language])["system"]
        with busy_market(language, runtime, folder, "healthy", connections=32) as pid:
            time.sleep(5)
            yield cost_in(words, pid, rounds)
