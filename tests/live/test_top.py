"""The live view, in tmux and piped, and the rotation that feeds it."""
import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from product import WHYWAIT, Report, whywait
from recorder import NOBODY, eventually, instances_of, programs_of, recorder, running, workload

UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}


def recorder_of(pid):
    """Waits until top's recorder is in the kernel, and returns its pid."""
    eventually(lambda: is_tracing(child_of(pid)))
    return child_of(pid)


def child_of(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text() or 0)


def is_tracing(pid):
    process = SimpleNamespace(pid=pid)
    return instances_of(process) or programs_of(process)


class Terminal:
    def __init__(self, folder):
        self.socket = folder / "tmux"

    def tmux(self, *words):
        command = ["tmux", "-u", "-S", self.socket, "-f", "/dev/null", *map(str, words)]
        return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def expect(self, pattern, *options):
        deadline = time.monotonic() + 30
        while not re.search(pattern, text := self.tmux("capture-pane", "-p", *options)):
            assert time.monotonic() < deadline, text
            time.sleep(0.05)
        return text


@contextlib.contextmanager
def top_in_tmux(folder, *arguments, environment=""):
    terminal = Terminal(folder)
    command = shlex.join(map(str, [WHYWAIT, "top", "--interval", 0.5, *arguments]))
    script = f"LC_ALL=C.UTF-8 {environment} {command}; echo status $?; read line"
    terminal.tmux("new-session", "-d", "-x", 100, "-y", 30, "sh", "-c", script)
    try:
        terminal.expect("q quit")
        shell = int(terminal.tmux("display-message", "-p", "#{pane_pid}"))
        terminal.recorder = recorder_of(child_of(shell))
        yield terminal
    finally:
        terminal.tmux("kill-server")
    eventually(lambda: not is_tracing(terminal.recorder))


@contextlib.contextmanager
def piped_top(*arguments):
    with running(WHYWAIT, "top", *arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                 encoding="utf-8") as top:
        top.recorder = recorder_of(top.pid)
        yield top
    eventually(lambda: not is_tracing(top.recorder))


def test_the_screen_shows_the_bottleneck_and_obeys_its_keys(here):
    with workload("mutex") as busy, running("sleep", 120) as idle, \
            top_in_tmux(here, "-p", f"{busy.pid},{idle.pid}") as terminal:
        terminal.expect(r"(?s)\Awhywait top[^\n]*\nSERIALISED: .*of the critical path: worker"
                        r".*all processes, by total.*user-space lock")
        terminal.press("s")
        terminal.expect("all processes, by max")
        terminal.press("s", "s", "p")
        terminal.expect(rf"process, by count.*\n.*\n{busy.pid} workload .*\n{idle.pid} sleep")
        terminal.press("Up", "Down", "Enter")
        assert "user-space lock" not in terminal.expect(rf"Causes in sleep \(pid {idle.pid}\)") \
            .partition("Causes in")[2]
        terminal.press("p", "Up", "Enter")
        terminal.expect(rf"(?s)Causes in workload \(pid {busy.pid}\).*user-space lock")

        for size in (1, 1), (3, 40), (200, 2), (12, 6):
            terminal.resize(*size)
            terminal.press("p", "NPage", "p", "a")
            time.sleep(0.1)
        terminal.resize(70, 20)
        terminal.expect(r"\Awhywait top(.*\n){19}q quit")
        terminal.press("q")
        terminal.expect("status 0")
        assert not is_tracing(terminal.recorder)
        assert os.listdir(here) == ["tmux"]


def test_a_scope_may_come_to_match_and_names_stay_text(here):
    name = "odd\033[7m\u754c"
    with top_in_tmux(here, "--comm", "odd*", "--no-stacks", environment="NO_COLOR=1") as terminal:
        terminal.expect("Nothing to show: no recorded thread or process is named 'odd")
        (here / name).symlink_to(shutil.which("sleep"))
        with running(here / name, 120):
            terminal.press("p")
            terminal.expect(r"(?is)Warning: .*\d odd\\x1b\[7m\u754c")
            assert not re.search(r"\033\[(\d+;)*3[0-8]", terminal.expect("Warning", "-e"))


def test_piped_it_prints_each_window_and_leaves_itself_out():
    with workload("mutex") as busy:
        text = whywait("top", "--interval", 0.3, "--iterations", 3, "-p", busy.pid).stdout
    assert len(re.findall("(?m)^whywait top ", text)) == 3 and "\033" not in text
    assert "SERIALISED: " in text and re.search("(?m)^ *user-space lock", text)
    done = whywait("top", "--interval", 0.2, "--iterations", 1, "--comm", "whywait-top")
    assert "No thread in the scope" in done.stdout


def test_a_wait_that_spans_windows_shows_its_whole_length():
    with running("cat", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0) as cat, \
            piped_top("--interval", 0.5, "--iterations", 40, "--no-stacks", "-p", cat.pid) as top:
        def await_maximum(is_open, least):
            """Returns None if a window is skipped first."""
            for line in top.stdout:
                if line.startswith("Warning: skipped"):
                    return None
                row = re.search(r" \d+ +(>?) ?([\d.]+) ([mun]?s) +>?[\d.]+ [mun]?s ", line)
                if row and bool(row[1]) == is_open and float(row[2]) * UNITS[row[3]] >= least:
                    return float(row[2]) * UNITS[row[3]]
            pytest.fail(top.stderr.read())

        top.stdout.readline()
        for _ in range(10):
            began = time.monotonic()
            cat.stdin.write(b"x")
            await_maximum(False, 0)
            if await_maximum(True, 1.2):
                cat.stdin.write(b"x")
                length = time.monotonic() - began
                if shown := await_maximum(False, 1.2):
                    break
        assert shown == pytest.approx(length, abs=0.2)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_way_of_ending_leaves_tracing_on(number):
    with piped_top("--interval", 0.2, "--no-stacks") as top:
        assert top.stdout.readline().startswith("whywait top")
        os.killpg(top.pid, number)
        assert top.wait(60) == (0 if number == signal.SIGINT else -number)


def test_it_says_when_its_recorder_ends():
    with piped_top("--interval", 0.2, "--no-stacks") as top:
        os.kill(top.recorder, signal.SIGTERM)
        assert "the recorder was stopped" in top.communicate(timeout=60)[1]
        assert top.returncode == 1


def test_it_needs_root(here):
    copy = shutil.copy(WHYWAIT, here)
    done = subprocess.run([copy, "top"], user=NOBODY, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and not done.stdout and "with sudo" in done.stderr


# Each new name is an event with a serial number.
RENAMER = """
import itertools, os
comm = os.open("/proc/self/comm", os.O_WRONLY)
for number in itertools.count():
    os.write(comm, b"%d" % number)
    sum(range(3000))
"""


def serial_numbers(recording, pid):
    events = map(json.loads, whywait("dump", recording, "--format", "json").stdout.splitlines())
    return [int(event["fields"]["newcomm"]) for event in events
            if event["event"] == "task_rename" and event["tid"] == pid and event["time_s"] > 0]


def test_rotation_loses_and_doubles_no_event(here, data):
    with running(sys.executable, "-c", RENAMER) as renamer:
        eventually(lambda: Path(f"/proc/{renamer.pid}/comm").read_text().strip().isdigit())
        with recorder("--rotate", 0.3) as rotating:
            rotating.expect("whywait: rotated: whywait.data.old")
            rotating.expect("whywait: rotated: whywait.data.old")
            time.sleep(0.1)
            rotating.finish()
    windows = [here / "whywait.data.old", data]
    assert set(here.iterdir()) == set(windows)
    assert all(Report(window).recording["complete"] for window in windows)
    earlier, later = (serial_numbers(window, renamer.pid) for window in windows)
    assert earlier + later == list(range(earlier[0], (earlier + later)[-1] + 1))
