"""The cascade, pseudo threads and groups."""
import random
from collections import Counter

import pytest
from pytest import approx

from product import Report
from story import Story


def weights(story):
    report = Report(story, "--group", "none")
    return {ends: round(1000 * edge["weight_s"], 3) for ends, edge in report.edges.items()
            if edge["weight_s"]}


def test_weight_is_added_down_the_chain():
    story = Story("A", "B", "C")
    story.wait(10, 110, "A", "B")
    story.wait(30, 90, "B", "C")
    assert weights(story) == {("A", "B"): 100, ("B", "C"): 120}


def test_two_waiters_triple_the_holders_disk_wait():
    story = Story("X", "Y", "H")
    story.wait(0, 100, "X", "H")
    story.wait(0, 100, "Y", "H")
    story.request(10, 89, "H")
    assert weights(story) == {("X", "H"): 100, ("Y", "H"): 100, ("H", "8:0"): 237,
                              ("8:0", "H"): 21}


def random_waits(chance, names):
    """Each is (start, end, waiter, waker). Waking is rare enough for deep chains to form."""
    waits, blocked = [], {}
    for now in range(1, 600):
        running = [name for name in names if name not in blocked]
        name = chance.choice(names)
        if name not in blocked and len(running) > 1:
            blocked[name] = now
        elif name in blocked and chance.random() < 0.4:
            waits.append((blocked.pop(name), now, name, chance.choice(running + ["timer"])))
    return waits


def cascade(waits, wait, start, end, totals):
    """The paper's recursion."""
    totals[wait[2:]] += end - start
    for inner in waits:
        if inner[2] == wait[3] and inner[0] < end and inner[1] > start:
            cascade(waits, inner, max(start, inner[0]), min(end, inner[1]), totals)


@pytest.mark.parametrize("seed", range(20))
def test_cascade_weights_equal_the_recursive_definition(seed):
    chance = random.Random(seed)
    names = [f"t{i}" for i in range(chance.randint(2, 25))]
    waits, story, expected = random_waits(chance, names), Story(*names), Counter()
    for wait in waits:
        if wait[3] == "timer":
            story.sleep(*wait[:3])
        else:
            story.wait(*wait)
        cascade(waits, wait, wait[0], wait[1], expected)
    assert len(waits) > 50 and weights(story) == dict(expected)


def test_a_disks_idle_time_is_split_by_the_submitters_bytes():
    story = Story("small", "large", "kworker/0:1H")
    story.request(0, 10, "small", sectors=8, issuer="kworker/0:1H")
    story.request(5, 20, "large", sectors=24, issuer="kworker/0:1H")
    report = Report(story.end(100))
    assert report.wakers("8:0") == {"small", "large"}
    assert report.edges["8:0", "small"]["weight_s"] == approx(0.020)
    assert report.edges["8:0", "large"]["weight_s"] == approx(0.060)
    assert report.vertex("8:0")["queue_depth"] == approx(25 / 20)


def test_a_flush_completes_at_another_sector():
    story = Story("a")
    story.log(10, "a", "block_rq_issue: 8,0 FF 0 () 0 + 0 [a]")
    story.log(30, "a", "block_rq_complete: 8,0 FF () 18446744073709551615 + 0 [0]")
    story.log(30, "a", "block_rq_complete: 8,0 WS () 0 + 0 [0]")
    assert Report(story.end(100)).vertex("8:0")["busy_s"] == approx(0.020)


def test_a_request_whose_completion_was_missed_does_not_saturate_the_disk():
    story = Story("a")
    story.log(1, "a", "block_rq_issue: 8,0 R 4096 () 5 + 8 [a]")
    story.request(10, 20, "a")
    assert Report(story.end(100)).vertex("8:0")["busy_s"] == approx(0.010)


def test_a_links_capacity_can_be_given():
    story = Story("a")
    for ms in range(100):
        story.log(ms, "a", "net_dev_queue: dev=eth0 skbaddr=a1 len=1000")
        story.log(ms, "a", "net_dev_xmit: dev=eth0 skbaddr=a1 len=1000 rc=0")
    report = Report(story.end(100), "--link-speed", "eth0=10")
    assert report.edges["eth0", "a"]["weight_s"] == approx(0.020)


def groups(story, *options):
    threads = Report(story, *options).json["threads"]
    name_of = {tid: name for name, tid in story.tids.items()}
    return sorted(sorted(name_of[thread["tid"]] for thread in threads if thread["vertex"] == vertex)
                  for vertex in {thread["vertex"] for thread in threads})


def test_names_group_but_for_a_trailing_index():
    story = Story("pool-1-thread-7", "pool-1-thread-8", "pool-2-thread-7", "sha256sum", "sha1sum")
    assert groups(story.end(10)) == [["pool-1-thread-7", "pool-1-thread-8"], ["pool-2-thread-7"],
                                     ["sha1sum"], ["sha256sum"]]
    assert len(groups(story, "--group", "none")) == 5


def test_names_with_one_hash_stay_apart():
    """Their bytes, folded one by one with hash_mix, give the same 64 bits."""
    assert len(groups(Story("cBcendavFCcla", "bBEmulvyiBufz").end(10))) == 2


def test_two_programs_do_not_share_a_group():
    story = Story("web", "io#1", "db", "io#2")
    story.pids.update({"web": 100, "io#1": 100, "db": 102, "io#2": 102})
    for name in story.tids:
        story.block(5, name)
    assert len(groups(story)) == 4


def test_namesakes_with_other_jobs_come_apart():
    story = Story("app#busy", "app#1", "app#2", "app#tick", "app#idle")
    story.block(0, "app#idle")
    for ms in range(0, 200, 10):
        story.wait(ms + 1, ms + 10, "app#1", "app#busy")
        story.wait(ms + 2, ms + 10, "app#2", "app#busy")
        story.sleep(ms + 0.2, ms + 10, "app#tick")
    assert groups(story) == [["app#1", "app#2"], ["app#busy"], ["app#idle"], ["app#tick"]]


def test_short_lived_threads_wait_for_their_creator_while_none_is_alive():
    story = Story("main", pid=100)
    for i in range(10):
        story.create(10 * i + 6, "main", f"request#{i}", flags=0x10000)
        story.block(10 * i + 10, f"request#{i}", "X")
    report = Report(story)
    assert report.edges["request", "main"]["weight_s"] == approx(0.060)
    assert {thread["pid"] for thread in report.threads("request")} == {100}
