"""The formats, and the command line itself."""
import json
import subprocess

import pytest

from product import BIN, FIXTURES, WHYWAIT, Report, whywait
from story import Story, pipeline

HOSTILE = 'a"\\<b>&lt;\x1b[2J\udcff'


def draw(dot, language):
    done = subprocess.run(["dot", "-T" + language], input=dot, capture_output=True, text=True,
                          check=True)
    assert not done.stderr
    return done.stdout


def test_the_json_keeps_its_contract():
    report = Report(FIXTURES / "paper")
    edge = {"from", "to", "count", "wait_s", "weight_s"}
    assert report.json["schema"] == 1 and report.json["warnings"] == []
    for value, keys in [
        (report.recording, {"duration_s", "cpus", "complete", "events"}),
        (report.recording["events"], {"total", "switch", "lost"}),
        (report.json["threads"][0], {"tid", "pid", "name", "vertex", "in_scope", "running_s",
                                     "runnable_s", "blocked_s", "unknown_s"}),
        (report.json["vertices"][0], {"id", "kind", "name"}),
        (report.json["edges"][0], edge),
        (report.first, {"verdict", "summary", "from_s", "to_s", "knot", "waits", "limits"}),
        (report.first["waits"][0], edge),
        (report.first["limits"][0], {"vertex", "resource", "on", "share", "gain", "call", "stack"}),
    ]:
        assert keys <= value.keys()


def test_a_whole_text_report():
    assert Report(pipeline()).text == """\
everything      200 ms, 3 CPUs 40% busy

1. LIMITED: The limit is slow, on the CPU (100% of the time); fast is only waiting for it.
   It works on 1 CPU at a time, and the machine has more to give.

   Try                                                                                    throughput
     Run 2 slow workers in place of 1, if its work can be shared out (the CPUs fill at    up to x2.0
       about 2.5, for x2.5).
     Halve the CPU time of slow.                                                                x2.0

   Who waits for whom: fast -> slow

Details of finding 1
   Most waiting ends at slow
   wait  fast -> slow                                                     160 ms in 20 waits

   The chain of work that sets the pace (the critical path) has                   share  if halved
     slow on the CPU                                                               100%      x2.00

   Halving the first item gives x2.00, and it is still the limit.

To see it drawn, with flame graphs:
   whywait report - -o report.html
"""


def test_dot_marks_the_knot_and_shapes_devices():
    dot = whywait("report", FIXTURES / "paper", "--format", "dot").stdout
    graph = json.loads(draw(dot, "json"))
    nodes = {node["label"].split("\\n")[0]: node for node in graph["objects"]}
    assert {name for name, node in nodes.items() if node.get("penwidth") == "3"} == \
        {"B", "nvme1n1"}
    assert (nodes["nvme1n1"]["shape"], nodes["B"]["shape"]) == ("cylinder", "box")
    assert len({edge["penwidth"] for edge in graph["edges"]}) > 1


def test_dot_stays_small_with_200_threads():
    names = [f"t{i}" for i in range(200)]
    story = Story("hub", *names)
    for name in names:
        for ms in range(0, 100, 10):
            story.wait(ms + 1, ms + 10, name, "hub")
    dot = whywait("report", "-", "--format", "dot", "--group", "none", input=str(story)).stdout
    assert len(json.loads(draw(dot, "json"))["objects"]) <= 16 and "185 lighter edges" in dot


def test_names_stay_text_in_every_format():
    text = str(pipeline(slow=HOSTILE))
    assert Report(text).top[0] == HOSTILE.replace("\udcff", "\ufffd")
    for arguments in ["report"], ["report", "--format", "dot"], ["dump"]:
        output = whywait(*arguments, "-", input=text).stdout
        assert "\x1b" not in output and "\udcff" not in output and "x1b[2J" in output
    svg = draw(whywait("report", "-", "--format", "dot", input=text).stdout, "svg")
    assert "a&quot;\\&lt;b&gt;&amp;lt;\\x1b[2J\\xff" in svg


def test_dump_lists_every_event_in_time_order():
    events = [json.loads(line) for line in
              whywait("dump", FIXTURES / "paper", "--format", "json").stdout.splitlines()]
    counts = Report(FIXTURES / "paper").recording["events"]
    assert [event["time_s"] for event in events] == sorted(event["time_s"] for event in events)
    assert sum(event["event"] == "sched_switch" for event in events) == counts["switch"]
    assert sum(event["cpu"] is not None for event in events) == counts["total"]
    assert len(whywait("dump", FIXTURES / "paper").stdout.splitlines()) == len(events)


def test_the_extension_picks_the_format(tmp_path):
    assert whywait("report", FIXTURES / "mutex", "-o", tmp_path / "out.json").stdout == ""
    assert json.loads((tmp_path / "out.json").read_text())["schema"] == 1


def test_the_input_is_never_overwritten(tmp_path):
    trace = tmp_path / "trace"
    trace.write_text(str(pipeline()))
    whywait("report", trace, "-o", trace, status=2)
    assert trace.read_text() == str(pipeline())


def test_a_failed_write_is_an_error():
    assert "No space" in whywait("report", FIXTURES / "mutex", "-o", "/dev/full", status=1).stderr
    with open("/dev/full", "w") as full:
        done = subprocess.run([WHYWAIT, "dump", FIXTURES / "mutex"], stdout=full,
                              stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"cannot write" in done.stderr


@pytest.mark.parametrize("arguments, words", [
    ("frobnicate", "frobnicate"), ("report --format jsno", "jsno"), ("report --nope", "--nope"),
    ("report -p", "needs a value"), ("report -p 1,x", "1,x"), ("bundle a b", "more than one"),
    ("report --from 2 --to 1", "--to"), ("report --group some", "some"), ("record -d 0", "'0'"),
    ("record -p 1 --comm x", "exclude each other"), ("dump --format dot", "dot"),
])
def test_misuse_is_named_and_exits_2(arguments, words):
    done = whywait(*arguments.split(), status=2)
    assert words in done.stderr and not done.stdout


def test_the_recorder_links_no_analysis_library():
    libraries = subprocess.check_output(["ldd", BIN / "whywait-record"], text=True)
    assert "libtracefs" in libraries and "igraph" not in libraries and "libdw" not in libraries
