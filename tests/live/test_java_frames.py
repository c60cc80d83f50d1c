"""HotSpot's frames, lock holders and thread names, against the source and against jstack."""
import contextlib
import os
import platform
import re
import subprocess
from pathlib import Path

import pytest

from product import ROOT, Report, whywait
from recorder import STRETCH, eventually, running
from runtimes import installed, stacks_in

SOURCES = sorted((ROOT / "tests/programs/java").rglob("*.java"))
JAVAS = installed("java")
HOLDER, DEEP = "holder-of-all-the-locks", "deep-é世-stack-😀"
WAITERS = {"monitor-waiter", "lock-waiter", "read-waiter"}
BLOCKED = {HOLDER, DEEP, *WAITERS, "signal-waiter", "permit-waiter", "queue-waiter",
           "input-reader", "pool-1-thread-1"}
MOST_FRAMES = 96
# The program's own methods are compiled before they first run, and the JDK's are interpreted.
COMPILED = ("-Xcomp", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,com.shop.*::*",
            "-XX:CompileCommand=compileonly,org.vendor.*::*")
MODES = {"interpreted": ("-Xint",), "C1": (*COMPILED, "-XX:TieredStopAtLevel=1"),
         "C2": (*COMPILED, "-XX:-TieredCompilation")}

each_java = pytest.mark.parametrize("java", JAVAS.values(), ids=JAVAS)
pytestmark = pytest.mark.skipif(platform.machine() != "x86_64",
                                reason="HotSpot is read on x86-64 only")


@pytest.fixture(scope="module")
def jars(tmp_path_factory):
    folder = tmp_path_factory.mktemp("java")
    subprocess.run(["javac", "-J-XX:TieredStopAtLevel=1", "-d", folder, *SOURCES], check=True)
    for jar, package in ("shop.jar", "com"), ("vendor.jar", "org"):
        subprocess.run(["jar", "cf", jar, package], cwd=folder, check=True)
    return f"{folder}/vendor.jar:{folder}/shop.jar"


def place(function, mark):
    """The frame of a function at the line that has this comment."""
    [(file, line)] = [(source.name, number) for source in SOURCES
                      for number, text in enumerate(source.read_text().splitlines(), 1)
                      if text.endswith(f"// {mark}")]
    return f"{'org.vendor' if file == 'Client.java' else 'com.shop'}.{function}", file, line


def java_frames(entry):
    return [frame for frame in entry["frames"] if frame["language"]]


def functions(entry):
    return [frame["function"] for frame in java_frames(entry)]


def places(entry):
    """Those of the program, up to where it started the thread."""
    return [(frame["function"], frame["file"], frame["line"]) for frame in java_frames(entry)
            if re.match(r"(com.shop|org.vendor)\.\w+\.(?!lambda)", frame["function"])]


class Program:
    def __init__(self, process):
        assert process.stdout.readline() == b"ready\n"
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        self.pid = int(children[0]) if children else process.pid
        self.recording = None

    def tids(self, name):
        """The kernel has only the start of a name."""
        found = set()
        for comm in Path(f"/proc/{self.pid}/task").glob("*/comm"):
            with contextlib.suppress(OSError):
                if comm.read_bytes()[:10].strip() == name.encode()[:10]:
                    found.add(int(comm.parent.name))
        return found

    def record_until(self, is_enough):
        """The samples of one recording. A loaded machine may need a longer one."""
        for attempt in range(7):
            self.recording = Path(f"recording{attempt}").resolve()
            whywait("record", "-p", self.pid, "-d", 0.25 * 2**attempt * STRETCH,
                    "-o", self.recording)
            entries = stacks_in(self.recording, self.pid)
            if is_enough(entries):
                return entries
        pytest.fail(f"too little was recorded: {[functions(entry) for entry in entries]}")

    def of(self, entries, name, *kinds):
        tids = self.tids(name)
        return [entry for entry in entries if entry["tid"] in tids and entry["kind"] in kinds]

    def blocked(self):
        """By name, the sample of each blocked thread, once all have got to their last waits."""
        def latest(entries):
            return {name: entry for name in BLOCKED for entry in self.of(entries, name, "polled")}

        def has_settled(entries):
            found = latest(entries)
            # A thread that waits for a monitor may wake up now and then to look.
            moving = [name for name in BLOCKED - {"monitor-waiter"}
                      if self.of(entries, name, "cpu", "switch", "waker")]
            return set(found) == BLOCKED and not moving and all(
                re.match(r"\[monitor]|.*\.(park|sleep|wait|read)", "".join(functions(entry)[:1]))
                for entry in found.values())
        return latest(self.record_until(has_settled))


@contextlib.contextmanager
def started(java, jars, options, *scenes, before=()):
    with running(*before, java, "-XX:-UsePerfData", *options, "-cp", jars, "com.shop.Orders",
                 *scenes, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Program(process)


def check_blocked(program):
    found = program.blocked()
    fetch = place("Client.fetch", "fetch")
    assert places(found[HOLDER]) == [fetch, place("Orders.hold", "hold")]
    assert places(found["monitor-waiter"]) == [place("Orders.enter", "enter")]
    assert places(found["signal-waiter"]) == [place("Orders.await", "await")]
    assert places(found[DEEP])[0] == fetch and len(functions(found[DEEP])) == MOST_FRAMES
    assert [name for name in found if "[monitor]" in functions(found[name])] == ["monitor-waiter"]
    assert [frame["function"] for frame in java_frames(found[HOLDER]) if frame["own"]] == [
        "com.shop.Orders.hold", "com.shop.Orders.lambda$start$0"]
    assert {name: entry["holder"] for name, entry in found.items() if entry["holder"]} == \
        dict.fromkeys(WAITERS, found[HOLDER]["tid"])
    names = {thread["tid"]: thread["name"]
             for thread in Report(program.recording, with_text=False).json["threads"]}
    assert [names[entry["tid"]] for entry in found.values()] == list(found)
    return found


def is_hidden(function):
    """Some versions of jstack leave these out."""
    return "$$Lambda" in function or function == "java.lang.Thread.runWith"


def jstack(java, pid):
    """By tid, each frame's function and line."""
    text = subprocess.run([java.with_name("jstack"), str(pid)], check=True, capture_output=True,
                          encoding="utf-8", errors="replace").stdout
    return {int(tid, 0): [(function, int(line) if line else None) for function, line
                          in re.findall(r"\tat (\S+?)\(.*?(?::(\d+))?\)", frames)
                          if not is_hidden(function)]
            for tid, frames in re.findall(r"(?s) nid=(\w+)(.*?)\n\n", text)}


@each_java
@pytest.mark.parametrize("options", MODES.values(), ids=MODES)
def test_blocked_threads_have_the_frames_that_jstack_gives(here, java, jars, options):
    with started(java, jars, options, "block") as program:
        found = check_blocked(program)
        theirs = jstack(java, program.pid)
    for name, entry in found.items():
        ours = [(frame["function"], frame["line"]) for frame in java_frames(entry)
                if not frame["function"].startswith("[") and not is_hidden(frame["function"])]
        assert ours == theirs[entry["tid"]][:MOST_FRAMES if name == DEEP else None], name


@each_java
def test_a_container_with_wide_pointers_and_what_a_scrub_keeps(here, java, jars):
    with started(java, jars, ["-XX:-UseCompressedOops"], "block",
                 before=["unshare", "--pid", "--mount-proc", "--fork"]) as program:
        check_blocked(program)
    whywait("convert", program.recording, "--scrub", "-o", "scrubbed")
    text = whywait("dump", "scrubbed", "--stacks").stdout
    assert "java.util.concurrent.locks.LockSupport.park" in text
    assert not re.search("shop|vendor|Orders|Client", text)


@each_java
def test_hot_code_has_its_inlined_frames(here, java, jars):
    hot = [place(f"Orders.{name}", name) for name in ("checksum", "price", "place", "compute")]

    def has_inlined(entries):
        return sum(places(entry) == hot and java_frames(entry)[0]["inlined"]
                   for entry in entries) >= 5

    with started(java, jars, ["-XX:+UseG1GC"], "compute") as program:
        entries = program.of(program.record_until(has_inlined), "computer", "cpu")
    for entry in entries:
        # Only the innermost frame may be somewhere else in its method.
        assert places(entry)[1:] == hot[len(hot) - len(places(entry)):][1:]
    assert sum(map(bool, map(places, entries))) >= 0.8 * len(entries)


@each_java
def test_short_waits_are_not_taken_for_the_ones_before_them(here, java, jars):
    fetch, contend = place("Client.fetch", "fetch"), place("Orders.contend", "contend")
    expected = {
        "Unsafe_Park": [place("Orders.napLeft", "napLeft"), place("Orders.alternate", "left")],
        "JVM_Sleep": [fetch, place("Orders.napRight", "napRight"),
                      place("Orders.alternate", "right")]}
    with started(java, jars, [], "alternate", "contend", "contend", "contend") as program:
        def waits(entries, call):
            return [places(entry) for entry in program.of(entries, "alternator", "switch")
                    if places(entry) and
                    any(frame["function"].startswith(call) for frame in entry["frames"])]

        def at_monitor(entries):
            return [places(entry) for entry in program.of(entries, "contender", "switch")
                    if functions(entry)[:1] == ["[monitor]"]]

        entries = program.record_until(lambda entries: [contend] in at_monitor(entries) and all(
            len(waits(entries, call)) >= 3 for call in expected))
        for call, stack in expected.items():
            assert all(wait == stack for wait in waits(entries, call))


@each_java
def test_a_collection_stops_the_thread_that_allocates_and_the_others(here, java, jars):
    with started(java, jars, ["-XX:+UseSerialGC", "-Xmx16m"], "allocate", "compute") as program:
        def labelled(entries, name, label):
            return [places(entry) for entry in program.of(entries, name, "switch")
                    if functions(entry)[:1] == [label]]

        entries = program.record_until(lambda entries: (
            [place("Orders.allocate", "allocate")]
            in labelled(entries, "allocator", "[garbage collection]") and
            any(stack[-1:] == [place("Orders.compute", "compute")]
                for stack in labelled(entries, "computer", "[safepoint]"))))
        assert not labelled(entries, "computer", "[garbage collection]")


def test_a_version_that_is_not_known_keeps_its_native_frames(here, data):
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "libjvm.so",
                    ROOT / "tests/programs/future_jvm.c"], check=True)
    with running("sleep", 1000, env={**os.environ, "LD_PRELOAD": f"{here}/libjvm.so"}) as process:
        eventually(lambda: "nanosleep" in Path(f"/proc/{process.pid}/stack").read_text())
        whywait("record", "-p", process.pid, "-d", 0.3 * STRETCH)
    entries = stacks_in(data, process.pid)
    assert entries and all(entry["frames"] and not java_frames(entry) for entry in entries)
    assert any("99.1.2" in str(warning) for warning in Report(data).json["warnings"])
