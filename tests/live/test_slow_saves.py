"""A ring that saves itself after something slow."""
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from product import ROOT, Report, whywait
from recorder import STRETCH, contents, recorder, running
from test_header import build

LIMIT_S = 0.2 * STRETCH
SLOW_S = 1.2 * LIMIT_S
WATCH = ("--ring", "16M", "--no-stacks", "--save-slower-than", LIMIT_S)


@contextlib.contextmanager
def program():
    with running(sys.executable, ROOT / "tests/programs/sometimes_slow.py", SLOW_S, text=True,
                 stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        def do(action):
            print(action, file=process.stdin, flush=True)
            return process.stdout.readline().strip()
        do("nap_often")
        yield process.pid, do


def saves(here):
    return sorted(path.name for path in here.glob("*.slow-*"))


def reason_in(save):
    report = Report(save, with_text=False)
    assert report.recording["complete"] and report.recording["duration_s"] >= SLOW_S
    [reason] = [warning["message"] for warning in report.json["warnings"]
                if warning["code"] == "saved_when_slow"]
    return reason


def test_requests_on_sockets(here):
    with program() as (pid, do), recorder("-p", pid, *WATCH, "--save-interval", "1ms",
                                          "--backend", "bpf") as ring:
        ports = []
        for action in "slow_answer", "late_accept", "slow_unix_answer":
            ports.append(do(action))
            ring.expect("whywait: saved")
        ring.finish()
    assert re.findall(r"slow: a request on a (\w+) socket took [^,\n]*(?:, on port (\d+))?",
                      ring.said) == [("TCP", ports[0]), ("TCP", ports[1]), ("Unix", "")], ring.said
    assert len(saves(here)) == 3
    reason = reason_in(here / "whywait.data.slow-1")
    assert "a request on a TCP socket took" in reason and ports[0] not in reason


def test_a_marked_request_just_before_the_command_ends(here):
    said = whywait("record", *WATCH, "--", build(here), "slow", int(1000 * SLOW_S)).stderr
    assert re.search(f"slow: a marked request .* took .*, with id {2 ** 64 - 1}", said), said
    assert "a marked request" in reason_in(here / "whywait.data.slow-1")


def test_what_never_ends_is_saved(here):
    with program() as (pid, do), recorder("-p", pid, *WATCH, "-o", "stall") as stalled, \
            recorder(*WATCH, "-o", "request", "--", build(here), "hang", 50) as hung:
        thread = do("endless_stall")
        stalled.expect("whywait: saved")
        hung.expect("whywait: saved")
        stalled.finish()
        hung.finish(status=128 + signal.SIGINT)
    assert saves(here) == ["request.slow-1", "stall.slow-1"]
    assert f"thread {thread} was still stalled" in reason_in(here / "stall.slow-1")
    assert "was still open" in reason_in(here / "request.slow-1")


def test_idleness_computing_pauses_and_strangers_save_nothing(here):
    with program() as (pid, do), program() as (_, stranger_do), \
            recorder("-p", pid, *WATCH) as ring:
        do("nothing_slow")
        stranger_do("stall")
        stranger_do("slow_answer")
        ring.send(signal.SIGUSR2, "whywait: paused")
        do("stall")
        ring.send(signal.SIGUSR1, "whywait: saved")
        do("nap_often")
        ring.finish()
    assert "slow:" not in ring.said and not saves(here), ring.said
    assert "saved_when_slow" not in Report(here / "whywait.data", with_text=False).warnings


def test_a_stall_within_the_interval_is_only_counted(here):
    (here / "whywait.data.slow-1").write_text("mine")
    with program() as (pid, do), recorder("-p", pid, *WATCH, "--save-interval", "1h") as ring:
        thread = do("stall")
        ring.expect(f"whywait: slow: thread {thread} was stalled")
        ring.expect("whywait: saved")
        do("stall")
        ring.finish()
    assert "1 more slow request or stall came within --save-interval" in ring.said, ring.said
    assert saves(here) == ["whywait.data.slow-1", "whywait.data.slow-2"]
    assert (here / "whywait.data.slow-1").read_text() == "mine"
    assert f"thread {thread} was stalled" in reason_in(here / "whywait.data.slow-2")


def test_saving_stops_at_the_size_limit_until_there_is_room(here):
    first = here / "whywait.data.slow-1"
    with program() as (pid, do), recorder("-p", pid, *WATCH, "--save-interval", "1ms",
                                          "--save-max-size", "16M") as ring:
        do("stall")
        ring.expect("whywait: saved")
        # Filling it with events would take long.
        os.truncate(first / "meta", 16 << 20)
        before = contents(here)
        do("stall")
        ring.expect("whywait: warning: not saved")
        assert contents(here) == before
        shutil.rmtree(first)
        do("stall")
        ring.expect("whywait: saved")
        ring.finish()
    assert saves(here) == ["whywait.data.slow-2"]


@pytest.mark.parametrize("options, words", [
    ("--save-slower-than 1s", "needs --ring"),
    ("--ring 8M --save-slower-than 0", "no time at all"),
    ("--ring 8M --save-slower-than soon", "not a number of seconds"),
    ("--ring 8M --save-interval 1s", "--save-interval needs --save-slower-than"),
    ("--ring 8M --save-max-size 1G", "--save-max-size needs --save-slower-than"),
    ("--ring 8M --save-slower-than 1s --save-max-size 4M", "at least the 8.0 MiB of --ring"),
])
def test_misuse(options, words):
    assert words in whywait("record", *options.split(), status=2).stderr
