"""One trace, in every shape that text comes in."""
import gzip
import re
import zlib

import pytest

from foreign import saved, shape_of
from product import Report, whywait
from story import HARDIRQ, Story, pipeline

TEXT = str(pipeline())
NAMES = ["Web Content", "a:1 [2] b", "x-12", "(sd-pam)", "größe 東", "a ==> b", "#1", "7", "ab 12"]


def as_trace_cmds(text):
    text = re.sub(r"prev_comm=(.*) prev_pid=(\d+) prev_prio=120 prev_state=(\w) ==> "
                  r"next_comm=(.*) next_pid=(\d+) next_prio=120",
                  r"     \1:\2 [120] \3 ==> \4:\5 [120]", text)
    return "cpus=3\nCPU 0 is empty\n" + re.sub(r" \(-------\) (\[\d+\]) d..2.", r" \1", text)


def as_perfs(text):
    return re.sub(r"-(\d+) \(-------\) (\[\d+\]) d..2. (\S+) ", r" \1 \2 \3 sched:", text)


def page(data):
    return ("<!DOCTYPE html>\n<script>" + "x" * 200000 + "\nvar a = '[1]';\n</script>\n"
            '<script class="trace-data" type="application/text">\nPROCESS DUMP\nUSER PID\n'
            "</script>\n" + data + '<script class="trace-data">\n{"traceEvents": []}</script>\n')


FORMS = {
    "CRLF": TEXT.replace("\n", "\r\n").encode(),
    "BOM": TEXT.encode("utf-8-sig"),
    "CR": TEXT.replace("\n", "\r").encode(),
    "UTF-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + TEXT).encode("utf-16-be"),
    "UTF-16 without a mark, in gzip": gzip.compress(TEXT.encode("utf-16-le")),
    "blank lines": ("\n\n" + TEXT.replace("\n", " \n\n")).encode(),
    "no last newline": TEXT.rstrip().encode(),
    "atrace": ("capturing trace... done\nTRACE:\n" + TEXT).encode(),
    "atrace -z": b"TRACE:\n" + zlib.compress(TEXT.encode()),
    "systrace": page(f'<script class="trace-data">\n{TEXT}</script>\n').encode(),
    "old systrace": page('<script>\n var linuxPerfData = "\\\n' + TEXT.replace("\n", "\\n\\\n")
                         + "</script>\n").encode(),
    "latency": re.sub(r" \(-------\) \[0*(\d+)\] (\S+) 50\.0*(\d+):", r"  \1\2 \3us+:",
                      TEXT).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_makes_no_difference(tmp_path, form):
    report = Report(saved(tmp_path, FORMS[form]))
    assert shape_of(report) == shape_of(Report(TEXT)) and not report.warnings


@pytest.mark.parametrize("form", [str, as_trace_cmds, as_perfs])
@pytest.mark.parametrize("name", NAMES)
def test_any_name_is_read(form, name):
    report = Report(form(TEXT.replace("slow", name)))
    assert report.top == (name, "cpu", None) and report.thread(name)["tid"] == 101
    assert "unreadable_lines" not in report.warnings


def test_lines_that_are_no_events_are_counted_and_the_first_is_quoted():
    cut = TEXT.rstrip()[:-len("0 next_prio=120")]
    report = Report("root@db:~# cat trace\n" + cut)
    [warning] = report.json["warnings"]
    assert "2 lines" in warning["message"] and "root@db:~# cat trace" in warning["message"]
    assert report.top[0] == "slow" and len(report.json["threads"]) == 2


def test_perf_scripts_stacks_name_the_code():
    story = Story("writer")
    for ms in range(0, 200, 10):
        story.sleep(ms + 1, ms + 10, "writer")
    stack = ("\tffffffff8110 __schedule+0x1 ([kernel.kallsyms])\n"
             "\tffffffff8120 __x64_sys_nanosleep+0x1 ([kernel.kallsyms])\n"
             "\t        4011 back_off(int, char)+0x2a (/opt/my app/server (deleted))\n\n")
    text = re.sub(r"(prev_state=S.*\n)", lambda found: found[1] + stack, str(story))
    limit = Report(as_perfs(text)).first["limits"][0]
    assert limit["call"] == "nanosleep" and limit["stack"][-1] == "back_off(int, char)"


def test_trace_cmds_losses_are_seen():
    lines = TEXT.splitlines(keepends=True)
    report = Report("".join(lines[:20] + ["CPU:1 [12 EVENTS DROPPED]\n"] + lines[20:]))
    assert report.recording["events"]["lost"] == 12


def test_what_a_trace_lacks_is_said_with_the_command_that_captures_it():
    story = pipeline("sleeper")
    for ms in range(0, 200, 10):
        story.block(ms + 1, "sleeper")
        story.waking(ms + 9, None, "sleeper", HARDIRQ)
        story.run(ms + 9, "sleeper")
    [warning] = Report(story).json["warnings"]
    assert "no timer or block events" in warning["message"]
    assert "trace-cmd record -e" in warning["message"]
    [warning] = Report(as_perfs(TEXT)).json["warnings"]
    assert "whichever thread" in warning["message"] and "perf record -a" in warning["message"]


def test_without_wake_ups_it_says_who_ran():
    report = Report(re.sub(".*sched_waking.*\n", "", TEXT))
    assert report.verdict == "undecided" and "fast ran for 40 ms" in report.first["notes"][0]


@pytest.mark.parametrize("start, way", [
    (b"\n\x05\x08\x01\x10\x02\x00\n\x02\x08\x01", "traceconv"), (b"\xfd7zXZ\0", "xzcat"),
    (b"\xc1\x1f\xfc\xc1", "babeltrace2"), (b'{"traceEvents": []}', "systemTraceEvents")])
def test_a_format_that_is_not_read_is_named(tmp_path, start, way):
    assert way in whywait("report", saved(tmp_path, start), status=1).stderr


def test_a_cut_compressed_file_is_refused_or_salvaged(tmp_path):
    path = saved(tmp_path, gzip.compress(TEXT.encode())[:-40])
    assert "compressed data: it is cut short" in whywait("report", path, status=1).stderr
    assert Report(path, "--salvage").top[0] == "slow"
