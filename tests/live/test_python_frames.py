"""CPython's frames, against what the program's own traceback module says."""
import contextlib
import json
import os
import struct
import subprocess
from pathlib import Path

import pytest

from product import ROOT, whywait
from recorder import STRETCH, running
from runtimes import installed, stacks_in

PROGRAM = ROOT / "tests/programs/python_stacks.py"
PYTHONS = installed("python3")
MOST_FRAMES = 96
each_python = pytest.mark.parametrize("python", PYTHONS.values(), ids=PYTHONS)


def youngest(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return youngest(int(children[0])) if children else pid


def tids_by_inner_tid(pid):
    lines = (line.split() for status in Path(f"/proc/{pid}/task").glob("*/status")
             for line in status.read_text().splitlines() if line.startswith("NSpid:"))
    return {int(words[-1]): int(words[1]) for words in lines}


class Program:
    def __init__(self, process, folder):
        self.threads = json.loads(process.stdout.readline())
        self.pid = youngest(process.pid)
        self.recording = folder / "recording"

    def record_until(self, is_enough):
        """All entries so far. A loaded machine may need longer recordings."""
        entries = []
        for attempt in range(7):
            recording = f"{self.recording}{attempt}"
            whywait("record", "-p", self.pid, "-d", 0.3 * 2**attempt * STRETCH, "-o", recording)
            entries += stacks_in(recording, self.pid)
            if is_enough(entries):
                return entries
        pytest.fail(f"too little was recorded: {entries[-3:]}")


@contextlib.contextmanager
def started(folder, *command):
    with running(*command, stdout=subprocess.PIPE) as process:
        yield Program(process, folder)


def tasks(entries):
    return [entry for entry in entries if entry["kind"] == "task"]


def functions(entry):
    return [frame["function"] for frame in entry["frames"]]


def places(entry):
    return [[frame["function"], frame["file"], frame["line"]] for frame in entry["frames"]
            if frame["file"]]


def line_of(text):
    return [line.strip() for line in PROGRAM.read_text().splitlines()].index(text) + 1


def has_settled(entries):
    """The main thread has printed, and gone to sleep."""
    return any(places(task)[:1] == [["main", str(PROGRAM), line_of("time.sleep(FOREVER)")]]
               and not task["holds"] for task in tasks(entries))


def check_blocked(program):
    """Returns each thread's last task, by the thread's name."""
    last = {task["tid"]: task for task in tasks(program.record_until(has_settled))}
    tids = tids_by_inner_tid(program.pid)
    assert set(last) == set(tids.values())
    assert functions(last[program.pid]) == ["main", "<module>"]
    assert not any(task["holds"] for task in last.values())
    found = {name: last[tids[thread["tid"]]] for name, thread in program.threads.items()}
    for name, thread in program.threads.items():
        assert places(found[name]) == thread["frames"][:MOST_FRAMES]
    return found


@each_python
def test_blocked_threads_have_the_frames_of_their_tracebacks(python, tmp_path):
    with started(tmp_path, python, PROGRAM, "blocked") as program:
        found = check_blocked(program)
    assert "Cart.größe" in functions(found["nested"])
    assert functions(found["looped"])[:5] == ["park", "query", "handler", "[event loop]",
                                              "Handle._run"]
    assert "[event loop]" not in functions(found["driven"])
    is_own = {frame["function"]: frame["own"] for frame in found["origins"]["frames"]}
    assert is_own["origins"] and is_own["lookalike"] and is_own["frozen"]
    assert not is_own["packaged"] and not is_own["Thread.run"]


@each_python
def test_a_forked_child_in_a_container_is_read_from_the_host(python, tmp_path):
    with started(tmp_path, "unshare", "--pid", "--fork", "--mount-proc", python, PROGRAM,
                 "blocked", "fork") as program:
        check_blocked(program)


def test_an_embedded_interpreter_is_read(tmp_path):
    flags = subprocess.check_output(["/usr/bin/python3-config", "--ldflags", "--embed"],
                                    text=True).split()
    subprocess.run(["cc", "-no-pie", "-fno-pie", "-o", tmp_path / "host",
                    ROOT / "tests/programs/python_host.c", *flags], check=True)
    with running(tmp_path / "host", PROGRAM, "blocked", "fork", stdout=subprocess.PIPE,
                 env={**os.environ, "PYTHONHOME": "/usr"}) as process:
        check_blocked(Program(process, tmp_path))


@each_python
def test_running_threads_take_turns_at_the_gil(python, tmp_path):
    def holders(entries):
        return [task for task in tasks(entries) if task["holds"] == 1 and "spin" in functions(task)]

    def waiters(entries):
        return {entry["tid"] for entry in entries if "[GIL]" in functions(entry)}

    with started(tmp_path, python, PROGRAM, "running") as program:
        entries = program.record_until(
            lambda entries: len(holders(entries)) >= 10 and len(waiters(entries)) >= 2)
    assert program.pid not in {task["tid"] for task in holders(entries)} | waiters(entries)
    callers = {"left": "spin", "right": "spin", "numbers": "spin", "left_leaf": "left",
               "right_leaf": "right", "spin": "Thread.run"}
    stacks = [functions(task)[:functions(task).index("spin") + 2] for task in holders(entries)]
    # Even one read takes long enough for a call, about once in a thousand times.
    assert sum([callers[name] for name in names[:-1]] != names[1:] for names in stacks) <= 2


@each_python
def test_a_waiter_for_the_gil_names_its_holder(python, tmp_path):
    def polled(entries):
        return [entry for entry in entries
                if entry["kind"] == "polled" and "[GIL]" in functions(entry)]

    with started(tmp_path, python, PROGRAM, "hogging") as program:
        entries = program.record_until(lambda entries: polled(entries) and any(
            task["holds"] and "hog" in functions(task) for task in tasks(entries)))
    holder = [task for task in tasks(entries) if task["holds"]][-1]
    assert places(holder)[0] == ["hog", str(PROGRAM), line_of("ctypes.PyDLL(None).pause()")]
    assert (polled(entries)[-1]["tid"], polled(entries)[-1]["holder"]) == (program.pid,
                                                                           holder["tid"])


@each_python
def test_code_at_a_reused_address_gets_its_own_name(python, tmp_path):
    def made(entries):
        return [places(task) for task in tasks(entries)
                if "".join(functions(task)).startswith("made_")]

    with started(tmp_path, python, PROGRAM, "reused") as program:
        entries = program.record_until(lambda entries: len({s[0][0] for s in made(entries)}) == 2)
    assert {(stack[0][0], stack[0][1], stack[1][0]) for stack in made(entries)} == {
        ("made_0", "made_0.py", "regenerate.<locals>.even"),
        ("made_1", "made_1.py", "regenerate.<locals>.odd")}


def collections(entries):
    return [task for task in tasks(entries) if "[garbage collection]" in functions(task)]


@each_python
def test_the_collecting_thread_is_marked(python, tmp_path):
    with started(tmp_path, python, PROGRAM, "collecting") as program:
        entries = program.record_until(lambda entries: any(
            places(task)[0] == ["collect", str(PROGRAM), line_of("gc.collect()")]
            for task in collections(entries)))
    for task in collections(entries):
        assert functions(task)[0] == "[garbage collection]" and task["holds"] == 1


@each_python
def test_a_thread_that_runs_while_a_finalizer_waits_is_not_collecting(python, tmp_path):
    def spinning(entries):
        return [task for task in tasks(entries) if "spin" in functions(task)]

    with started(tmp_path, python, PROGRAM, "finalizing") as program:
        entries = program.record_until(lambda entries: len(spinning(entries)) >= 10)
    assert not collections(spinning(entries))


def test_an_unknown_version_gets_no_frames(tmp_path):
    python = PYTHONS["system"]
    symbols = subprocess.check_output(["objdump", "-TF", python], text=True).splitlines()
    address = next(int(line.split()[0], 16) for line in symbols if line.endswith(" Py_Version"))
    sections = subprocess.check_output(["objdump", "-h", python], text=True).splitlines()
    rodata = next(line.split() for line in sections if " .rodata " in line)
    image = bytearray(python.read_bytes())
    struct.pack_into("<I", image, address - int(rodata[3], 16) + int(rodata[5], 16), 0x036300f0)
    future = tmp_path / "python3"
    future.write_bytes(image)
    future.chmod(0o755)
    with started(tmp_path, "env", "PYTHONHOME=/usr", future, PROGRAM, "blocked") as program:
        entries = program.record_until(bool)
    assert not tasks(entries)
    assert any("_PyEval_EvalFrameDefault" in functions(entry) for entry in entries)
