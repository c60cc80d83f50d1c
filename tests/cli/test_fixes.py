"""The changes that a finding offers, and their gains, against programs that are run again."""
import json

import pytest
from pytest import approx

from lab.case import fixes_of, leading_fix
from product import FIXTURES, Report, whywait
from simulated import housekeeping, start_pool
from simulator import Machine, Semaphore
from story import Story, pipeline

MS = 400


def shop(workers=2, clients=8, cpus=4, compute_us=300, sleep_us=4000, write_us=0, locked=False):
    """Clients wait for a pool of workers. Returns the trace, and the number of jobs done."""
    machine, requests, lock, answers, done = Machine(cpus), Semaphore(), Semaphore(1), [], []

    def worker():
        while True:
            yield machine.take(requests)
            answer = answers.pop(0)
            yield compute_us
            if locked:
                yield machine.take(lock)
            if sleep_us:
                yield machine.sleep_until(machine.now + sleep_us)
            if write_us:
                yield machine.write(write_us)
            if locked:
                yield machine.give(lock)
            done.append(answer)
            yield machine.give(answer)

    def client():
        answer = Semaphore()
        while True:
            yield 30
            answers.append(answer)
            yield machine.give(requests)
            yield machine.take(answer)
    start_pool(machine, "worker", workers, worker)
    start_pool(machine, "client", clients, client)
    machine.start("cron", housekeeping(machine))
    return machine.simulate(MS), len(done)


def measured_gain(before, **changes):
    return shop(**before | changes)[1] / shop(**before)[1]


def test_twice_the_workers_is_the_first_fix():
    report = Report(shop()[0])
    fix = report.first["fixes"][0]
    assert (fix["kind"], report.name(fix["vertex"]), fix["workers"]) == \
        ("more_workers", "worker", 4), report
    assert fix["gain"] == approx(measured_gain({}, workers=4), rel=0.05)
    assert report.first["summary"].startswith("worker has too few workers")
    assert "Run 4 worker workers in place of 2" in report.text


def test_the_cpus_are_the_next_wall():
    before = {"cpus": 1, "compute_us": 1000, "clients": 32}
    asked = Report(shop(**before)[0], "--what-if-workers", "worker=16").first["what_if"]
    assert asked["wall"]["kind"] == "cpus" and "the CPUs fill at about 5" in asked["text"]
    assert asked["gain"] == approx(measured_gain(before, workers=16), rel=0.1)


def test_fewer_workers_lose():
    asked = Report(shop()[0], "--what-if-workers", "worker=1").first["what_if"]
    assert asked["gain"] == approx(measured_gain({}, workers=1), rel=0.05)


@pytest.mark.parametrize("before", [
    {"cpus": 2, "compute_us": 2000, "sleep_us": 0}, {"sleep_us": 0, "write_us": 2000},
    {"locked": True}, {"clients": 2}], ids=["full CPUs", "busy disk", "hot lock", "few callers"])
def test_more_workers_are_not_offered_where_they_gain_nothing(before):
    assert measured_gain(before, workers=4) < 1.1
    report = Report(shop(**before)[0], "--what-if-workers", "worker=4")
    assert not fixes_of(report, "more_workers"), report
    assert report.first["what_if"]["gain"] < 1.2, report


def test_a_disk_that_one_worker_keeps_busy_stays_the_headline():
    report = Report(shop(workers=1, compute_us=50, sleep_us=0, write_us=2000)[0])
    assert "is saturated" in report.first["summary"], report
    assert all("if it can serve several" in fix["text"] for fix in fixes_of(report, "more_workers"))


def test_a_lock_that_is_held_across_a_wait():
    before = {"workers": 6, "locked": True, "sleep_us": 3000, "compute_us": 150}
    report = Report(shop(**before)[0], "--what-if-unlocked", "worker")
    assert leading_fix(report)["kind"] == "narrow_lock", report
    assert report.first["what_if"]["gain"] == approx(measured_gain(before, locked=False), rel=0.1)
    assert "You asked: Do not hold the lock across that wait" in report.text


def test_a_group_without_a_lock_gains_nothing_from_losing_it():
    report = Report(pipeline(), "--what-if-unlocked", "slow")
    assert report.first["what_if"]["gain"] == 1 and "does not queue" in report.first["outlook"]


@pytest.mark.parametrize("case", sorted(path.name for path in (FIXTURES / "lab").iterdir()))
def test_fixes_are_ranked_by_gain(case):
    for finding in Report(FIXTURES / "lab" / case, with_text=False).findings:
        gains = [fix["gain"] or 0 for fix in finding["fixes"]]
        assert gains == sorted(gains, reverse=True)
        assert finding["verdict"] not in ("unsaturated", "stopped", "undecided") or not gains


@pytest.mark.parametrize("options, status, says", [
    (["--what-if-workers", "slow"], 2, "is not GROUP=N"),
    (["--what-if-workers", "slow=0"], 2, "is not GROUP=N"),
    (["--what-if-workers", "slow=1.5"], 2, "is not GROUP=N"),
    (["--what-if-workers", "slow=2", "--what-if-unlocked", "slow"], 2, "only once"),
    (["--what-if-workers", "slow=2", "--what-if", "slow=0.5"], 2, "one at a time"),
    (["--what-if-unlocked", "nobody"], 1, "no group is named 'nobody'")])
def test_a_bad_question(options, status, says):
    assert says in whywait("report", "-", *options, input=str(pipeline()), status=status).stderr


def test_diff_leads_with_hand_offs_where_nothing_better_is_known(tmp_path):
    for name, workers in ("few", 2), ("many", 4):
        (tmp_path / name).write_text(str(shop(workers)[0]))
    inputs = tmp_path / "few", tmp_path / "many"
    diff = json.loads(whywait("diff", "--format", "json", *inputs).stdout)
    assert diff["throughput_by"] == "handoffs" and diff["throughput_ratio"] is None
    assert diff["throughput_estimate"] == approx(measured_gain({}, workers=4), rel=0.05)
    assert whywait("diff", *inputs).stdout.startswith("Throughput: about x")


def test_a_lock_is_held_across_what_goes_on_while_it_is_waited_for():
    """The workers' own sleeps are longest, but outside the lock, which they pass on in a moment."""
    workers = [f"worker#{number}" for number in range(10)]
    story = Story(*workers, "saver", pid=100)
    for start in range(0, 3000, 100):
        story.sleep(start + 0.1, start + 51.8, "saver")
        story.request(start + 52, start + 99, "saver")
        for turn, (name, before) in enumerate(zip(workers, ["saver", *workers])):
            story.sleep(start + 0.1, start + 52, name)
            story.wait(start + 52.1, start + 99.1 + turn / 20, name, before)
    report = Report(story.end(3000))
    assert report.top[:2] == ("worker", "timer")
    assert leading_fix(report)["kind"] == "narrow_lock"
    assert "saver, waiting for disk" in report.first["summary"]
