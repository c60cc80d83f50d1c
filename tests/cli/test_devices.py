"""Disks and links, as the kernel really traces them."""
import shutil

import pytest
from pytest import approx

from forge import fields, file_of, sections
from product import FIXTURES, Report
from story import SOFTIRQ, TASK, Story


def hash_mix(value, other):
    value = (value ^ other) * 0x9e3779b97f4a7c15 % 2**64
    return value ^ value >> 32


def test_requests_to_two_disks_stay_apart_though_their_hashes_are_equal():
    story, first = Story("a"), hash_mix(1, 8 << 20) ^ 1000
    minor = next(minor for minor in range(1, 99) if hash_mix(1, 8 << 20 | minor) ^ first < 2**63)
    requests = [("8,0", 1000, 10, 30), (f"8,{minor}", hash_mix(1, 8 << 20 | minor) ^ first, 20, 90)]
    for device, sector, start, end in requests:
        story.log(start, "a", f"block_rq_issue: {device} R 4096 () {sector} + 8 [a]")
        story.log(end, "a", f"block_rq_complete: {device} R () {sector} + 8 [0]")
    report = Report(story.end(100))
    assert report.vertex("8:0")["busy_s"] == approx(0.020)
    assert report.vertex(f"8:{minor}")["busy_s"] == approx(0.070)


def queue(story, ms, segments):
    story.log(ms, "a", f"net_dev_queue: dev=eth0 skbaddr=a1 len={66 + 1448 * segments}")


def send(story, ms, flags):
    story.log(ms, "a", f"net_dev_xmit: dev=eth0 skbaddr={len(story.lines):x}00 len=1514 rc=0",
              flags)


def busy_s(story):
    return Report(story.end(100)).vertex("eth0")["busy_s"]


@pytest.mark.parametrize("flags, delay_ms, busy", [(TASK, 0.01, 0), (SOFTIRQ, 0.2, 0.020)])
def test_a_link_is_busy_only_while_the_segments_of_a_packet_wait(flags, delay_ms, busy):
    story = Story("a")
    for ms in range(0, 100, 5):
        queue(story, ms, 5)
        for segment in range(1, 6):
            send(story, ms + segment * delay_ms, flags)
    assert busy_s(story) == approx(busy)


def test_a_segment_may_get_the_address_of_an_acknowledgement():
    story = Story("a")
    for ms in range(0, 100, 5):
        queue(story, ms, 5)
        send(story, ms + 0.01, TASK)
        story.log(ms + 0.02, "a", "net_dev_queue: dev=far0 skbaddr=b2 len=66", SOFTIRQ)
        story.log(ms + 0.03, "a", "net_dev_xmit: dev=far0 skbaddr=b2 len=66 rc=0", SOFTIRQ)
        story.log(ms + 0.04, "a", "net_dev_xmit: dev=eth0 skbaddr=b2 len=1514 rc=0", SOFTIRQ)
        for segment in range(3):
            send(story, ms + 0.05 + segment * 0.01, SOFTIRQ)
    assert busy_s(story) < 0.005


@pytest.mark.parametrize("is_seen", [True, False])
def test_a_standing_queue_of_large_packets_keeps_a_link_busy(is_seen):
    """It may have built up before the trace began."""
    story = Story("a")
    queue(story, 0, 8 if is_seen else 2)
    for ms in range(1, 101):
        send(story, ms, SOFTIRQ)
        if ms % 4 == 0:
            queue(story, ms + 0.9, 4)
    assert busy_s(story) == approx(0.100)


def test_without_net_dev_queue_nothing_shows_a_backlog():
    story = Story("a", "b")
    for ms in range(100):
        send(story, ms, TASK)
    story.block(1, "b")
    story.log(50, "a", "softirq_entry: vec=2 [action=NET_TX]", SOFTIRQ)
    story.waking(50, "a", "b", SOFTIRQ)
    story.log(50, "a", "softirq_exit: vec=2 [action=NET_TX]", SOFTIRQ)
    assert busy_s(story) == 0


def test_a_speed_that_a_link_exceeds_is_not_its_capacity(tmp_path):
    copy = shutil.copytree(FIXTURES / "slow-link", tmp_path / "copy")
    parts = sections((copy / "meta").read_bytes())
    (copy / "meta").write_bytes(file_of((kind, fields("slow0", 1) if kind == 4 else payload)
                                        for kind, payload in parts))
    unknown = Report(FIXTURES / "slow-link")
    assert Report(copy).vertex("slow0")["busy_s"] == unknown.vertex("slow0")["busy_s"] < \
        unknown.recording["observed_s"]
