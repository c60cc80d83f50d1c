"""Hangs and stalls across hosts, in which no bytes move."""
import pytest

from forge import chunk, fields, file_of, ns, record
from forge_hosts import Cluster, Dump, Machine
from forge_packed import SWITCH, WAKING
from product import Report, whywait

CONTEXT, SAMPLES, END = 13, 14, (15, b"")
FUNCTION, SAMPLE, FRAME, UNREAD_RECORD, CONNECTION = 7, 8, 10, 15, 16
RESUME, TASKS, TARGET, TARGET_PIDS, BY_PIDS = 7, 8, 5, 6, 2
POLLED, READER, ANSWER = 3, 5, 6
SERVERS, UNACCEPTED, HAS_UNREAD = 1, 2, 4
KERNEL = {ANSWER: ["tcp_recvmsg", "__x64_sys_recvfrom"],
          READER: ["sk_stream_wait_memory", "__x64_sys_sendto"]}
WEB, DB = "10.0.0.1", "10.0.0.2"


class Site(Machine):
    """Each thread is a process, and sleeps from the start unless it is among the busy."""

    def __init__(self, name, *threads, busy=(), parents=None, is_target=False, **options):
        self.parents, self.context, self.records, self.waits = parents or {}, [], [], 0
        super().__init__(name, *threads, "tick", **options)
        for thread in set(self.tids) - set(busy):
            self.sleep(0.01, thread)
        for ms in range(1, 1000, 100):
            self.wake(ms, "tick")
            self.sleep(ms + 0.01, "tick")
        if is_target:
            pids = [self.tids[thread] for thread in threads]
            self.meta += [(TARGET, fields(BY_PIDS, "")), (TARGET_PIDS, fields(*pids))]

    def resume(self, ms, *tasks):
        self.meta += [(RESUME, fields(ns(self.own(0)))), (TASKS, b"".join(
            fields(tid, tid, self.tids.get(self.parents.get(thread), 1), ord("R"), 0,
                   ns(self.own(-5)), thread.split("#")[0]) for thread, tid in self.tids.items()))]

    def sleep(self, ms, thread):
        self.log(ms, thread, SWITCH, small=1)

    def wake(self, ms, thread):
        self.log(ms, thread, WAKING, tid=0, first=self.tids[thread])
        self.run(ms + 0.001, thread)

    def has(self, thread, local, remote, flags=SERVERS, tid=0, ms=300):
        self.context.append(record(CONNECTION, local[0], remote[0], ns(self.own(ms)), local[1],
                                   remote[1], self.tids[thread], tid, flags))

    def waits_at(self, thread, function, blocker, local, remote, ms=300):
        tid, number = self.tids[thread], self.waits
        self.waits += 1
        self.has(thread, local, remote, 0, tid, ms)
        self.records += [
            *(record(FUNCTION, name) for name in KERNEL[blocker]),
            record(FRAME, function, "shop", 1, 0),
            record(SAMPLE, ns(self.own(ms)), POLLED, tid, tid, 0, 3, "", 2, 2 * number,
                   2 * number + 1, 0, "", 1, number, "", 0, 0, 0, 0, blocker)]

    def save(self, folder):
        super().save(folder)
        parts = [chunk(kind, *records)
                 for kind, records in ((CONTEXT, self.context), (SAMPLES, self.records)) if records]
        (folder / "samples").write_bytes(file_of([*parts, END]))
        return folder


def save(folder, *sites):
    cluster = Cluster()
    cluster.machines = list(sites)
    return cluster.save(folder)


def first_screen(report):
    return " ".join(" ".join(report.text.splitlines()[:24]).split())


def chain_of(report):
    return [(entry["waits_for"], (entry["peer"] or {}).get("host"))
            for entry in report.first["stuck"]]


def callback():
    """Both workers call db, whose calls back lie in their queue."""
    web = Site("web", "app", "app#2", "app#3", parents={"app#2": "app", "app#3": "app"},
               is_target=True)
    db = Site("db", "price", "price#2", offset_ms=7e6)
    for index, (worker, server) in enumerate((("app#2", "price"), ("app#3", "price#2"))):
        web.waits_at(worker, "get_price", ANSWER, (WEB, 4000 + index), (DB, 81))
        db.has(server, (DB, 81), (WEB, 4000 + index))
        db.waits_at(server, "get_tier", ANSWER, (DB, 5000 + index), (WEB, 80))
        web.has("app#2", (WEB, 80), (DB, 5000 + index), SERVERS | UNACCEPTED | HAS_UNREAD)
    web.context.append(record(UNREAD_RECORD, ns(900), 100, 80, 2, ns(100)))
    return web, db


def shipping(client=(WEB, 4000), server=(DB, 514), flags=SERVERS | HAS_UNREAD, name="db", busy=()):
    """The reader hands on to its child, which is busy. It sees the connection as given."""
    web = Site("web", "app", *busy, busy=busy, is_target=True)
    web.waits_at("app", "log_items", READER, (WEB, 4000), (DB, 514))
    db = Site(name, "relay", "parse", busy=["parse"], parents={"parse": "relay"}, offset_ms=7e6)
    db.has("relay", server, client, flags)
    return web, db


def test_a_cycle_of_calls_is_followed_through_both_hosts(tmp_path):
    report = Report(*save(tmp_path, *callback()))
    screen = first_screen(report)
    assert chain_of(report)[:2] == [("answer", "db"), ("unread", "web")]
    assert [entry["in_cycle"] for entry in report.first["stuck"]][:3] == [True, True, False]
    for words in ("looks like a deadlock: the calls go round", "at get_price", "at get_tier",
                  "10.0.0.1:80, which has not accepted", "port 80, lay unread", "begun together"):
        assert words in screen
    assert [host["error_s"] for host in report.json["hosts"]] == [0, None]


def test_one_host_alone_names_the_other(tmp_path):
    report = Report(save(tmp_path, *callback())[0])
    assert report.verdict == "stopped"
    assert report.first["stuck"][0]["peer"] == {"address": DB, "port": 81, "host": None}
    assert "for an answer from 10.0.0.2:81" in first_screen(report)
    assert "whywait record --hosts web,10.0.0.2" in first_screen(report)


def test_a_blocked_writer_leads_to_what_limits_its_reader(tmp_path):
    report = Report(*save(tmp_path, *shipping()))
    screen = first_screen(report)
    assert [finding["verdict"] for finding in report.findings] == ["stopped", "limited"]
    for words in ("a full socket to 10.0.0.2:514, whose reader is db:relay", "does not keep up",
                  "presumably for db:parse", "Finding 2 says", "The limit is db:parse"):
        assert words in screen


def test_a_stall_that_ended_just_before_the_recording_did_still_counts(tmp_path):
    web, db = shipping()
    web.wake(950, "app")
    web.sleep(951, "app")
    report = Report(*save(tmp_path, web, db))
    assert report.first["stuck"][0]["until_s"] == pytest.approx(0.95)
    assert "web:app stalled" in first_screen(report) and "db:relay" in first_screen(report)


def test_a_reader_with_nothing_to_read_is_not_blamed(tmp_path):
    report = Report(*save(tmp_path, *shipping(flags=SERVERS)))
    assert chain_of(report) == [("reader", "db")] and "db:parse" not in first_screen(report)
    assert "seems not to arrive" in first_screen(report)


@pytest.mark.parametrize("client, server, is_followed", [
    ((WEB, 4000), ("172.17.0.2", 5514), True), (("192.0.2.1", 4000), (DB, 514), True),
    (("192.0.2.1", 4000), (DB, 515), False), (("192.0.2.1", 4999), (DB, 514), False)])
def test_an_end_behind_a_nat_is_presumed_or_not_found(client, server, is_followed, tmp_path):
    save(tmp_path, *shipping(client, server))
    report = Report(tmp_path)
    assert report.first["stuck"][0]["holder_presumed"] == is_followed
    assert ("reader is presumably db:relay" if is_followed else "unless a NAT hides it") \
        in first_screen(report)


def test_an_end_that_two_hosts_have_is_not_followed(tmp_path):
    save(tmp_path, *shipping(), shipping(name="twin")[1])
    assert chain_of(Report(tmp_path)) == [("reader", None)]


def test_an_end_that_has_its_own_client_is_not_presumed(tmp_path):
    other = Site("other", "app")
    other.has("app", ("192.0.2.1", 4000), (DB, 514), 0)
    save(tmp_path, *shipping(("192.0.2.1", 4000)), other)
    assert chain_of(Report(tmp_path)) == [("reader", None)]


def test_a_silent_host_joins_others_that_keep_their_clocks(tmp_path):
    cluster = Cluster()
    web, db = shipping(busy=["serve"])
    front = cluster.machine("front", offset_ms=3e6, start_ms=100)
    cluster.machines += [web, db]
    cluster.link(front, web, threads=(None, "serve")).calls(from_ms=101)
    cluster.save(tmp_path)
    hosts = Dump(tmp_path).hosts
    assert [host["error_s"] is None for host in hosts.values()] == [False, False, True]
    assert hosts["front"]["offset_s"] - hosts["web"]["offset_s"] == pytest.approx(0.1, abs=0.001)
    assert any("whose reader is db:relay" in entry["text"]
               for finding in Report(tmp_path).findings for entry in finding["stuck"])


def test_a_few_late_messages_do_not_stand_in_the_way(tmp_path):
    cluster = Cluster()
    web, db = cluster.machines = shipping(busy=["serve"])
    link = cluster.link(web, db, threads=("serve", "parse"), delay_ms=300)
    for ms in 10, 20, 30:
        link.send(link.send(ms, link.client) + 1, link.server)
    report = Report(*cluster.save(tmp_path))
    assert "assumed_clocks" in report.warnings
    assert "whose reader is db:relay" in first_screen(report)


def test_hosts_with_nothing_between_them_join_only_if_recorded_together(tmp_path):
    web, db = save(tmp_path, Site("web", "app"), Site("db", "store"))
    assert "assumed_clocks" in Report(tmp_path).warnings
    error = whywait("report", web, db, status=1).stderr
    assert "a hang or a stall" in error and f"whywait report {web}" in error


def test_a_scrub_leaves_no_address(tmp_path):
    whywait("convert", save(tmp_path, *shipping())[0], "--scrub", "-o", tmp_path / "scrubbed")
    report = Report(tmp_path / "scrubbed")
    assert report.first["stuck"][0]["peer"] == {"address": None, "port": None, "host": None}
    assert "a full socket to another machine" in first_screen(report)


def test_an_address_that_is_none_is_damage(tmp_path):
    web = Site("web", "app")
    web.has("app", (WEB, 1), ("$(reboot)", 2))
    assert "a record is malformed" in whywait("report", *save(tmp_path, web), status=1).stderr
