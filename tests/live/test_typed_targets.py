"""The recorder and top, with targets and times as people type them."""
import os
import shutil
import subprocess

from product import Report, whywait
from recorder import workload


def pids_in_scope(report):
    return {thread["pid"] for thread in report.json["threads"] if thread["in_scope"]}


def test_record_takes_pids_unquoted_and_a_time_with_its_unit(data):
    with workload("mutex") as first, workload("pipeline") as second:
        whywait("record", "-p", first.pid, second.pid, "-d", "300ms", "--no-stacks")
    report = Report(data)
    assert {first.pid, second.pid} <= pids_in_scope(report)
    assert 0.3 <= report.recording["duration_s"] < 100


def test_a_command_may_still_be_named_by_a_number(here):
    (here / "2048").symlink_to(shutil.which("touch"))
    with workload("mutex") as target:
        whywait("record", "--no-stacks", "-p", target.pid, "2048", "ran",
                env={**os.environ, "PATH": str(here)})
    assert (here / "ran").exists()


def test_top_takes_pids_unquoted():
    with workload("spinner") as first, workload("mutex") as second:
        text = whywait("top", "-p", first.pid, second.pid, "--interval", "500ms",
                       "--iterations", 1).stdout
    assert "worker" in text


def test_record_finds_a_program_by_a_name_longer_than_the_kernel_keeps(here, data):
    program = here / "a-rather-long-program-name"
    program.symlink_to(shutil.which("sleep"))
    with subprocess.Popen([program, "600"]) as target:
        try:
            whywait("record", "--comm", program.name, "-d", 0.2, "--no-stacks")
        finally:
            target.kill()
    assert target.pid in pids_in_scope(Report(data))


def test_a_pid_that_has_gone_stops_the_recording_only_if_it_is_the_last(data):
    with subprocess.Popen(["true"]) as gone:
        pass
    done = whywait("record", "-o", data, "-d", "100ms", "-p", gone.pid, os.getpid())
    assert f"no process has pid {gone.pid}; recording the rest" in done.stderr
    assert f"no process has pid {gone.pid}" in whywait("record", "-p", gone.pid, status=1).stderr
