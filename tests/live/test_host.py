"""Sharing a production host: other tracers, awkward targets, containers and privileges."""
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import answers
from product import ROOT, WHYWAIT, WORKLOAD, Report, whywait
from recorder import BACKEND, NOBODY, STRETCH, cgroup, eventually, recorder, running, workload


def test_two_recorders_and_perf_do_not_disturb_each_other(here):
    with workload("mutex") as target, recorder("-o", "a", "-p", target.pid) as first, \
            recorder("-o", "b", "-p", target.pid) as second:
        subprocess.run(["perf", "record", "-a", "-m", "1024", "-e", "sched:sched_switch", "-e",
                        "sched:sched_waking", "-e", "timer:hrtimer_expire_e*", "--no-buildid",
                        "-o", "perf.data", "sleep", "1"],
                       check=True, capture_output=True)
        first.finish()
        time.sleep(0.3)
        second.finish()
    for name in "a", "b":
        answers.check("mutex", Report(here / name))
        assert Report(here / name).first["waits"][0]["stack"]
    assert Report(here / "perf.data", "--comm", "worker-*").verdict == "serialised"


def test_a_target_that_exits_at_once(data):
    assert "saved" in whywait("record", "--", "true").stderr
    report = Report(data)
    assert report.recording["complete"] and report.in_scope >= {"true"}


def test_a_target_that_daemonises(data):
    daemon = ["--", "setsid", "--fork", "sh", "-c",
              f"exec {WORKLOAD} mutex {STRETCH} >/dev/null 2>&1"]
    assert "-d SECONDS" not in whywait("record", "-d", 60, *daemon).stderr
    answers.check("mutex", Report(data))
    daemon[-1] = "echo $$ >pid; exec sleep 60 >/dev/null 2>&1"
    said = whywait("record", *daemon).stderr
    os.kill(int(Path("pid").read_text()), signal.SIGKILL)
    assert "left processes running; add -d" in said


def test_a_target_that_execs_from_a_thread(data):
    program = ("import os, threading, time\nthreading.Thread(target=os.execv, args="
               f"('{WORKLOAD}', ['workload', 'mutex', '{STRETCH}'])).start()\n"
               "time.sleep(60)")
    whywait("record", "--", "/usr/bin/python3", "-c", program)
    report = Report(data)
    answers.check("mutex", report)
    pid = report.thread("worker-1")["pid"]
    assert report.thread("workload")["tid"] == pid and report.first["waits"][0]["stack"]


def test_a_container_is_chosen_by_its_cgroup_and_its_symbols_resolve(here, data):
    (here / "inside").mkdir()
    with cgroup() as group, running(
            "sh", "-c", f"echo 0 >{group}/cgroup.procs; exec unshare -pfm --mount-proc sh -ec "
            f"'mount -t tmpfs none inside; cp {WORKLOAD} inside/app; exec inside/app hot 120'"), \
            workload("spinner"):
        eventually(lambda: subprocess.run(["pgrep", "-wx", "checker"],
                                          capture_output=True).returncode == 0)
        whywait("record", "--cgroup", group, "-d", 1)
    report = Report(data)
    assert not list((here / "inside").iterdir()) and "spinner" not in report.in_scope
    assert "checksum_block" in report.text, report


@pytest.mark.parametrize("proc", [["--mount-proc"], []], ids=["its own /proc", "the host's /proc"])
def test_a_pid_namespace_is_refused_with_the_reason(proc, data):
    done = subprocess.run(["unshare", "-pf", *proc, WHYWAIT, "record", "-p", "1"],
                          capture_output=True, text=True)
    assert done.returncode == 1 and "PID namespace" in done.stderr and not data.exists()


def test_the_command_gets_what_it_would_have_had_without_us(here):
    probe = ["sh", "-c", "ls /proc/$$/fd; ulimit -n; nice; umask; "
             "grep -E '^(Sig(Blk|Ign)|Cap|[UG]id|Groups|Cpus_allowed:)' /proc/self/status"]
    assert whywait("record", "--counters", "--", *probe).stdout == \
        subprocess.check_output(probe, text=True)


def test_the_least_privilege_that_the_manual_gives(here, data):
    whywait("check")  # This mounts tracefs.
    capabilities = re.search(r"--ambient-caps=(\S+)", (ROOT / "docs/production.md").read_text())[1]
    shutil.copy(WORKLOAD, here)
    done = subprocess.run(
        ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
         f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}", WHYWAIT, "record", "--",
         "sh", "-c",
         f"grep -E 'Cap(Prm|Amb)' /proc/self/status; exec ./workload mutex {STRETCH} >&2"],
        capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.split()[1::2] == ["0" * 16] * 2, done.stderr
    answers.check("mutex", Report(data))
    assert Report(data).first["waits"][0]["stack"] and Report(data).recording["backend"] == BACKEND


@pytest.mark.parametrize("stolen, is_told", [(25, True), (0, False)])
def test_time_that_a_hypervisor_takes_is_told(stolen, is_told, here, data):
    """No test can make a hypervisor steal, so the recorder gets a /proc/stat of our own."""
    (here / "stat").write_text("cpu  100 0 100 900 5 0 0 40 0 0\n")
    later = f"printf 'cpu  150 0 120 999 9 3 2 {40 + stolen} 0 0' 1<>stat; sleep 0.1"
    subprocess.run(["unshare", "-m", "sh", "-c", 'mount --bind stat /proc/stat && exec "$@"', "-",
                    WHYWAIT, "record", "--", "sh", "-c", later], check=True, capture_output=True)
    whywait("convert", data, "--scrub", "-o", "scrubbed")
    for report in Report(data), Report(here / "scrubbed"):
        assert ("stolen_time" in report.warnings) == is_told, report
        assert ("withheld 25%" in " ".join(report.text.split())) == is_told, report
