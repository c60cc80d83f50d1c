"""JavaScript frames, and the jobs of libuv's pool, against what the program itself knows."""
import contextlib
import json
import os
import platform
import subprocess
from pathlib import Path

import pytest

import runtimes
from product import whywait
from recorder import STRETCH, eventually, running

PROGRAM = Path(__file__).resolve().parents[1] / "programs" / "node_frames.js"
NODES = runtimes.installed("node")


@pytest.fixture(params=NODES.values(), ids=NODES)
def node(request, here):
    if platform.machine() != "x86_64":
        pytest.skip("Node.js is read on x86-64 only")
    package = here / "node_modules" / "relay"
    package.mkdir(parents=True)
    (package / "index.js").write_text("exports.relay = function relay(call, value) {\n"
                                      "  call(value);\n};\n")
    return request.param


@contextlib.contextmanager
def started(*command):
    with running(*command, stdout=subprocess.PIPE, text=True) as process:
        yield process.pid, process.stdout.readline()


def record(pid, is_wanted):
    """Records until there are stacks of the wanted sort, which a busy machine may delay."""
    stacks = []

    def has_some():
        name = f"take-{len(os.listdir())}"
        whywait("record", "-p", pid, "-d", 0.25 * STRETCH, "-o", name)
        stacks.extend(runtimes.stacks_in(name, pid))
        return any(map(is_wanted, stacks))

    eventually(has_some)
    return stacks


def line_of(text):
    lines = PROGRAM.read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if text in line]
    return number


def script(stack):
    return [frame for frame in stack["frames"] if frame["language"] == "javascript"]


def names(stack):
    return [frame["function"] for frame in script(stack)]


def has(stack, text):
    return any(text in frame["function"] for frame in stack["frames"])


def is_napping(stack):
    return has(stack, "futex_wait") and has(stack, "FutexEmulation") and has(stack, "nap")


def assert_agrees(stack, told):
    """V8 names a function as the program sees it, so it may have no name where one was inferred."""
    frames = [frame for frame in script(stack) if frame["file"]]
    calls = [call for call in json.loads(told) if call[1]][:len(frames)]
    assert [(frame["file"], frame["line"]) for frame in frames] == \
        [(file, line) for _, file, line in calls]
    for frame, (name, file, _) in zip(frames, calls):
        assert frame["own"] == (file == str(PROGRAM))
        if not file.startswith("node:"):
            assert frame["function"] == (name or "<anonymous>")


@pytest.mark.parametrize("calls", [0, 300, 3000000], ids=["interpreted", "baseline", "optimized"])
def test_a_blocked_stack_is_the_one_that_the_program_sees(node, calls):
    with started(node, PROGRAM, "naps", calls) as (pid, told):
        stacks = record(pid, is_napping)
    for stack in filter(is_napping, stacks):
        assert_agrees(stack, told)
        assert names(stack)[-1] == "processTimers"
        assert has(stack, "uv_run")
    # The loop's buffer of events lies over the frames of the timers that it has run.
    assert not [stack for stack in stacks if has(stack, "epoll_wait") and script(stack)]


def test_closures_that_the_collector_has_moved_get_no_wrong_names(node):
    with started(node, PROGRAM, "churn") as (pid, told):
        stacks = record(pid, lambda stack: is_napping(stack) and has(stack, "fresh"))
    for stack in filter(is_napping, stacks):
        if "[unknown]" not in names(stack):
            assert_agrees(stack, told)


def test_a_deep_stack_that_blocked_earlier_keeps_its_inner_frames(node):
    with started(node, PROGRAM, "deep", 400) as (pid, told):
        stack = next(filter(is_napping, record(pid, is_napping)))
    assert_agrees(stack, told)
    assert names(stack).count("descend") > 80


def test_a_loop_inside_a_call_keeps_the_callers(node):
    with started(node, PROGRAM, "shell", 100) as (pid, _):
        stacks = record(pid, lambda stack: has(stack, "epoll") and script(stack))
    stack = next(stack for stack in stacks if has(stack, "epoll") and script(stack))
    own = [frame["line"] for frame in stack["frames"] if frame["own"]]
    assert "execSync" in names(stack)
    assert own[:2] == [line_of("execSync("), line_of("return depth ?")]


def test_a_worker_thread_in_a_container_is_named(node):
    inside = ["unshare", "--pid", "--mount", "--fork", "--mount-proc"]
    with started(*inside, node, PROGRAM, "worker") as (parent, told):
        pid = int(Path(f"/proc/{parent}/task/{parent}/children").read_text())
        stack = next(filter(is_napping, record(pid, is_napping)))
    assert stack["tid"] != pid
    assert_agrees(stack, told)


def profiled_stacks(node):
    subprocess.run([node, "--cpu-prof", "--cpu-prof-name=profile", PROGRAM, "spin", "0.2"],
                   check=True, stdout=subprocess.DEVNULL)
    calls = {call["id"]: call for call in json.loads(Path("profile").read_text())["nodes"]}

    def below(call, stack):
        if call["callFrame"]["url"].endswith(PROGRAM.name):
            stack = (call["callFrame"]["functionName"] or "<anonymous>", *stack)
        return {stack}.union(*(below(calls[child], stack) for child in call.get("children", [])))

    return below(calls[1], ())


def test_a_running_stack_has_its_inlined_functions(node):
    def is_inlined(stack):
        return names(stack)[:1] == ["scramble"] and script(stack)[0]["inlined"]

    with started(node, PROGRAM, "spin", 600) as (pid, _):
        stack = next(filter(is_inlined, record(pid, is_inlined)))
    own = [frame for frame in script(stack) if frame["own"]]
    assert [frame["line"] for frame in own[1:]] == \
        [line_of("sum += scramble"), line_of("checksum(1000)"), line_of("cases[isMainThread")]
    eventually(lambda: tuple(frame["function"] for frame in own) in profiled_stacks(node))


def test_a_collection_keeps_the_function_that_allocated(node):
    def is_collecting(stack):
        return has(stack, "Heap::CollectGarbage") and has(stack, "hoard")

    with started(node, PROGRAM, "collect") as (pid, _):
        stack = next(filter(is_collecting, record(pid, is_collecting)))
    assert names(stack)[:2] == ["hoard", "collect"]


def jobs_in(stacks, state):
    return {(*names(stack), stack["frames"][-1]["line"]) for stack in stacks
            if stack["kind"] == "task" and stack["state"] == state}


def test_queued_jobs_name_the_functions_that_wait_for_them(node, here):
    for i in range(4):
        os.mkfifo(f"pipe{i}")
    with started(node, PROGRAM, "pool", here / "pipe") as (pid, _):
        stacks = record(pid, lambda stack: stack["kind"] == "task")
    assert jobs_in(stacks, "pool") == {
        ("fs", "onLatePipe", line_of("// late")),
        ("pbkdf2", "login", line_of("// pbkdf2")),
        ("scrypt", "derive", line_of("// scrypt")),
        ("fs", "load", line_of("// fs")),
        ("fs", "onRead", line_of("// readFile")),
        ("zlib", "onZipped", line_of("// zlib")),
        ("getaddrinfo", "onAddress", line_of("// getaddrinfo")),
    }


def test_a_job_that_has_left_the_queue_holds_the_pool(node):
    def is_running(stack):
        return stack.get("holds") and len(stack["frames"]) > 1

    with started("env", "UV_THREADPOOL_SIZE=1", node, PROGRAM, "crowd") as (pid, _):
        stacks = record(pid, is_running)
    for stack in filter(is_running, stacks):
        assert names(stack) == ["pbkdf2", "hash"]
        assert stack["frames"][-1]["line"] == line_of("// crowd")


FUTURE_NODE = r'''
#include <stdio.h>
#include <unistd.h>
const char *versions __asm__("_ZN4node11per_process8metadataE") = "99.1.0";
int major __asm__("_ZN2v88internal7Version6major_E") = 77;
int main(void) { puts("ready"); fflush(stdout); for (;;) usleep(1000); }
'''


def test_a_version_that_is_not_known_gets_native_frames_and_a_warning(here):
    subprocess.run(["cc", "-xc", "-", "-o", "future"], input=FUTURE_NODE, text=True, check=True)
    with started(here / "future") as (pid, _):
        stacks = record(pid, lambda stack: has(stack, "usleep"))
    assert not any(map(script, stacks))
    report = whywait("report", max(here.glob("take-*"), key=os.path.getmtime))
    assert "99.1.0" in report.stdout + report.stderr
