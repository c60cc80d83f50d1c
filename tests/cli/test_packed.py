"""What BPF recorded, in files that no recorder would write or that chance would seldom give."""
import json

import pytest

from forge import fields, file_of, ns, zstd_stored
from forge_foreign import handovers
from forge_packed import (AT_FILE, AT_FUTEX, DROPPED, EVENTS, FILE, LOSS, NOT_SINCE, SINCE, SWITCH,
                          THREAD, PackedForgery, event, events_section)
from product import Report, whywait

WAITER, WAKER = 5, 6


def started():
    forgery = PackedForgery()
    forgery.resume(0, (WAITER, "waiter", "R", -5), (WAKER, "waker", "R", -5))
    return forgery


def saved(folder, waits, samples, forgery=None):
    """Each wait is the keywords of its switch, and each sample (its wait, its key, its frames)."""
    forgery = forgery or started()
    forgery.switch(0, 0, 0, 0, WAITER)
    forgery.switch(0, 1, 0, 0, WAKER)
    for index, wait in enumerate(waits):
        forgery.switch(10 * index + 2, 0, WAITER, 1, 0, **wait)
        forgery.waking(10 * index + 10, 1, WAKER, WAITER)
        forgery.switch(10 * index + 10.01, 0, 0, 0, WAITER)
    data = forgery.save(folder / "data", 10 * len(waits) + 1)
    records, count = b"", 0
    for index, key, frames in samples:
        records += b"".join(fields(7, fields(frame)) for frame in frames)
        numbers = range(count, count := count + len(frames))
        records += fields(8, fields(ns(10 * index + 2.001), 0, WAITER, WAITER, 0, 0, "",
                                    len(frames), *numbers, 0, b"", 0, "", key))
    (data / "samples").write_bytes(
        file_of([(14, fields(len(records), zstd_stored(records))), (15, b"")]))
    return data


def sites_of(data):
    return Report(data).edges["waiter", "waker"]["sites"]


def test_one_stack_serves_every_wait_with_its_key(tmp_path):
    waits = [{"call": "read", "key": 1 + (index % 4 == 3)} for index in range(20)]
    data = saved(tmp_path, waits, [(0, 1, ["common"]), (3, 2, ["rare"])])
    assert {site["stack"][0]: (site["count"], site["sampled"]) for site in sites_of(data)} == \
        {"common": (15, 1), "rare": (5, 1)}


def test_a_grace_period_needs_no_timer_in_the_trace(tmp_path):
    data = saved(tmp_path, [{"call": "read", "key": 1}] * 20, [(0, 1, ["synchronize_rcu"])])
    report = Report(data)
    assert "kernel.grace_period" in {limit["cause"] for finding in report.findings
                                     for limit in finding["limits"]}


def test_a_key_that_was_seen_with_two_stacks_is_not_trusted(tmp_path):
    samples = [(0, 1, ["early"]), (19, 1, ["late"])]
    data = saved(tmp_path, [{"call": "read", "key": 1}] * 20, samples)
    assert {site["stack"][0]: (site["count"], round(site["sampled"], 2))
            for site in sites_of(data)} == {"early": (10, 0.1), "late": (10, 0.1)}


def test_a_polled_stack_overrules_the_key_for_its_own_wait(tmp_path):
    data = saved(tmp_path, [{"call": "read", "key": 1}] * 20, [])

    def frame(name):
        return fields(10, fields(name, "program", 1, 0))

    def sample(ms, kind, key, *frames):
        return fields(8, fields(ns(ms), kind, WAITER, WAITER, 0, 0, "", 0, 0, b"", len(frames),
                                *frames, "", key))
    records = b"".join([*map(frame, ["read", "common", "rare"]), sample(2.001, 0, 1, 0, 1),
                        sample(55, 3, 0, 0, 2), sample(75, 3, 0, 0)])
    (data / "samples").write_bytes(
        file_of([(14, fields(len(records), zstd_stored(records))), (15, b"")]))
    assert {site["stack"][-1]: site["count"] for site in sites_of(data)} == \
        {"common": 19, "rare": 1}


def test_a_wait_without_a_key_borrows_only_from_its_own_call(tmp_path):
    waits = [{"call": "read", "key": 1}, *[{"call": "read"}, {"call": "futex"}] * 5]
    [site] = sites_of(saved(tmp_path, waits, [(0, 1, ["reading"])]))
    assert site["count"] == 6 and site["inferred"] == pytest.approx(5 / 6)


def test_a_file_is_named_though_it_is_described_after_its_first_wait(tmp_path):
    waits = [{"call": "fsync", "key": 1, "at": (AT_FILE, 9 << 32 | 3)}] * 5
    data = saved(tmp_path, waits, [(0, 1, ["__x64_sys_fsync"])])
    assert sites_of(data)[0]["file"] is None
    with open(data / "cpu1", "ab") as file:
        file.write(file_of([events_section(
            ns(51), ns(50.5), b"\0", event(FILE, WAKER, first=9, text=b"/data/log"))])[12:])
    assert sites_of(data)[0]["file"] == "/data/log"


@pytest.mark.parametrize("modes, waits_a_call", [([SINCE], 1), ([SINCE, NOT_SINCE, NOT_SINCE], 3)])
def test_calls_are_counted_and_not_their_waits(tmp_path, modes, waits_a_call):
    forgery = started()
    forgery.switch(0, 0, 0, 0, WAITER)
    for index, mode in enumerate(modes * 12):
        forgery.switch(10 * index + 1, 0, WAITER, 2, 0, "fsync", 1, mode=mode)
        forgery.add(10 * index + 10, 0, 12, 0, context=2)
        forgery.add(10 * index + 10, 0, 2, 0, first=WAITER, context=2)
        forgery.switch(10 * index + 10.01, 0, 0, 0, WAITER)
    data = forgery.save(tmp_path / "data", 120 * len(modes) + 1)
    records = fields(7, fields("__x64_sys_fsync")) + fields(
        8, fields(ns(1.001), 0, WAITER, WAITER, 0, 0, "", 1, 0, 0, b"", 0, "", 1))
    (data / "samples").write_bytes(
        file_of([(14, fields(len(records), zstd_stored(records))), (15, b"")]))
    limit = Report(data).first["limits"][0]
    assert limit["waits_per_s"] / limit["rate_per_s"] == pytest.approx(waits_a_call, rel=0.05)
    assert limit["mean_s"] == pytest.approx(0.009 * waits_a_call, rel=0.05)


def test_a_dump_names_threads_and_calls_in_every_event(tmp_path):
    forgery = started()
    forgery.add(0, 0, THREAD, 0, first=WAITER, second=WAITER, text=b"renamed")
    data = saved(tmp_path, [{"call": "futex", "key": 7, "at": (AT_FUTEX, 0x1000)}], [], forgery)
    events = list(map(json.loads, whywait("dump", data, "--format", "json").stdout.splitlines()))
    assert [event["fields"] for event in events if event["fields"].get("prev_state") == "S"] == [{
        "prev_comm": "renamed", "prev_pid": WAITER, "prev_state": "S", "next_comm": "swapper/0",
        "next_pid": 0, "call": "futex", "futex": "0x1000", "stack_key": 7}]


def test_a_loss_is_unknown_time_and_drops_are_told(tmp_path):
    forgery = handovers(started())
    forgery.add(260, 0, LOSS, 0, wide=40)
    forgery.meta += [(DROPPED, fields(ns(100), 3, 1)), (DROPPED, fields(ns(200), 4, 1))]
    report = Report(forgery.save(tmp_path / "data", 300))
    assert report.recording["events"]["lost_by_cpu"] == [40, 0]
    assert report.thread("waiter")["unknown_s"] >= 0.059
    assert report.recording["dropped"] == {"stacks": 7, "events": 2}
    assert {"lost_events", "dropped_stacks", "missed_events"} <= set(report.warnings)


def test_what_a_later_version_adds_is_skipped_and_never_passes_a_scrub(tmp_path):
    forgery = handovers(started())
    forgery.add(205, 0, 200, WAITER, text=b"SECRET")
    data = forgery.save(tmp_path / "data", 210)
    assert Report(data).edges["waiter", "waker"]["count"] == 20
    whywait("convert", data, "--scrub", "-o", tmp_path / "out")
    assert "unknown" in whywait("dump", data).stdout
    assert "unknown" not in whywait("dump", tmp_path / "out").stdout


PLAIN = event(SWITCH, 0)
DAMAGE = {
    "half an event": events_section(0, ns(205), b"\0", PLAIN[:12]),
    "text beyond the end": events_section(0, ns(205), b"\0", event(FILE, 0, text=b"x")[:24]),
    "too few times": events_section(0, ns(205), b"\0", PLAIN * 2),
    "too many times": events_section(0, ns(205), b"\0\0", PLAIN),
    "a time beyond all": events_section(0, ns(205), fields(1 << 62), PLAIN),
    "not zstd": (EVENTS, fields(0, ns(205), 1, b"hello", 24, b"hello")),
    "pages": (12, fields(0, 0, b"")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_located_and_can_be_salvaged(tmp_path, damage):
    forgery = handovers(started())
    forgery.pages[0].append(DAMAGE[damage])
    data = forgery.save(tmp_path / "data", 210)
    said = whywait("report", data, status=1).stderr
    assert "file cpu0: byte " in said and "--salvage" in said
    assert Report(data, "--salvage").edges["waiter", "waker"]["count"] >= 19
