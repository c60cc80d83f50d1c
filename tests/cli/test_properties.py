"""What must hold of every answer, tried on simulated programs. WHYWAIT_SEEDS=N tries more."""
import os
import random
import re

import pytest
from pytest import approx

from product import Report, whywait
from simulated import NAMES, simulate
from simulator import SLICE_US, Machine, Semaphore

SEEDS = range(int(os.environ.get("WHYWAIT_SEEDS", 30)))
LENGTH_MS, WARM_UP_MS = 500, 50
LISTED_SHARE = 0.01
# Two limits whose shares differ by less may change places in a part of the trace.
CLOSE_SHARES = 0.05


class Trace:
    """As a recording does, it begins when the program is already running."""

    def __init__(self, seed):
        self.seed = seed
        # An event on each bound gives every variant the same window.
        self.machine = simulate(seed, LENGTH_MS).end(WARM_UP_MS)
        self.text = self.text_of(self.machine.lines)
        self.report = analyse(self.text)

    @property
    def dice(self):
        """Fresh each time, so that no test depends on those before it."""
        return random.Random(f"variant {self.seed}")

    @staticmethod
    def text_of(lines, end_ms=LENGTH_MS):
        return "".join(line + "\n" for ms, line in sorted(lines, key=lambda line: line[0])
                       if WARM_UP_MS <= ms <= end_ms)

    def beside(self, other):
        return self.text_of(self.machine.lines + other.lines)


@pytest.fixture(scope="module", params=SEEDS)
def trace(request):
    return Trace(request.param)


def analyse(text, *options):
    return Report(text, *options, with_text=False)


def answers(report, spelling=str):
    """The verdict and the first limit of each finding."""
    return [(finding["verdict"], [(spelling(report.name(limit["vertex"])), limit["resource"],
                                   round(limit["share"], 6)) for limit in finding["limits"][:1]])
            for finding in report.findings]


def renamed(text, names):
    return re.sub("|".join(names), lambda found: names[found[0]], text)


def test_the_shares_of_the_path_sum_to_one(trace):
    """The folded profile has every item of the first flow, under the number of its phase."""
    folded = whywait("report", "-", "--format", "folded", input=trace.text).stdout.splitlines()
    for finding in trace.report.findings:
        if finding["flow"] != trace.report.first["flow"]:
            continue
        root = f"phase {finding['phase']};" if finding["phase"] else ""
        items_us = [int(line.rpartition(" ")[2]) for line in folded if line.startswith(root)]
        shares = sorted((us / sum(items_us) for us in items_us), reverse=True)
        assert sorted((limit["share"] for limit in finding["limits"]), reverse=True) == approx(
            [share for share in shares if share >= LISTED_SHARE], abs=1e-4)
        # Until a thread's first event, the trace does not say what it was doing.
        span_us = round(1e6 * (finding["to_s"] - finding["from_s"]))
        assert span_us - 2 * SLICE_US <= sum(items_us) <= span_us + len(items_us)
    for finding in analyse(trace.text, "--policy", "negligible_share=1e-12").findings:
        assert sum(limit["share"] for limit in finding["limits"]) == approx(1)


def test_a_gain_stays_within_its_bounds(trace):
    for finding in trace.report.findings:
        for limit in finding["limits"]:
            assert (limit["gain"] is None) == bool(limit["gain_withheld"])
            if limit["gain"] is not None:
                assert 1 <= limit["phase_gain"] <= 1 / (1 - limit["share"] / 2) + 1e-6
                assert finding["phase"] or limit["gain"] == approx(limit["phase_gain"])


def test_names_do_not_matter(trace):
    names = dict(zip(NAMES, trace.dice.sample(NAMES, len(NAMES))))
    assert answers(analyse(renamed(trace.text, names))) == answers(
        trace.report, lambda name: renamed(name, names))


def test_the_numbers_of_the_cpus_do_not_matter(trace):
    cpus = trace.dice.sample(range(16), 8)
    text = re.sub(r"(?<=\) \[)\d+|(?<=target_cpu=)\d+", lambda found: f"{cpus[int(found[0])]:03}",
                  trace.text)
    assert answers(analyse(text)) == answers(trace.report)


def test_the_time_of_day_does_not_matter(trace):
    shift_us = trace.dice.randrange(-50 * 10**6, 10**trace.dice.randint(6, 14))

    def shifted(found):
        return "{}.{:06}".format(*divmod(int(found[1] + found[2]) + shift_us, 10**6))
    assert answers(analyse(re.sub(r"(\d+)\.(\d{6})(?=: )", shifted, trace.text))) == answers(
        trace.report)


def test_an_idle_thread_does_not_matter(trace):
    """It belongs to the program, and stirs once, on a CPU of its own."""
    other = Machine(1, number=1)

    def stir():
        yield other.sleep_until(1000 * trace.dice.uniform(WARM_UP_MS, LENGTH_MS))
        yield 30
        yield other.take(Semaphore())
    other.pids[other.start("idler", stir())] = min(trace.machine.pids.values())
    assert answers(analyse(trace.beside(other.simulate(LENGTH_MS)))) == answers(trace.report)


def test_an_unrelated_program_does_not_matter(trace):
    """It has CPUs and a disk of its own, or it would be related."""
    other = simulate(trace.dice.randrange(10**6), LENGTH_MS, number=1)
    other.lines = [(ms, renamed(line, {name: name.upper() for name in NAMES}))
                   for ms, line in other.lines]
    text = trace.beside(other)
    ours = [word for name in NAMES if name in trace.text for word in ("--comm", name)]
    assert answers(analyse(text, *ours)) == answers(analyse(trace.text, *ours))


def test_a_steady_trace_keeps_its_answer_when_cut_short(trace):
    end_ms = trace.dice.uniform(0.6, 0.95) * LENGTH_MS
    whole, part = trace.report, analyse(trace.text_of(trace.machine.lines, end_ms))
    assert part.verdict == whole.verdict
    assert whole.share(*part.top) >= whole.share(*whole.top) - CLOSE_SHARES
