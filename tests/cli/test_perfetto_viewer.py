"""What Perfetto's own trace processor makes of the export."""
import re

import pytest

from perfetto_ui import started_viewer
from product import FIXTURES, Report, whywait
from story import HOSTILE_NAMES, Story, pipeline

MS = 10 ** 6
ON_THREADS = """(select slice.*, tid, thread.name as thread, process.name as process from slice
    join thread_track on track_id = thread_track.id join thread using (utid)
    left join process using (upid))"""
ON_TRACKS = "(select slice.*, track.name as track from slice join track on track_id = track.id)"
ARROWS = f"flow join {ON_THREADS} a on a.id = slice_out join {ON_THREADS} b on b.id = slice_in"


@pytest.fixture(scope="module")
def viewer():
    with started_viewer() as started:
        yield started


@pytest.fixture
def load(viewer, tmp_path):
    """Opens the export, checks what must hold of every one, and returns a way to run SQL."""
    def opened(*arguments, story=None):
        whywait("report", *arguments, "-o", tmp_path / "t.pftrace", input=story and str(story))
        viewer.open(tmp_path / "t.pftrace")
        rows = viewer.rows
        assert rows("select name, value from stats where value and severity != 'info'") == []
        assert rows("""select ts, name from slice
                       where dur < 0 or name is null or (depth and name != 'wakes')""") == []
        assert rows("select slice_out from flow order by 1") == \
            rows("select id from slice where name = 'wakes' order by 1")
        return rows
    return opened


def true_id(name, tid):
    moved = re.search(r" \(tid (\d+)\)$", name)
    return int(moved[1]) if moved else tid


def test_states_and_arrows_are_those_of_the_story(load):
    rows = load("-", story=pipeline().end(205))
    assert rows(f"select name, sum(dur) from {ON_THREADS} where thread = 'fast' group by 1") == \
        [("running", 45 * MS), ("waiting for slow", 160 * MS)]
    assert rows(f"select a.thread, a.ts, b.thread, b.ts from {ARROWS} order by 2") == \
        [("slow", ms * MS, "fast", ms * MS) for ms in range(10, 201, 10)]


@pytest.mark.parametrize("name", ["paper", "lab/deadlock", "lab/phases", "lab/processes",
                                  "lab/quota", "v2/lost", "v2/paused", "hosts/three-tiers",
                                  "hosts/loss"])
def test_findings_and_times_are_the_reports(name, load):
    rows, report = load(FIXTURES / name), Report(FIXTURES / name).json
    assert rows("select start_ts from trace_bounds") == [(0,)]
    assert set(rows(f"select name from {ON_TRACKS} where track = 'Findings'")) == \
        {(f"{number}. {finding['summary']}",)
         for number, finding in enumerate(report["findings"], 1)}
    running = rows(f"""select thread, tid, sum(dur) from {ON_THREADS}
                       where name = 'running' group by tid""")
    assert sorted((true_id(name, tid), ns) for name, tid, ns in running) == \
        sorted((thread["tid"], round(thread["running_s"] * 1e9))
               for thread in report["threads"] if thread["in_scope"] and thread["running_s"])


def test_hosts_stay_apart_and_arrows_cross_between_them(load):
    rows = load(FIXTURES / "hosts/slow-link")
    # Both hosts have a process 237, with the same thread ids.
    threads = rows(f"select distinct process, thread, tid from {ON_THREADS}")
    assert sorted((process.split()[0], thread.split()[0]) for process, thread, tid in threads
                  if true_id(thread, tid) == 244) == [("db:db", "db-1"), ("web:web", "web-1")]
    flights = rows(f"""select a.process, b.process, min(b.ts - a.ts) from {ARROWS}
                       where (a.process like 'db:%') != (b.process like 'db:%')
                       group by 1, 2""")
    assert [(sender.split()[0], receiver.split()[0]) for sender, receiver, _ in flights] == \
        [("db:db", "web:web"), ("web:web", "db:db")]
    assert all(ns > 20 * MS for _, _, ns in flights)


def test_a_requests_steps_add_up_and_a_wait_has_its_stack(load):
    rows = load(FIXTURES / "hosts/tail")
    requests = rows("""select child.name, sum(dur) from slice join track child
                       on track_id = child.id join track parent on child.parent_id = parent.id
                       where parent.name = 'Slowest requests' group by 1""")
    assert len(requests) == 20
    assert all(f": {ns / MS:.0f} ms, " in name for name, ns in requests)
    [(stack,)] = rows(f"""select string_value from {ON_THREADS} join args using (arg_set_id)
                          where thread like 'checkpointer%' and key like 'debug.%stack'
                          and dur between {300 * MS} and {450 * MS} limit 1""")
    assert "< write_checkpoint <" in stack


def test_a_disks_wakings_do_not_cover_its_busy_time(load):
    rows = load(FIXTURES / "slow-disk")
    assert rows(f"select distinct track, name from {ON_TRACKS} where track like 'nvme0%' "
                "order by 1") == [("nvme0n1", "wakes"), ("nvme0n1 busy", "busy")]


def test_names_stay_text(load):
    story = pipeline(*HOSTILE_NAMES)
    for ms, name in enumerate(HOSTILE_NAMES, 1):
        story.wait(ms, 100, name, "slow")
    assert set(load("-", story=story)(f"select thread from {ON_THREADS}")) == \
        {(name,) for name in ("fast", "slow", *HOSTILE_NAMES.values())}


def test_a_reused_id_is_another_thread(load):
    story = Story("parent", "first")
    story.wait(10, 20, "first", "parent")
    story.block(30, "first", "X")
    story.tids["second"] = story.tids["first"]
    story.log(40, "parent", f"task_newtask: pid={story.tids['second']} comm=parent "
                            "clone_flags=0 oom_score_adj=0")
    story.run(40, "second")
    story.wait(50, 80, "second", "parent")
    rows = load("-", story=story.end(100))
    assert rows(f"select thread, dur from {ON_THREADS} where name like 'waiting%' order by ts") == \
        [("first", 10 * MS), ("second (tid 101)", 30 * MS)]
