"""A capture with a mistake in it gives the right answer, or says what it lacks."""
import json
import re
import struct

import pytest
from pytest import approx

from foreign import needs_shared, output_of, saved, shape_of, shared_traces, unpacked
from forge import format_of
from forge_foreign import DatForgery, KilledPerf, PerfForgery, handovers
from product import FIXTURES, Report, whywait
from story import Story, pipeline


def napping():
    """client waits for server, which mostly sleeps. The timer lands on bystander, on CPU 3."""
    story = Story("client", "server", "bystander")
    for ms in range(0, 1000, 10):
        story.wait(ms + 1, ms + 10, "client", "server")
        story.sleep(ms + 2, ms + 9, "server", landed_on="bystander")
    return str(story)


TEXT = napping()
LINES = TEXT.splitlines(keepends=True)


def check_napping(text):
    report = Report(text, "--comm", "client")
    assert report.top[:2] == ("server", "timer") and report.verdict == "limited", report
    assert report.first["limits"][0]["share"] == approx(0.7, abs=0.02)
    assert report.recording["trust"] == "whole"
    return report


def without(pattern, text=TEXT):
    return "".join(line for line in text.splitlines(keepends=True) if not re.search(pattern, line))


def check_refused(source, cause, remedy):
    """report, latency and diff all name the cause and the remedy, and give no figures."""
    report = Report(source)
    assert (report.verdict, report.recording["trust"]) == ("undecided", "unusable"), report
    assert not report.first["limits"] and "busy" not in report.text
    listed = json.loads(whywait("latency", source, "--format", "json").stdout)
    assert listed["undecided"] == report.first["summary"] and not listed["causes"]
    others = whywait("latency", source).stdout, whywait("diff", FIXTURES / "mutex", source).stdout
    for text in report.text, *others:
        words = " ".join(text.split())
        assert cause in words and remedy in words, text
        assert "Maximum" not in words and "CPUs used" not in words


@pytest.mark.parametrize("flags", [r"d.\g<1>2", r"dN\g<1>2.", r"d..\g<1>2.", r"d.L\g<1>211"])
def test_the_interrupt_flag_is_found_among_any_number(flags):
    assert not check_napping(re.sub(r"d\.(.)2\.", flags, TEXT)).warnings


@pytest.mark.parametrize("blank", ["....", "...1", "......."])
def test_flags_that_are_always_blank_count_as_none(blank):
    text = re.sub(r"d\..2\.", blank, TEXT)
    assert "by a device is credited" in check_napping(text).json["warnings"][0]["message"]
    [warning] = Report(without("hrtimer", text)).json["warnings"]
    assert "by a timer or a device is credited" in warning["message"]


@pytest.mark.parametrize("trailer", [
    "<stack trace>\n => __schedule\n => schedule", "<user stack trace>\n =>  <00007f0011>",
    "kernel_stack:         <stack trace >\n=> __schedule (ffffffff81a3b2c1)",
    "tlb_flush: pages:0 reason:flush on task switch (0)"])
def test_what_trails_a_switch_does_not_bring_the_thread_back(trailer):
    text = re.sub(r"(.*) sched_switch: .*\n", lambda found: f"{found[0]}{found[1]} {trailer}\n",
                  TEXT)
    assert check_napping(text).thread("server")["running_s"] == approx(0.3)


@pytest.mark.parametrize("note", ["##### CPU 3 buffer started ####", "CPU:3 [9000 EVENTS DROPPED]",
                                  "CPU:3 [LOST 9000 EVENTS]"])
def test_a_wrapped_buffer_is_read_from_where_every_cpu_has_events(note):
    start = next(i for i, line in enumerate(LINES) if "[003]" in line and " 50.609" in line)
    report = check_napping(without(r"\[003\]", "".join(LINES[:start])) + note + "\n"
                           + "".join(LINES[start:]))
    assert report.warnings == ["wrapped_buffer"] and len(report.findings) == 1
    assert report.first["from_s"] == approx(0.602) and "first 602 ms" in report.text


def test_a_wrapped_buffer_in_trace_dat(tmp_path):
    forgery = DatForgery()
    for ms in range(0, 400, 10):
        forgery.switch(ms + 2, 0, 5, 1, 0)
        if ms >= 300:
            forgery.switch(ms + 9.9, 1, 6, 0, 6, lost=9000 * (ms == 300))
            forgery.waking(ms + 10, 1, 6, 5)
        forgery.switch(ms + 10.01, 0, 0, 0, 5)
    report = Report(saved(tmp_path, forgery.as_bytes()))
    assert report.top == ("t6", "cpu", None) and report.warnings == ["wrapped_buffer"], report
    assert report.recording["observed_s"] == approx(0.09, abs=2e-4)


@pytest.mark.parametrize("text, cause, remedy", [
    (without(r"<idle>-0|bystander-102"), "'perf record' without -a", "whywait record"),
    ("".join(LINES[::7] + LINES[-1:]), "'perf record -F'", "whywait record"),
    ("#P:3\n" + without(r"\[00[03]\]"), "only some CPUs", "whywait record"),
    ("".join(sorted(LINES)), "sorted or joined", "in time order"),
    (TEXT.replace("d.h2.", "d..2."), "made the flags up", "whywait record"),
    (without("sched_switch"), "wake-ups but no context switches", "sched:sched_switch"),
], ids=["threads", "sampled", "cpus", "sorted", "flags", "switches"])
def test_a_trace_that_is_far_from_whole_gets_no_answer(tmp_path, text, cause, remedy):
    check_refused(saved(tmp_path, text.encode()), cause, remedy)


@pytest.mark.parametrize("missing, trust", [(4, "whole"), (20, "doubtful"), (60, "unusable")])
def test_the_share_of_violations_decides(missing, trust):
    text = re.sub(".*sched_waking: comm=server.*\n", "", TEXT, count=missing)
    report = Report(text, "--comm", "client")
    assert report.recording["trust"] == trust
    assert report.warnings == ["inconsistent"] * (trust != "whole")
    listed = " ".join(whywait("latency", "-", input=text).stdout.split())
    assert (f"{missing} of 200 sleeps end without a wake-up" in listed) == (trust != "whole")
    assert ("sched:sched_waking" in listed) == (trust != "whole")
    assert ("Maximum" in listed) == (trust != "unusable")


def test_a_thread_that_is_hidden_from_the_tracer_spoils_nothing():
    story = pipeline("hidden", "seen")
    for ms in range(1, 200, 5):
        story.switch(ms, None, "R", "hidden", 0)
        story.switch(ms + 1, None, "R", "seen", 0)
        story.switch(ms + 2, "seen", "R", None, 0)
    assert Report(story).recording["trust"] == "whole"


def script(folder, *options):
    return saved(folder, output_of("perf", "script", "--force", "--hide-call-graph", "-i",
                                   unpacked(folder, "pipeline.data"), *options))


@pytest.mark.parametrize("options", ["--show-task-events", "--show-mmap-events", "-F +misc"])
def test_perfs_own_records_and_columns_change_nothing(tmp_path, options):
    plain = Report(script(tmp_path))
    report = Report(script(tmp_path, *options.split()))
    assert shape_of(report) == shape_of(plain) and report.warnings == plain.warnings
    assert report.recording == plain.recording


def test_perf_scripts_losses_are_seen():
    lost = "   server 101 [002] 50.500000: PERF_RECORD_LOST lost 36\n"
    text = "".join(LINES[:400] + [lost] + LINES[400:])
    assert Report(text).recording["events"]["lost_by_cpu"] == [0, 0, 36]


@pytest.mark.parametrize("options, cause, remedy", [
    ("-F comm,pid,cpu,time,event,trace", "with pid and no tid", "-F comm,pid,tid,cpu"),
    ("--deltatime", "--deltatime", "in time order")])
def test_perf_script_without_ids_or_times_gets_no_answer(tmp_path, options, cause, remedy):
    check_refused(script(tmp_path, *options.split()), cause, remedy)


def test_cpu_samples_alone_are_no_scheduler_events(tmp_path):
    forgery = PerfForgery()
    for ms in range(100):
        forgery.tick(ms, 5, [0x7010])
    data = forgery.as_pipe().replace(b"sched_switch", b"other_events")
    check_refused(saved(tmp_path, data), "no scheduler events at all", "perf record -a -e sched:")


WHOLE = [*FIXTURES.glob("foreign/*"), *(meta.parent for meta in FIXTURES.rglob("meta"))]


@pytest.mark.parametrize("path", sorted(WHOLE), ids=lambda path: path.name)
def test_a_whole_capture_is_trusted(path):
    report = json.loads(whywait("report", path, "--format", "json").stdout)
    assert report["recording"]["trust"] == "whole"


@needs_shared
@pytest.mark.parametrize("path, switches, words", shared_traces())
def test_other_peoples_captures_are_trusted_if_they_have_switches(path, switches, words):
    assert Report(path).recording["trust"] == ("unusable" if switches in "0-" else "whole")


@pytest.mark.parametrize("has_success", [False, True])
@pytest.mark.parametrize("ids", [
    dict(switch=300, waking=303), dict(switch=300, waking=297), dict(waking=40, switch=300),
    dict(switch=300, exit=303, migrate=301, wakeup=298, waking=297),
    dict(switch=300, exit=297, migrate=299, wakeup=302, waking=303)], ids=str)
def test_a_killed_perfs_events_are_recognised_by_their_content(tmp_path, ids, has_success):
    report = Report(saved(tmp_path, handovers(KilledPerf(ids, has_success)).as_file()))
    assert report.top == ("t6", "cpu", None) and "no_sched_waking" not in report.warnings
    assert report.edges["t5", "t6"]["wait_s"] == approx(0.16)


def test_a_killed_perfs_sched_wakeup_is_not_taken_for_sched_waking(tmp_path):
    path = saved(tmp_path, handovers(KilledPerf(dict(switch=300, wakeup=298))).as_file())
    assert "no_sched_waking" in Report(path).warnings


@pytest.mark.parametrize("value", [b"", b"\1\0\0\0", b"some other use\0"])
def test_in_trace_dat_version_6_the_header_counts_the_cpus(tmp_path, value):
    option = struct.pack("<HI", 8, len(value)) + value
    report = Report(saved(tmp_path, handovers(DatForgery()).as_bytes(option)))
    assert report.top == ("t6", "cpu", None) and report.recording["cpus"] == 2


def test_a_repeated_warning_is_given_once_with_its_count(tmp_path):
    def sized(text):
        return struct.pack("<Q", len(text)) + text.encode()
    faulty = sized(format_of("sched_waking").replace("sched_waking", "sched_wakeup")
                   .replace("ID: 2", "ID: 9").replace("int pid", "int other"))
    data = handovers(PerfForgery()).as_pipe()
    at = data.index(b"sched\0") + 6
    size = data.index(b"\x17\x08\x44tracing") - 4
    more = 8 * faulty
    data = (data[:size] + struct.pack("<I", struct.unpack_from("<I", data, size)[0] + len(more))
            + data[size + 4:at] + struct.pack("<I", 2 + 8) + more + data[at + 4:])
    [warning] = Report(saved(tmp_path, data)).json["warnings"]
    assert warning["message"].endswith("such events are left out (8 times)")


@pytest.mark.parametrize("command, words", [
    ("perf sched timehist --force -i", "'perf sched timehist'.*the perf.data"),
    ("perf sched timehist --summary --force -i", "'perf sched timehist'.*the perf.data"),
    ("perf sched --force latency -i", "'perf sched latency'.*the perf.data"),
    ("perf sched --force map -i", "'perf sched map'.*the perf.data"),
    ("perf report --stdio --force -i", "'perf report'.*the perf.data"),
    ("perf script -F comm,tid,time,event,trace --force -i", "lacks a column.*default columns")])
def test_what_perf_prints_is_named(tmp_path, command, words):
    path = saved(tmp_path, output_of(*command.split(), unpacked(tmp_path, "pipeline.data")))
    assert re.search(words, whywait("report", path, status=1).stderr, re.S)


@pytest.mark.parametrize("command", ["report", "report --format json", "report --format html",
                                     "latency", "latency --format json"])
def test_what_whywait_prints_is_named(command):
    printed = whywait(*command.split(), FIXTURES / "mutex").stdout
    assert "give the recording" in whywait("report", "-", input=printed, status=1).stderr


@pytest.mark.parametrize("text, words", [
    ('execve("/bin/true", ["true"], 0x7ffc /* 4 vars */) = 0\n', "strace"),
    ("[pid  4100] 09:01:21.428610 brk(NULL)       = 0x5559fe93d000 <0.000053>\n", "strace"),
    (" Performance counter stats for 'true':\n", "'perf stat'"),
    ("  true  41 383.239647:    250000 cpu-clock:u:  7f01 main+0xb (/bin/true)\n", "CPU samples"),
    (TEXT.replace(" ", "\xa0"), "no-break spaces")], ids=lambda text: text[:14])
def test_other_text_is_named(text, words):
    assert words in whywait("report", "-", input=text, status=1).stderr
