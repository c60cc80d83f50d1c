"""The report on a terminal."""
import contextlib
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios

import pytest

from product import BIN, FIXTURES, WHYWAIT, whywait
from story import HOSTILE_NAMES, Story

LOOP = FIXTURES / "lab/event-loop"
STYLE = re.compile("\x1b\\[[0-9;]*m")


def on_terminal(*arguments, columns=100, **variables):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    with subprocess.Popen([WHYWAIT, *arguments], stdout=theirs, stderr=subprocess.PIPE,
                          env=environment) as process, open(ours, "rb", buffering=0) as screen:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # That is how a terminal ends.
            while True:
                shown += screen.read(4096)
        return shown.decode(), process.stderr.read().decode()


def test_bars_and_colour_are_only_for_a_terminal():
    shown, _ = on_terminal("report", LOOP)
    bar, share = re.search(r" ([#.]{10}) +(\d+)%", STYLE.sub("", shown)).groups()
    assert STYLE.search(shown) and abs(bar.count("#") - int(share) / 10) <= 0.55
    piped = whywait("report", LOOP).stdout
    assert "\x1b" not in piped and "#" not in piped


@pytest.mark.parametrize("variables", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_colour_can_be_refused(variables):
    shown, _ = on_terminal("report", LOOP, **variables)
    assert "\x1b" not in shown and "##" in shown


@pytest.mark.parametrize("columns", [50, 60, 80, 120])
@pytest.mark.parametrize("arguments", [("report", LOOP), ("latency", LOOP),
                                       ("diff", LOOP, FIXTURES / "paper")])
def test_lines_fit_the_width(arguments, columns):
    lines = STYLE.sub("", on_terminal(*arguments, columns=columns)[0]).splitlines()
    assert columns - 12 < max(len(line) for line in lines if str(LOOP) not in line) <= columns


@pytest.mark.parametrize("name", ["pprof", "perfetto"])
def test_binary_output_is_kept_from_a_terminal(name):
    shown, said = on_terminal("report", LOOP, "--format", name)
    assert not shown and "-o report." in said


def run_last_line(report, folder):
    return subprocess.run(["bash", "-ec", report.splitlines()[-1]], cwd=folder, check=True,
                          capture_output=True, text=True,
                          env={**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"}).stdout


@pytest.mark.parametrize("name, words", [("lab/event-loop", "whywait diff"),
                                         ("lab/paced", "Maximum"), ("pipeline", "")])
def test_the_last_line_is_a_command_that_works(name, words, tmp_path):
    report = whywait("report", FIXTURES / name, "--from", "0.1").stdout
    assert "--from 0.1" in report.splitlines()[-1]
    assert words in run_last_line(report, tmp_path)
    assert (tmp_path / "report.html").exists() == (not words)


@pytest.mark.parametrize("name", [*HOSTILE_NAMES, "$(>x)`>y`"])
def test_a_name_in_that_command_stays_one_word(name, tmp_path):
    story = Story(name, "waiter")
    for ms in range(0, 200, 10):
        story.sleep(ms + 2, ms + 9, name)
        story.wait(ms + 1, ms + 10, "waiter", name)
    trace = tmp_path / "it's a trace"
    trace.write_text(str(story), errors="surrogateescape")
    report = whywait("report", trace).stdout
    assert "\x1b" not in report and "--what-if" in report.splitlines()[-1]
    assert "whywait diff" in run_last_line(report, tmp_path)
    assert list(tmp_path.iterdir()) == [trace]
