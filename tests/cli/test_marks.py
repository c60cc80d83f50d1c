"""What the marks of whywait.h change in an analysis."""
import json

import pytest
from pytest import approx

from forge import Forgery, fields, file_of, ns, zstd_stored
from product import Report, whywait
from story import Story, pipeline


def spin(story, start, end, name, releaser, lock="0x10"):
    story.log(start, name, f"whywait_spin_begin: lock={lock}")
    story.log(end, releaser, "whywait_spin_release: lock=0x10")
    story.log(end + 0.01, name, f"whywait_spin_end: lock={lock}")


def test_a_spin_is_a_wait_for_whoever_releases_it():
    story = Story("spinner", "holder")
    for ms in range(0, 200, 10):
        spin(story, ms + 2, ms + 9, "spinner", "holder")
        story.sleep(ms + 1, ms + 8.9, "holder")
    report = Report(story.end(200))
    edge = report.edges["spinner", "holder"]
    assert edge["count"] == 20 and edge["wait_s"] == approx(0.14) == edge["spin_s"]
    assert report.thread("spinner")["running_s"] == approx(0.06)
    assert report.edges["holder", "timer"]["weight_s"] == approx(20 * (0.0079 + 0.0069))


def test_the_release_of_another_lock_ends_no_spin():
    story = Story("spinner", "holder")
    spin(story, 2, 9, "spinner", "holder", lock="0x20")
    assert Report(story.end(20)).thread("spinner")["blocked_s"] == 0


def test_a_spin_that_never_ends_is_an_open_wait():
    story = Story("spinner")
    story.log(5, "spinner", "whywait_spin_begin: lock=0x10")
    edge = Report(story.end(20)).edges["spinner", "unknown"]
    assert edge["open"] == 1 and edge["wait_s"] == approx(0.015)


def woken_three_times():
    story = Story("worker", "noise", "giver", "other")
    for start, end, waker in (10, 20, "noise"), (21, 30, "noise"), (31, 50, "giver"):
        story.wait(start, end, "worker", waker)
    story.log(20.5, "worker", "whywait_false_wakeup:")
    story.log(30.5, "worker", "whywait_false_wakeup:")
    return story.end(60)


def test_false_wake_ups_join_the_waits_and_credit_the_last_waker():
    report = Report(woken_three_times())
    edge = report.edges["worker", "giver"]
    assert report.wakers("worker") == {"giver"}
    assert edge["count"] == 1 and edge["wait_s"] == approx(0.04)


def test_a_false_wake_up_that_wakes_another_stays_a_run():
    story = woken_three_times()
    story.wait(5, 20.7, "other", "worker")
    report = Report(story)
    assert report.edges["worker", "noise"]["wait_s"] == approx(0.01)
    assert report.edges["worker", "giver"]["wait_s"] == approx(0.029)


def test_a_progress_point_picks_the_flow_and_gives_its_rate():
    story = pipeline("quiet")
    for ms in range(0, 200, 20):
        story.sleep(ms + 1, ms + 19, "quiet")
    assert Report(story.end(200)).top[0] == "slow"
    for ms in range(0, 200, 20):
        story.log(ms + 19.5, "quiet", "whywait_progress: name=one order")
    report = Report(story)
    assert report.top == ("quiet", "timer", None), report
    assert report.first["progress_per_s"] == approx(50) and "'one order' 50" in report.text
    assert report.json["progress"] == [{"name": "one order", "count": 10, "per_s": approx(50)}]
    assert Report(story, "--focus", "slow").top[0] == "slow"


def scoped_sleeps():
    story = Story("worker")
    for ms in range(0, 200, 10):
        story.log(ms + 0.5, "worker", "whywait_scope_begin: name=ask the bank")
        story.sleep(ms + 1, ms + 7, "worker")
        story.log(ms + 7.5, "worker", "whywait_scope_end:")
        story.sleep(ms + 8, ms + 10, "worker")
    return story.end(200)


def test_a_scope_is_the_cause_of_the_waits_within_it():
    table = json.loads(whywait("latency", "-", "--format", "json",
                               input=str(scoped_sleeps())).stdout)
    assert [(row["cause"], row["count"]) for row in table["causes"]][0] == ("ask the bank", 20)


def test_a_scope_is_an_item_of_its_own():
    report = Report(scoped_sleeps(), "--what-if", "worker:ask the bank=0")
    scopes = [limit["scope"] for limit in report.first["limits"] if limit["resource"] == "timer"]
    assert scopes == ["ask the bank", None] and "within 'ask the bank'" in report.text
    assert report.first["what_if"]["gain"] == approx(2.5, abs=0.1)


def with_marks(folder, *marks, ending=((17, fields(0)),)):
    """Each mark is (ms, kind, pid, tid, number, name). Threads 5 and 6 run for 100 ms."""
    forgery = Forgery()
    forgery.resume(0, (5, "t5", "R", -1), (6, "t6", "R", -1))
    forgery.switch(0, 0, 0, 0, 5)
    forgery.switch(0, 1, 0, 0, 6)
    records, previous = b"", 0
    for ms, kind, *rest in marks:
        step = ns(ms) - previous
        records += fields(kind, 2 * step if step >= 0 else -2 * step - 1, *rest)
        previous = ns(ms)
    forgery.save(folder, 100)
    (folder / "marks").write_bytes(
        file_of([(16, fields(len(records), zstd_stored(records))), *ending]))
    return folder


def test_marks_are_put_in_order_and_unknown_kinds_are_skipped(tmp_path):
    folder = with_marks(tmp_path / "r", (20, 5, 5, 5, 0, "b"), (15, 99, 5, 5, 0, ""),
                        (10, 5, 5, 5, 0, "a"))
    events = map(json.loads, whywait("dump", folder, "--format", "json").stdout.splitlines())
    assert [(event["time_s"], event["cpu"], event["fields"]) for event in events
            if event["event"].startswith("whywait")] == [(0.01, None, {"name": "a"}),
                                                         (0.02, None, {"name": "b"})]


def test_a_process_cannot_speak_for_the_threads_of_another(tmp_path):
    folder = with_marks(tmp_path / "r", (10, 5, 5, 5, 0, "own"), (20, 5, 5, 6, 0, "forged"))
    assert [rate["name"] for rate in Report(folder).json["progress"]] == ["own"]


def test_lost_marks_withhold_the_rate(tmp_path):
    report = Report(with_marks(tmp_path / "r", (10, 5, 5, 5, 0, "a"), (20, 0, 5, 0, 7, "")))
    assert "lost_marks" in report.warnings and report.json["progress"][0]["per_s"] is None


@pytest.mark.parametrize("ending", [(), ((16, b"\x05\x01x"),)])
def test_a_damaged_file_is_named_and_can_be_salvaged(tmp_path, ending):
    folder = with_marks(tmp_path / "r", (10, 5, 5, 5, 0, "a"), ending=ending)
    assert "file marks: byte" in whywait("report", folder, status=1).stderr
    assert Report(folder, "--salvage").json["progress"][0]["count"] == 1
