"""Whether a sleep sets the pace of the work or holds it up."""
import random

import pytest

from product import Report
from story import SOFTIRQ, Story


def exchange(next_alarm, sleeper="client", processes=False):
    """One side sleeps and then speaks; the other computes for a varying time and speaks back."""
    dice = random.Random(1)
    story, other = Story("server", "client"), {"client": "server", "server": "client"}[sleeper]
    if processes:
        story.pids.update(story.tids)
    now, alarm = 0.1, 0
    for _ in range(100):
        alarm = next_alarm(dice, now, alarm)
        done = alarm + dice.uniform(0.5, 3)
        story.wait(now, alarm + 0.2, other, sleeper)
        story.sleep(now + 0.1, alarm, sleeper)
        story.wait(alarm + 0.25, done, sleeper, other)
        now = done + 0.1
    return story


def by_the_clock(dice, now, alarm):
    return alarm + 10


def for_a_fixed_time(dice, now, alarm):
    return now + 10


def for_a_random_time(dice, now, alarm):
    return now + dice.uniform(1, 20)


def has_both_readings(report):
    return any("cannot tell" in note and "To settle it" in note for note in report.first["notes"])


def test_a_sleep_that_makes_up_for_delays_sets_the_pace():
    report = Report(exchange(by_the_clock))
    assert report.verdict == "unsaturated" and not has_both_readings(report), report
    assert report.first["pacing"] == {"limit": 0, "paces": True, "certain": True}
    assert "pace" in report.first["limits"][0]["gain_withheld"]


@pytest.mark.parametrize("sleep", [for_a_fixed_time, for_a_random_time])
def test_a_sleep_that_follows_a_completion_may_be_either(sleep):
    report = Report(exchange(sleep))
    assert report.verdict == "limited" and has_both_readings(report), report
    assert report.first["limits"][0]["cause"] == "sleep"


@pytest.mark.parametrize("sleep", [by_the_clock, for_a_fixed_time, for_a_random_time])
def test_a_sleep_between_a_request_and_its_answer_never_paces(sleep):
    report = Report(exchange(sleep, "server", processes=True), "--comm", "server")
    assert report.verdict == "limited" and report.top == ("server", "timer", None), report
    assert has_both_readings(report) == (sleep is by_the_clock)


def test_the_pause_of_a_servers_client_is_likely_pacing():
    report = Report(exchange(for_a_fixed_time, processes=True), "--comm", "server")
    assert report.verdict == "unsaturated" and has_both_readings(report), report


def test_two_fixed_sleeps_by_turns_are_no_clock():
    story = Story("feeder", "worker")
    for ms in range(0, 1000, 10):
        story.sleep(ms + 0.5, ms + 4.5, "worker")
        story.sleep(ms + 4.8, ms + 9.8, "worker")
        story.wait(ms + 1, ms + 10, "feeder", "worker")
    assert Report(story).verdict == "limited"


def test_a_packet_that_a_timer_sent_is_no_sleep_of_the_waiters():
    """As when a delayed ACK lets the rest of a reply go."""
    story = Story("client", "server")
    for ms in range(0, 2000, 41):
        story.wait(ms + 0.4, ms + 41.2, "server", "client")
        story.block(ms + 0.3, "client")
        for event in ("softirq_entry: vec=1 [action=TIMER]", "timer_expire_entry: timer=1",
                      "netif_rx: dev=lo skbaddr=a1 len=52", "timer_expire_exit: timer=1",
                      "softirq_exit: vec=1 [action=TIMER]", "softirq_entry: vec=3 [action=NET_RX]",
                      "netif_receive_skb: dev=lo skbaddr=a1 len=52"):
            story.log(ms + 41, None, event, SOFTIRQ)
        story.waking(ms + 41, None, "client", SOFTIRQ)
        story.log(ms + 41, None, "softirq_exit: vec=3 [action=NET_RX]", SOFTIRQ)
        story.run(ms + 41, "client")
    report = Report(story)
    assert report.verdict == "limited" and report.first["limits"][0]["cause"] == "tcp.delayed_ack"
    assert "Recording with BPF" in report.first["notes"][0], report
    assert report.first["pacing"] is None and "TCP_NODELAY" in report.first["advice"]
