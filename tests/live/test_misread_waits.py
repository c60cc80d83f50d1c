"""Waits that are easy to misread, on the running kernel."""
import json
import sys
from pathlib import Path

import pytest

from lab import synthetic_waits
from lab.real_programs import PROGRAMS
from product import Report, whywait
from recorder import STRETCH, eventually, running

CASES = {case.name: case for case in synthetic_waits.CASES}


@pytest.mark.parametrize("name", ["long-queue", "exit-path", "jitter", "ping-pong", "place-afar",
                                  "place-recursive"])
def test_a_case_of_the_lab_gets_its_answer(name, data):
    case = CASES[name]
    case.record(case.ways[0], data)
    report = Report(data)
    assert case.judge(report).right, report


@pytest.mark.parametrize("way", synthetic_waits.BOTH_WAYS)
def test_latency_sets_an_idle_pool_aside(way, data):
    CASES["idle-pool"].record(way, data)
    rows = json.loads(whywait("latency", data, "--format", "json").stdout)["causes"]
    # A thread that was not sampled is idle too, in a row of its own.
    idle = sum(row["total_s"] for row in rows if row["idle"])
    assert idle > 0.8 * sum(row["total_s"] for row in rows), rows
    assert sum(row["count"] for row in rows if row["idle"] and row["max_is_open"]) >= 200, rows
    held_up = {row["cause"]: row["total_s"] for row in rows if not row["idle"]}
    assert held_up["user-space lock"] > held_up.get("unknown", 0), rows


@pytest.mark.parametrize("hold_ms", [80, 60000], ids=["handed over", "held throughout"])
def test_processes_that_queue_for_a_file_lock_are_serialised(hold_ms, data):
    with running(sys.executable, PROGRAMS / "turns.py", hold_ms * STRETCH) as parent:
        children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
        eventually(lambda: len(children.read_text().split()) == 4)
        whywait("record", "-p", parent.pid, "-d", STRETCH)
    report = Report(data)
    assert report.verdict == "serialised" and report.first["queue"]["cause"] == "lock.file", report
    assert report.top[0].startswith("python") and report.top[1] == "cpu", report
