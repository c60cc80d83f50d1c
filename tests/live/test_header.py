"""Programs that use the installed whywait.h."""
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from product import BIN, ROOT, WORKLOAD, Report, whywait
from recorder import NOBODY, STRETCH, eventually, main_thread_has_exited, recorder, running

AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


def build(here, compiler="gcc", *flags):
    """The program includes common/whywait.h, which here is the installed one."""
    installed = BIN.parent / "include"
    (here / "common").symlink_to(installed if installed.exists() else ROOT / "common")
    subprocess.run([compiler, *flags, "-O2", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I.",
                    ROOT / "tests/programs/marked.c", "-o", "marked"], check=True)
    return here / "marked"


def counts(report):
    return {rate["name"]: rate["count"] for rate in report.json["progress"]}


def has_ring(pid):
    return "whywait-marks" in Path(f"/proc/{pid}/maps").read_text()


@pytest.mark.parametrize("compiler", [("gcc", "-std=gnu99"), ("g++", "-xc++", "-std=c++11")])
def test_every_mark_of_an_unprivileged_command_is_read(here, data, compiler):
    requests = 200 * STRETCH
    whywait("record", "--no-stacks", "--", *AS_NOBODY, build(here, *compiler), "serve", requests)
    report = Report(data)
    assert counts(report) == {"request": requests}, report
    assert not {"lost_marks", "unheard_marks"} & {*report.warnings}, report
    # On a slow machine, starting the program is a phase of its own.
    serving = max(report.findings, key=lambda finding: finding["to_s"] - finding["from_s"])
    assert serving["limits"][0]["scope"] == "outer", report
    causes = [row["cause"] for row in json.loads(
        whywait("latency", "--format", "json").stdout)["causes"]]
    assert "outer" in causes and "inner" not in causes


def test_a_program_whose_main_thread_has_exited(here, data):
    with running(build(here), "no-main", 100000) as program:
        def others():
            return set(os.listdir(f"/proc/{program.pid}/task")) - {str(program.pid)}
        eventually(lambda: main_thread_has_exited(program) and any(map(has_ring, others())))
        whywait("record", "-p", program.pid, "-d", 0.5)
    report = Report(data)
    assert counts(report)["request"] >= 0.5 * report.edges["marked", "timer"]["count"] > 0, report


def test_a_program_that_was_running_already(here, data):
    with running(*AS_NOBODY, build(here), "serve", 100000) as program:
        eventually(lambda: has_ring(program.pid))
        whywait("record", "-p", program.pid, "-d", 1)
    report = Report(data)
    sleeps = report.edges["marked", "timer"]["count"]
    assert 0.8 * sleeps <= counts(report)["request"] <= sleeps + 1, report


def test_a_child_has_marks_of_its_own(here, data):
    whywait("record", "--", build(here), "fork", 50)
    assert counts(Report(data)) == {"parent": 51, "child": 50}


def test_a_program_in_a_pid_namespace(here, data):
    whywait("record", "--", "unshare", "--pid", "--fork", build(here), "serve", 400)
    assert counts(Report(data)) == {"request": 400}


def test_two_recorders_both_get_the_marks(here):
    program = build(here)
    with recorder("-o", "first") as first:
        whywait("record", "-o", "second", "--", program, "serve", 100)
        first.finish()
    assert counts(Report(here / "first")) == counts(Report(here / "second")) == {"request": 100}


def test_marks_during_a_pause_are_left_out(here, data):
    program = build(here)
    with recorder() as recording:
        recording.send(signal.SIGUSR2, "whywait: paused")
        subprocess.run([program, "fork", "5"], check=True)
        recording.send(signal.SIGUSR1, "whywait: recording")
        subprocess.run([program, "serve", "30"], check=True)
        recording.finish()
    assert counts(Report(data)) == {"request": 30}


def test_a_ring_full_of_rubbish_costs_only_its_marks(here, data):
    whywait("record", "--", build(here), "scribble", 50)
    report = Report(data)
    assert report.recording["complete"] and "lost_marks" in report.warnings
    assert set(counts(report)) <= {"before"}


def test_a_marked_spin_lock_and_the_measured_gain(here):
    whywait("record", "-o", "before", "--", WORKLOAD, "spin-lock", 1)
    whywait("record", "-o", "after", "--", WORKLOAD, "--eased", "spin-lock", 1)
    report = Report(here / "before")
    assert report.verdict == "serialised" and report.top == ("updater-*", "timer", None), report
    found = json.loads(whywait("diff", "before", "after", "--format", "json").stdout)
    assert found["throughput_ratio"] > 1 and found["progress"][0]["name"] == "update"
