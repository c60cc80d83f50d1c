"""The names of causes in a report, and the 'is' lines that give them."""
import re

import pytest

from product import Report, whywait
from story import Story, pipeline


def alone(wait, *frames):
    """One thread waits 8 ms in every 10, with these kernel frames."""
    story = Story("app")
    for ms in range(0, 300, 10):
        wait(story, ms + 2, ms + 10, "app")
    stack = "".join(f" => {frame}\n" for frame in frames)
    return re.sub("prev_state=[SD].*\n", lambda line: line[0] + stack, str(story))


@pytest.mark.parametrize("trace, resource, cause", [
    (alone(Story.sleep), "timer", "sleep"),
    (alone(Story.sleep, "schedule", "do_nanosleep"), "timer", "sleep"),
    (alone(Story.sleep, "schedule", "balance_dirty_pages"), "timer", "memory.writeback"),
    (alone(Story.request, "io_schedule", "vfs_fsync_range"), "disk", "disk.sync"),
    (alone(Story.request, "io_schedule", "filemap_read"), "disk", "disk.read"),
    (alone(Story.request, "io_schedule", "do_swap_page", "handle_mm_fault"), "disk", "memory.swap"),
    (pipeline(), "cpu", None),
], ids=["no stack", "sleep", "dirty pages", "fsync", "read", "swap", "computing"])
def test_a_limit_names_its_cause(trace, resource, cause):
    limit = Report(trace).first["limits"][0]
    assert (limit["resource"], limit["cause"]) == (resource, cause)


def latency(tmp_path, rules, status):
    (tmp_path / "rules").write_text(rules)
    return whywait("latency", "-", "--causes", tmp_path / "rules", status=status,
                   input=alone(Story.sleep, "schedule", "do_nanosleep"))


@pytest.mark.parametrize("kind", ["any", "handoff", "lock", "device", "sleep", "kernel-timer",
                                  "poll"])
def test_each_kind_may_be_given(tmp_path, kind):
    rules = f"cause our nap\n is our.nap {kind} # why\n kernel do_nanosleep\n"
    assert "our nap" in latency(tmp_path, rules, 0).stdout


@pytest.mark.parametrize("rules, line", [
    ("is our.nap sleep", 1), ("cause x\n is", 2), ("cause x\n is our.nap", 2),
    ("cause x\n is sleep", 2), ("cause x\n is our.nap # sleep", 2),
    ("cause x\n\n is our.nap slumber", 3), ("cause x\n is our.nap idle", 2),
])
def test_a_bad_is_line_is_named_by_file_and_line(tmp_path, rules, line):
    done = latency(tmp_path, rules, 2)
    assert f"{tmp_path / 'rules'}:{line}: 'is' " in done.stderr and not done.stdout
