"""What a fix is worth, phases, and the verdicts that withhold a gain."""
import re

import pytest
from pytest import approx

from product import Report, whywait
from story import HARDIRQ, Story, pipeline


def two_stages(fast_ms):
    """slow takes 10 ms an item; fast takes fast_ms, and waits for it the rest of the time."""
    story = Story("fast", "slow")
    for ms in range(0, 1000, 10):
        story.wait(ms + fast_ms, ms + 10, "fast", "slow")
    return story


def top_of(report):
    return report.first["limits"][0]


def test_halving_the_only_limit_doubles_the_rate():
    report = Report(two_stages(2))
    assert top_of(report)["gain"] == approx(2, abs=0.03) and "still the limit" in report.text


@pytest.mark.parametrize("fast_ms, gain", [(8, 1.25), (9.7, 1.03)])
def test_a_second_wall_cuts_the_gain_short_and_is_named(fast_ms, gain):
    report = Report(two_stages(fast_ms))
    wall = top_of(report)["next_wall"]
    assert top_of(report)["gain"] == approx(gain, abs=0.03), report
    assert (report.name(wall["vertex"]), wall["resource"]) == ("fast", "cpu")


def test_a_last_stage_that_sleeps_over_each_item_is_a_wall_and_no_poller():
    story = Story("upload", "compress")
    for ms in range(0, 1000, 10):
        story.sleep(ms + 0.02, ms + 8, "upload")
        story.wait(ms + 8.02, ms + 10, "upload", "compress")
    report = Report(story)
    assert top_of(report)["gain"] == approx(1.25, abs=0.03), report


def test_the_cpus_are_a_wall():
    story = Story("app")
    story.add("hog")
    story.waking(0.5, "app", "hog")
    for ms in range(0, 1000, 10):
        story.switch(ms + 6, "app", "S", "hog", cpu=1)
        story.log(ms + 10, "hog", "hrtimer_expire_entry: hrtimer=1 function=hrtimer_wakeup",
                  HARDIRQ)
        story.waking(ms + 10, "hog", "app", HARDIRQ)
        story.log(ms + 10, "hog", "hrtimer_expire_exit: hrtimer=1", HARDIRQ)
        story.switch(ms + 10, "hog", "R+", "app", cpu=1)
    text = re.sub(r"\[00\d\]", "[000]", str(story))
    report = Report(text, "--comm", "app", "--what-if", "app:timer=0")
    assert report.first["what_if"]["gain"] == approx(1, abs=0.02), report
    assert "the number of CPUs" in report.first["outlook"]


def test_copies_of_a_rival_are_one_and_full_cpus_do_not_keep_it_from_giving_way():
    story = Story("app")
    turns = ["app", "xz#1", "xz#2", "xz#3"]
    for rival in turns[1:]:
        shell = rival.replace("xz", "sh")
        story.add(shell)
        story.pids[shell] = story.tids[shell]
        story.create(0.1, shell, rival)
        story.pids[rival] = story.tids[rival]
        story.block(0.2, shell)
        story.block(0.2, rival)
        story.waking(1, "app", rival)
    for ms in range(0, 1000, 2):
        story.switch(ms + 2, turns[ms // 2 % 4], "R+", turns[(ms // 2 + 1) % 4], cpu=1)
    report = Report(re.sub(r"\[00\d\]", "[000]", str(story)), "--comm", "app",
                    "--what-if", "app:runqueue=0.5")
    assert report.top == ("app", "runqueue", "xz"), report
    assert top_of(report)["share"] == approx(0.75, abs=0.01)
    assert top_of(report)["gain"] == approx(1.6, abs=0.05)
    assert report.first["what_if"]["gain"] == approx(top_of(report)["gain"], abs=0.01)


def test_what_if_takes_any_factor_and_several_items_at_once():
    def gain(*changes):
        options = [word for change in changes for word in ("--what-if", change)]
        return Report(two_stages(4), *options).first["what_if"]["gain"]
    assert gain("slow:cpu=0.8") == approx(1.25, abs=0.02)
    assert gain("slow=0") == approx(2.5, abs=0.1)
    assert gain("slow=0.25", "fa*:cpu=0.5") == approx(4, abs=0.2)
    assert gain("fast=0") == approx(1)


@pytest.mark.parametrize("change, status, words", [
    ("slow", 2, "GROUP[:WHAT]=FACTOR"), ("slow=2", 2, "from 0 to 1"), ("slow=nan", 2, "0 to 1"),
    ("nobody=0.5", 1, "no group"), ("slow:dsik=0.5", 1, "dsik")])
def test_a_bad_what_if(change, status, words):
    done = whywait("report", "-", "--what-if", change, input=str(pipeline()), status=status)
    assert words in done.stderr


def test_rates_and_means_count_the_whole_group():
    story = Story("db")
    for ms in range(0, 1000, 10):
        story.request(ms + 2, ms + 10, "db")
    limit = top_of(Report(story.end(1001)))
    assert (limit["rate_per_s"], limit["mean_s"]) == (approx(100, abs=2), approx(0.008))
    assert limit["gain"] == approx(1 / 0.6, abs=0.02)


def test_each_phase_has_its_finding_and_gains_are_over_the_whole_run():
    story = Story("db")
    for ms in range(0, 700, 10):
        story.request(ms + 0.1, ms + 10, "db")
    story.block(1000, "db", "X")
    report = Report(story)
    assert [(finding["phase"], finding["limits"][0]["resource"])
            for finding in report.findings] == [(1, "disk"), (2, "cpu")], report
    assert report.first["to_s"] == approx(0.7, abs=0.02)
    assert top_of(report)["gain"] == approx(1 / 0.65, abs=0.03)
    assert top_of(report)["phase_gain"] == approx(2, abs=0.05)


def test_a_rhythm_is_not_a_series_of_phases():
    story = Story("db")
    for ms in range(0, 1000, 100):
        story.request(ms + 40, ms + 100, "db")
    assert [finding["phase"] for finding in Report(story.end(1001)).findings] == [None]


def test_polling_is_named_and_has_no_gain():
    story = Story("poller", "boss")
    for start in range(0, 1000, 50):
        for ms in range(start, start + 48, 2):
            story.sleep(ms + 0.02, ms + 2, "poller")
        story.wait(start + 0.1, start + 49, "boss", "poller")
    report = Report(story)
    assert "likely polling" in report.text and top_of(report)["gain"] is None, report


def test_wake_ups_that_lead_to_nothing_are_named():
    story = Story("herd-1", "herd-2", "herd-3", "boss")
    for ms in range(0, 1000, 10):
        for number in 1, 2, 3:
            story.wait(ms + 0.05, ms + 10 + number / 100, f"herd-{number}", "boss")
    assert "wake-ups of herd-* are likely false" in Report(story).text


def test_a_reply_is_no_false_wake_up_however_little_it_leads_to():
    """As on one CPU, where the server is preempted by its reply and so never waits."""
    story = Story("client", "server")
    for ms in range(0, 1000, 10):
        story.wait(ms + 0.01, ms + 10, "client", "server")
    assert "false" not in Report(story).text


def test_threads_that_stop_with_their_waits_open():
    story = pipeline()
    story.block(201, "fast")
    story.block(202, "slow")
    report = Report(story.end(1000))
    assert [finding["verdict"] for finding in report.findings] == ["stopped", "limited"], report
    assert {report.ends(wait)[0] for wait in report.first["waits"]} == {"fast", "slow"}
    assert "cannot tell a deadlock" in report.first["summary"]


def test_waiting_for_kernel_locks_while_dying_does_not_hide_a_stop():
    story = pipeline("killer")
    story.block(1, "killer")
    story.run(989, "killer")
    for name in "fast", "slow":
        story.wait(201, 990, name, "killer")
        for ms in 990.1, 995.1:
            story.block(ms, name, "D")
            story.waking(ms + 3, "killer", name)
            story.run(ms + 3, name)
        story.log(993.2, name, "signal_deliver: sig=9 errno=0 code=0 sa_handler=0 sa_flags=0")
        story.block(999, name, "X")
    report = Report(story.end(1000))
    assert report.verdict == "stopped", report
    assert report.edges["fast", "killer"]["count"] == 2


def test_a_slow_death_does_not_hide_a_stop():
    story = pipeline("killer")
    story.block(1, "killer")
    story.run(979, "killer")
    for name in "fast", "slow":
        story.wait(201, 980, name, "killer")
        story.log(995, name, "signal_deliver: sig=9 errno=0 code=0 sa_handler=0 sa_flags=0")
        story.block(999, name, "X")
    assert Report(story.end(1000)).verdict == "stopped"


def test_a_flow_whose_client_left_has_not_stopped():
    story = pipeline()
    story.block(201, "fast", "X")
    story.block(202, "slow")
    assert [finding["verdict"] for finding in Report(story.end(1000)).findings] == ["limited"]


def test_no_gain_is_given_for_what_lies_outside():
    report = Report(pipeline(), "--comm", "*", "--exclude", "slow")
    assert top_of(report)["gain"] is None and "No gain is predicted" in report.text


def test_a_watchdog_that_hands_work_over_does_not_hold_it_up():
    """As in Go: while one worker computes, a watchdog finds that the other should take over."""
    story = Story("worker-1", "worker-2", "watchdog")
    for tick in range(2000):
        story.sleep(tick / 2 + 0.02, tick / 2 + 0.5, "watchdog")
    for turn, ms in enumerate(range(0, 1000, 10)):
        story.wait(ms + 0.01, ms + 10.01, f"worker-{turn % 2 + 1}", "watchdog")
    report = Report(story.end(1001))
    assert report.top == ("worker-*", "cpu", None) and top_of(report)["gain"] > 1.8, report


def test_no_gain_is_given_beside_a_busy_thread_that_it_seldom_meets():
    story = Story("left", "right")
    for ms in range(100, 1000, 200):
        story.wait(ms, ms + 0.1, "left", "right")
    limit = top_of(Report(story.end(1000)))
    assert limit["gain"] is None and "another busy thread" in limit["gain_withheld"]
