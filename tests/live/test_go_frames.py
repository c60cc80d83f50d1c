"""Go's frames and goroutines, against the program's own source and its goroutine profile."""
import collections
import contextlib
import os
import re
import subprocess
from pathlib import Path

import pytest

from product import ROOT, whywait
from recorder import STRETCH, running
from runtimes import installed, stacks_in

PROGRAMS = ROOT / "tests/programs"
SOURCE = PROGRAMS / "goroutines.go"
GOS = installed("go")
STRIPPED = "-ldflags=-s -w"
# The state of each function's goroutines, and whom they wait for.
QUEUES = {
    "waitGlobal": ("lock", ["holdGlobal"]),
    "waitAccount": ("lock", ["holdAccount"]),
    "waitTable": ("lock", ["holdTable"]),
    "waitOnce": ("lock", ["holdOnce"]),
    "waitSpare": ("lock", ["holdSpare"]),
    "waitBusy": ("lock", ["holdBusy"]),
    "waitQueue": ("send", ["holdQueue"]),
    "waitSlot": ("send", ["holdSlot", "holdSlot"]),
    "waitReply": ("receive", ["holdReply"]),
}
POOLS = {
    "waitDatabase": ("pool", ["holdDatabase", "holdDatabaseInTransaction"]),
    "waitClient": ("pool", ["holdClient"]),
}

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="Go is read on x86-64 only")


@pytest.fixture(scope="module", params=GOS.values(), ids=GOS)
def build(request, tmp_path_factory):
    folder, built = tmp_path_factory.mktemp("go"), {}

    def build(*arguments, cwd=PROGRAMS, cgo=False):
        if arguments not in built:
            built[arguments] = folder / f"program{len(built)}"
            settings = {"CGO_ENABLED": str(int(cgo)), "CC": "gcc", "GOPROXY": "off"}
            subprocess.run([request.param, "build", "-o", built[arguments], *arguments], cwd=cwd,
                           env={"HOME": str(folder), **os.environ, **settings}, check=True)
        return built[arguments]

    return build


@contextlib.contextmanager
def started(*command):
    with running(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def record_until(folder, pid, is_enough):
    """A loaded machine may need longer recordings."""
    for attempt in range(7):
        recording = folder / f"recording{attempt}"
        whywait("record", "-p", pid, "-d", 0.3 * 2**attempt * STRETCH, "-o", recording)
        entries = stacks_in(recording, pid)
        if is_enough(entries):
            return entries
    pytest.fail(f"too little was recorded: {queues_in(last_dump(entries))}")


def last_dump(entries):
    tasks = [entry for entry in entries if entry["kind"] == "task"]
    return [task for task in tasks if task["time_s"] == tasks[-1]["time_s"]]


def functions(entry):
    return [frame["function"] for frame in entry["frames"] if not frame["kernel"]]


def part_of(task):
    """The function that tells what it is there for. Only the one that runs has no frames."""
    parts = re.findall(r"main\.((?:hold|wait|left|other)\w+)", " ".join(functions(task)))
    return parts[0] if parts else "" if task["frames"] else "holdBusy"


def queues_in(dump):
    def holders(queue):
        return sorted(part_of(task) for task in dump if queue and task["holds"] == queue
                      for _ in range(task["count"]))

    return {part_of(task): (task["state"], holders(task["queue"])) for task in dump
            if part_of(task).startswith("wait")}


def is_settled(entries, queues=QUEUES):
    dump = last_dump(entries)
    waiting = sum(task["count"] for task in dump if part_of(task) in queues and task["queue"])
    # Of many goroutines that wait alike to receive, only two are sure to be found.
    may_miss = any(task["partial"] for task in dump)
    return queues_in(dump) == queues and 0 <= 3 * len(queues) + 1 - waiting <= may_miss


def samples_in(entries, function):
    return [entry for entry in entries if entry["kind"] != "task" and function in functions(entry)]


def has_samples(entries):
    return samples_in(entries, "main.compute[...]") and samples_in(entries, "main.holdSpare")


def own_places(entry):
    return [(frame["function"], Path(frame["file"]).name, frame["line"])
            for frame in entry["frames"] if frame.get("own")]


def place(function):
    lines = SOURCE.read_text().splitlines()
    [line] = [number for number, text in enumerate(lines, 1) if text.endswith(f"at: {function}")]
    return f"main.{function}", SOURCE.name, line


def check_places(entries):
    tasks = {part_of(task): task for task in last_dump(entries)}
    assert own_places(tasks["holdGlobal"]) == [place("rest"), place("holdGlobal")]
    assert own_places(tasks["waitGlobal"]) == [place("waitGlobal")]
    assert any(frame["inlined"] and frame["function"] == "sync.(*Mutex).Lock"
               for frame in tasks["waitGlobal"]["frames"])
    assert own_places(samples_in(entries, "main.compute[...]")[0])[1:] == [place("holdBusy")]
    blocked = samples_in(entries, "main.holdSpare")[0]
    assert own_places(blocked) == own_places(tasks["holdSpare"]) == [place("holdSpare")]
    assert (tasks["holdSpare"]["state"], tasks["holdSpare"]["tid"]) == ("on_thread", blocked["tid"])


def without_runtime(places):
    """A profile hides the runtime's innermost frames, and how many differs between versions."""
    return tuple(item for item in places if not re.match(r"(internal/)?runtime[./]", item[0]))


def stacks_in_profile(text):
    stacks = collections.Counter()
    for count, lines in re.findall(r"^(\d+) @.*\n((?:#.*\n)+)", text, re.MULTILINE):
        places = re.findall(r"#\t\S+\t+(\S+)\+0x\w+\t+(\S+):(\d+)", lines)
        stack = without_runtime((name, file, int(line)) for name, file, line in places)
        stacks[stack] += int(count)
    return stacks


def test_goroutines_their_holders_and_the_profile_of_a_stripped_program(build, here):
    with started(build(STRIPPED, SOURCE.name, "goroutines_pools.go"), 0) as process:
        entries = record_until(here, process.pid, lambda entries: has_samples(entries) and
                               is_settled(entries, QUEUES | POOLS))
        profile = stacks_in_profile(process.communicate("\n")[0])
    check_places(entries)
    dump, ours = last_dump(entries), collections.Counter()
    for task in dump:
        ours[without_runtime((frame["function"], frame["file"], frame["line"])
                             for frame in task["frames"])] += task["count"]
    assert ours.total() == profile.total()
    # Only the two that ran can differ.
    assert {stack[-1][0] for stack in profile - ours} <= {"main.main", "main.holdBusy"}
    assert all(task["presumed"] == bool(task["holds"]) and not task["partial"] for task in dump)
    [request] = [task for task in dump if task["in_request"]]
    assert "main.serve" in functions(request) and request["state"] == "sleep"
    states = {part_of(task): task["state"] for task in dump}
    assert (states["holdClient"], states["leftForCondition"]) == ("network", "other")


def test_a_position_independent_program_in_a_container(build, here):
    program = build(STRIPPED, "-buildmode=pie", "-trimpath", SOURCE)
    with started("unshare", "--pid", "--fork", "--mount-proc", program, 0) as process:
        pid = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
        check_places(record_until(here, pid, lambda entries: has_samples(entries) and
                                  is_settled(entries)))


def test_the_few_that_matter_among_many_idle_goroutines(build, here):
    with started(build(STRIPPED, SOURCE.name, "goroutines_pools.go"), 20000) as process:
        entries = record_until(here, process.pid,
                               lambda entries: is_settled(entries, QUEUES | POOLS))
    assert all(task["partial"] for task in last_dump(entries))


def test_the_function_whose_allocation_helps_the_collector(build, here):
    def assists(entries):
        return [entry for entry in samples_in(entries, "runtime.gcAssistAlloc1")
                if "main.main" in functions(entry)]

    with started(build("collects.go")) as process:
        entries = record_until(here, process.pid, assists)
    for entry in assists(entries):
        assert functions(entry)[0] == "[garbage collection]"
        assert [name for name, _, _ in own_places(entry)] == ["main.allocate", "main.main"]


def test_the_function_that_called_c(build, here):
    with started(build("-buildmode=pie", "calls_c.go", cgo=True)) as process:
        entries = record_until(here, process.pid, lambda entries: samples_in(entries, "main.callC"))
    names = functions(samples_in(entries, "main.callC")[0])
    assert names.index("usleep") < names.index("runtime.cgocall") < names.index("main.callC")


def test_origins_in_a_module_that_is_named_like_a_standard_package(build, here):
    files = {
        "go.mod": "module log/mine\ngo 1.19\nrequire example.com/naps v1.0.0\n"
                  "replace example.com/naps => ./naps\n",
        "main.go": 'package main\nimport ("fmt"; "log/mine/work")\n'
                   'func main() { fmt.Println("ready"); work.Do() }\n',
        "work/work.go": 'package work\nimport "example.com/naps"\nfunc Do() { naps.Take() }\n',
        "naps/go.mod": "module example.com/naps\ngo 1.19\n",
        "naps/naps.go": 'package naps\nimport "time"\nfunc Take() { time.Sleep(time.Hour) }\n',
    }
    for name, text in files.items():
        (here / name).parent.mkdir(exist_ok=True)
        (here / name).write_text(text)
    with started(build("-trimpath", "-buildvcs=false", ".", cwd=here)) as process:
        entries = record_until(here, process.pid, lambda entries: any(
            "time.Sleep" in functions(task) for task in last_dump(entries)))
    [task] = last_dump(entries)
    assert "example.com/naps.Take" in functions(task)
    assert [name for name, _, _ in own_places(task)] == ["log/mine/work.Do", "main.main"]


def test_a_version_that_is_not_known_keeps_its_native_names(build, here):
    program = here / "future"
    content = build(STRIPPED, "-buildmode=pie", "-trimpath", SOURCE).read_bytes()
    program.write_bytes(re.sub(rb"(?s)(\xff Go buildinf:.{19}go1\.)\d\d", rb"\g<1>99", content))
    program.chmod(0o755)
    with started(program, 0) as process:
        entries = record_until(here, process.pid, lambda entries: any(
            name.startswith("main.compute") for entry in entries for name in functions(entry)))
    assert not last_dump(entries)
    assert not any(frame.get("language") for entry in entries for frame in entry["frames"])
