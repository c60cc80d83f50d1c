"""What programs do again and again, and could do once; and queues that only sockets show."""
import os
import sys

import pytest

from lab.case import leading_fix
from product import ROOT, Report, whywait
from recorder import STRETCH


def report_on(habit, data, *arguments):
    whywait("record", "--backend", "bpf", "-o", data, "--", sys.executable,
            ROOT / "tests/programs/habits.py", habit, 1.5 * STRETCH, *arguments)
    # Its start may take any time, so the stretch is counted from the end.
    end = Report(data, with_text=False).recording["duration_s"]
    return Report(data, "--from", end - 1.25 * STRETCH, "--to", end - 0.25 * STRETCH)


@pytest.mark.parametrize("habit, cause, says", [
    ("round_trips", "net.round_trips", "small calls a second to store"),
    ("connections", "net.connect", "new connections a second to store"),
    pytest.param("handoffs", "sync.handoffs", "in tiny pieces", marks=pytest.mark.skipif(
        STRETCH > 1, reason="under emulation no piece of work is tiny"))])
def test_a_habit_is_named(habit, cause, says, data):
    report = report_on(habit, data)
    assert leading_fix(report)["cause"] == cause and says in report.first["summary"], report


def test_blocks_that_are_read_again_want_a_cache(here, data):
    with open(here / "table", "wb") as table:
        table.write(os.urandom(1 << 20))
        os.fsync(table.fileno())
    report = report_on("rereads", data, here / "table")
    fix = leading_fix(report)
    assert fix["cause"] == "disk.reread" and "table" in fix["text"], report


@pytest.mark.parametrize("habit, says", [("tied", "the one client that each is tied to"),
                                         ("pooler", "A pool of 3 in pooler is too small")])
def test_a_pause_in_the_clients_does_not_hide_a_queue(habit, says, data):
    report = report_on(habit, data)
    assert report.verdict == "limited" and says in report.first["summary"], report
    assert leading_fix(report)["kind"] == "more_workers", report
