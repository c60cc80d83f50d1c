"""Targets, signals, and what the recorder leaves behind."""
import os
import pty
import signal
import subprocess
import time

import pytest

import answers
from product import WHYWAIT, WORKLOAD, Report, whywait
from recorder import (BACKEND, INSTANCES, NOBODY, await_unloading, cgroup, eventually, instances_of,
                      is_loaded, programs_of, recorder, running, workload)


def test_attaching_sees_threads_that_never_wake(data):
    with workload("pipeline") as target:
        whywait("record", "-p", target.pid, "-d", 1)
    report = Report(data)
    answers.check("pipeline", report)
    assert 1 <= report.recording["duration_s"] < 3
    idle = report.thread("idle-1")
    assert idle["pid"] == target.pid and idle["in_scope"]
    assert idle["blocked_s"] == pytest.approx(report.recording["duration_s"])


def test_a_name_picks_the_target_and_the_report_can_replace_it(data):
    with workload("mutex"), workload("spinner") as other:
        whywait("record", "--comm", "worker-*", "-d", 1)
    assert Report(data).verdict == "serialised" and "spinner" not in Report(data).in_scope
    assert Report(data, "-p", other.pid).top[0] == "spinner"
    assert {"spinner", "worker-1"} <= Report(data, "--all").in_scope
    assert "whywait-record" not in Report(data, "--all").in_scope


def test_a_cgroup_is_followed_as_it_gains_processes(data):
    with cgroup() as group, workload("mutex") as early, workload("spinner") as late:
        (group / "cgroup.procs").write_text(str(early.pid))
        with recorder("--cgroup", group.name) as started:
            (group / "cgroup.procs").write_text(str(late.pid))
            time.sleep(0.5)
            started.finish()
    assert {thread["pid"] for thread in Report(data).json["threads"]
            if thread["in_scope"] and thread["name"] == "workload"} == {early.pid, late.pid}


@pytest.mark.parametrize("target", [("-p", 4194303), ("--comm", "no-such"), ("--cgroup", "nope")])
def test_a_target_that_matches_nothing_is_refused(target, data):
    errors = whywait("record", *target, status=1).stderr
    assert str(target[1]) in errors and "hint:" in errors and not data.exists()


def test_recording_ends_with_its_process(data):
    with workload("idle") as target, recorder("-p", target.pid) as started:
        target.kill()
        started.finish(None)
    assert Report(data).recording["complete"]


def test_a_pause_never_counts_as_a_wait(data):
    with workload("mutex") as target, \
            recorder("-p", target.pid, "--paused", ready="whywait: paused") as started:
        for _ in range(3):
            started.send(signal.SIGUSR1, "whywait: recording")
            time.sleep(0.3)
            started.send(signal.SIGUSR2, "whywait: paused")
            time.sleep(0.3)
        started.finish()
    report = Report(data)
    answers.check("mutex", report)
    unseen = report.recording["duration_s"] - report.recording["observed_s"]
    assert unseen >= 0.9
    for name in "idle-1", "worker-1":
        assert report.thread(name)["unknown_s"] == pytest.approx(unseen, abs=0.1)


def test_a_recording_that_never_started_decides_nothing(data):
    with recorder("--paused", ready="whywait: paused") as started:
        started.finish()
    assert Report(data).verdict == "undecided"


@pytest.mark.parametrize("name", "INT TERM HUP QUIT PIPE ALRM XCPU ABRT SEGV RTMIN".split())
def test_no_signal_that_can_be_caught_leaves_anything_in_the_kernel(name, data):
    with recorder() as started:
        assert len(instances_of(started.process)) == (BACKEND == "tracefs")
        assert bool(programs_of(started.process)) == (BACKEND == "bpf")
        started.finish(signal.Signals["SIG" + name])
    assert Report(data).recording["complete"]


def test_a_killed_recorder_leaves_no_program_attached_though_its_command_lives(data):
    with recorder("--backend=bpf", "--", "sleep", 100) as killed:
        programs = programs_of(killed.process)
        assert len(programs) > 20 and all(map(is_loaded, programs))
        time.sleep(0.5)
        killed.process.kill()
        await_unloading(programs)
        os.killpg(killed.process.pid, 0)
    assert "incomplete" in Report(data).warnings


def test_a_killed_recorder_stops_tracing_and_only_its_instance_is_swept(here, data, monkeypatch):
    monkeypatch.setenv("WHYWAIT_BACKEND", "tracefs")
    with workload("mutex") as target, recorder("-o", "other") as alive:
        with recorder("-p", target.pid) as killed:
            time.sleep(1.2)
            killed.process.kill()
        [stale] = instances_of(killed.process)
        eventually(lambda: (stale / "tracing_on").read_text() == "0\n")
        assert "stale" in whywait("record", "-o", "third", "--", "true").stderr
        assert not stale.exists() and instances_of(alive.process)
        alive.finish()
    report = Report(data)
    assert not report.recording["complete"] and "incomplete" in report.warnings
    answers.check("mutex", report)
    assert Report(here / "other").recording["complete"]


def test_global_tracing_state_is_left_alone(here):
    def state():
        return [(INSTANCES.parent / name).read_text() for name in
                ("tracing_on", "set_event", "trace_clock", "trace_options", "buffer_percent")]
    before = state()
    with recorder() as started:
        assert state() == before
        started.finish()


def test_the_command_keeps_its_streams_and_its_status(data):
    done = whywait("record", "--", "sh", "-c", "cat; ls /proc/$$/fd; exit 7", input="in\n",
                   status=7)
    assert done.stdout == "in\n0\n1\n2\n"
    assert [line.split()[1] for line in done.stderr.splitlines()] == ["recording", "saved"]
    whywait("record", "--", "sh", "-c", "kill -TERM $$", status=128 + signal.SIGTERM)


def test_a_command_that_cannot_run_displaces_nothing(here):
    assert "no-such-program" in whywait("record", "--", "no-such-program", status=127).stderr
    whywait("record", "--", here, status=126)
    assert not list(here.iterdir())


def test_the_command_outlives_the_duration(data):
    assert whywait("record", "-d", 0.2, "--", "sh", "-c", "sleep 2; echo on; exit 3",
                   status=3).stdout == "on\n"
    assert Report(data).recording["duration_s"] < 1.9


def test_a_signal_ends_the_recording_and_then_the_command(data):
    with recorder("--", "sleep", 60) as started:
        started.finish(signal.SIGTERM, status=128 + signal.SIGTERM)
    assert Report(data).recording["complete"]


def test_the_last_partial_page_is_saved(data):
    whywait("record", "--", "true")
    assert "sched_process_exit: comm=true" in whywait("dump").stdout


def test_lost_events_are_counted_for_each_cpu(data):
    with workload("pipeline"), recorder("--buffer-size", "8K") as started:
        started.process.send_signal(signal.SIGSTOP)
        time.sleep(1)
        started.process.send_signal(signal.SIGCONT)
        started.finish()
    report = Report(data)
    events = report.recording["events"]
    assert events["lost"] == sum(events["lost_by_cpu"]) > 0 and "lost_events" in report.warnings
    assert f"{events['lost']:,} lost" in started.said
    assert report.thread("parse")["unknown_s"] > 0.3


def test_a_terminal_gets_a_status_line(here):
    ours, theirs = pty.openpty()
    subprocess.run([WHYWAIT, "record", "-d", "1"], stderr=theirs, check=True,
                   env={**os.environ, "TERM": "xterm"})
    assert b"[recording 0." in os.read(ours, 65536)


def test_without_privilege_the_cause_and_the_remedy_are_given(data):
    assert "sudo" in whywait("record", "--", WORKLOAD, status=1, user=NOBODY).stderr
    assert "sudo" in whywait("check", status=1, user=NOBODY).stdout
    assert "can record" in whywait("check").stdout and not data.exists()


def test_tracefs_is_mounted_if_need_be(data):
    script = f"umount -a -t tracefs,debugfs; {WHYWAIT} record --backend tracefs -- true && " \
        "grep tracefs /proc/mounts"
    assert subprocess.run(["unshare", "-m", "sh", "-c", script], capture_output=True).stdout


def test_an_event_that_the_kernel_lacks_costs_a_warning(data):
    with running("unshare", "-m", "sh", "-ec", f"""
            mkdir {INSTANCES}/$0$$-$(cut -d' ' -f22 /proc/$$/stat)
            mount -t tmpfs none {INSTANCES}/$0$$-*/events/net
            exec {WHYWAIT} record --backend tracefs -- {WORKLOAD} pipeline 1""",
                 "whywait-") as process:
        assert process.wait(60) == 0
    report = Report(data)
    assert "missing_event" in report.warnings and not instances_of(process)
    answers.check("pipeline", report)
