"""Causes and fixes, on the live kernel."""
import json
import re

import pytest

from lab import synthetic_causes
from lab.case import fixes_of, leading_fix
from lab.cgroups import cgroup
from lab.servers import loop_device
from product import WORKLOAD, Report, whywait
from recorder import LONG_STRETCH, STRETCH

CAUSES = {case.name: case for case in synthetic_causes.CASES}


def record_tiers(lack, output, *flags):
    """The facts of sockets are what is tested, whichever source the other tests use."""
    whywait("record", "--backend", "bpf", "-o", output, "--", WORKLOAD, *flags, "tiers",
            1.5 * STRETCH, lack)
    return Report(output)


@pytest.mark.parametrize("lack, kind, says", [
    ("workers", "more_workers", "worker-* has too few workers"),
    ("pool", "more_workers", "A pool of 2 in worker-* is too small"),
    ("lock", "narrow_lock", "take turns at a lock")])
def test_what_keeps_the_workers_from_the_backend(lack, kind, says, data):
    report = record_tiers(lack, data)
    fix = leading_fix(report)
    assert says in report.first["summary"] and "waiting for backend" in report.first["summary"]
    assert fix["kind"] == kind and fix["own_frame"]["function"] == "query_backend", report
    assert [report.name(vertex) for vertex in report.first["chain"]] == \
        ["client-*", "worker-*", "backend"], report


def test_two_callers_need_no_more_than_two_workers(data):
    report = record_tiers("callers", data)
    assert report.top[0] == "backend", report
    assert [report.name(fix["vertex"]) for fix in fixes_of(report, "more_workers")] == ["client-*"]
    assert Report(data, "--what-if-workers", "worker-*=4").first["what_if"]["gain"] == 1


@pytest.mark.parametrize("wall", ["the CPU quota of spinner", "the CPUs that spinner is pinned to"])
def test_what_a_process_may_use_is_a_wall_for_more_workers(wall, data):
    with cgroup("cpu", "shop") as group:
        group.limit_cpu(105, period_us=100000)
        prefix = group.prefix if "quota" in wall else ["taskset", "-c", 0]
        whywait("record", "-o", data, "--", *prefix, WORKLOAD, "spinner", STRETCH)
    assert wall in Report(data, "--what-if-workers", "spinner=4").first["what_if"]["text"]


def test_diff_counts_requests(here):
    few, many = (record_tiers("workers", here / name, *flags)
                 for name, flags in (("few", []), ("many", ["--eased"])))
    diff = json.loads(whywait("diff", "--format", "json", here / "few", here / "many").stdout)
    assert diff["throughput_by"] == "requests" and diff["throughput_estimate"] == pytest.approx(
        many.first["requests_per_s"] / few.first["requests_per_s"])
    assert whywait("diff", here / "few", here / "many").stdout.startswith("Throughput: about x")
    wall = Report(here / "few", "--what-if-workers", "worker-*=100").first["what_if"]
    assert wall["at_most"] <= 4.5, "eight callers can keep only eight workers busy"


@pytest.mark.parametrize("name", ["nagle", "backlog", "io-limit", "quota-filled", "pinned"])
def test_a_cause_is_named(name, here, data, monkeypatch):
    case = CAUSES[name]
    # The quota slows the program's start too.
    stretch = LONG_STRETCH if name == "quota-filled" else STRETCH
    monkeypatch.setattr(case, "seconds", case.seconds * stretch)
    if name == "quota-filled":
        monkeypatch.setenv("WHYWAIT_BACKEND", "bpf")
    with case.prepared(here):
        case.record("command", data)
    report = Report(data)
    assert case.judge(report).right, report


def test_no_cause_takes_more_than_all_the_time(data):
    CAUSES["faults"].record("command", data)
    report = Report(data)
    assert 50 <= int(re.search(r"takes (\d+)%", report.first["summary"])[1]) <= 100, report


def test_a_limit_that_is_not_reached_is_not_blamed(here, data):
    with cgroup("io", "shop") as group, loop_device(here) as device:
        group.limit_reads(device, 10000000)
        whywait("record", "-o", data, "--", *group.prefix, WORKLOAD, "lookups", STRETCH, device)
    report = Report(data)
    assert report.first["limits"] and "cgroup" not in report.text, report
