"""Matching several hosts' messages and aligning their clocks, as 'whywait dump' shows them."""
import random
import resource
import shutil
import tarfile

import pytest
from forge import Forgery
from forge_hosts import Cluster, Dump
from product import whywait

YEAR_MS = 365 * 86400e3


def two(web=(), db=(), **link):
    cluster = Cluster()
    machines = (cluster.machine("web", **dict(web)),
                cluster.machine("db", **{"offset_ms": 81234.5, **dict(db)}))
    return cluster, cluster.link(*machines, **link)


def joined(cluster, folder, is_steady=True):
    """Checks what must hold of any join."""
    cluster.save(folder)
    dump = Dump(folder)
    machines = [machine for machine in cluster.machines if machine.name in dump.hosts]
    start, end = max(m.start_ms for m in machines), min(m.end_ms for m in machines)
    assert dump.hosts[machines[0].name]["error_s"] == 0
    for machine in machines:
        for ms in start, (start + end) / 2, end:
            miss = dump.shared_ms(machine, ms) - dump.shared_ms(machines[0], ms)
            assert abs(miss) <= dump.hosts[machine.name]["error_s"] * 1e3 + 1e-5, machine.name
    assert all(message["sent_s"] <= message["arrived_s"] for message in dump.messages)
    if is_steady:
        assert "clock" not in dump.warnings
        by_name = {machine.name: machine for machine in machines}
        for link in cluster.links:
            ends = link.client.machine, link.server.machine
            for name, sent, arrived in link.sent if all(m in machines for m in ends) else ():
                receiver = ends[by_name[name] is ends[0]]
                if start < sent < arrived < end:
                    assert (dump.shared_ms(by_name[name], sent)
                            <= dump.shared_ms(receiver, arrived) + 1e-5)
    return dump


def assert_all_matched(dump, link):
    """Each message that both ends saw has its own sender and time of sending."""
    for end in link.client, link.server:
        here, there = end.machine, link.other(end).machine
        found = {round(message["arrived_s"] * 1e3, 3): message for message in dump.messages
                 if (message["from"], message["from_socket"]) == (here.name, end.id)}
        seen = [(sent, arrived) for name, sent, arrived in link.sent if name == here.name
                and all(here.sees(sent + ms) for ms in (0, 0.5)) and there.sees(arrived)]
        for sent, arrived in seen:
            at = round(dump.shared_ms(there, arrived), 3)
            [message] = [found[key] for key in (round(at + step, 3) for step in (-1e-3, 0, 1e-3))
                         if key in found]
            assert message["tid"] == here.tids[end.thread]
            assert message["sent_s"] * 1e3 == pytest.approx(dump.shared_ms(here, sent), abs=0.006)


def refusal(*inputs, status=1, **options):
    error, hint = whywait("dump", *inputs, status=status, **options).stderr.splitlines()
    assert hint.startswith("whywait: hint: ")
    return error


@pytest.mark.parametrize("db, link", [
    ({}, {}),
    ({"offset_ms": YEAR_MS / 4}, {"nat": True}),
    ({"drift_ppm": 480}, {}),
    ({"drift_ppm": -450, "start_ms": 200, "end_ms": 900}, {"delay_ms": (0.02, 0.18)}),
    ({}, {"sequences": (2**32 - 5000, 2**32 - 100)}),
    ({"pauses": [(300, 500)]}, {}),
    ({"losses": [(300, 500)]}, {}),
], ids=["plain", "nat", "drift", "lopsided", "wrap", "pause", "loss"])
def test_a_connection_older_than_the_recordings(tmp_path, db, link):
    cluster, link = two(db=db, **link)
    link.calls(from_ms=-50)
    dump = joined(cluster, tmp_path)
    assert_all_matched(dump, link)
    [pair] = dump.pairs
    assert pair["connections"] == 1 and 200e-6 <= pair["round_trip_s"] < 215e-6
    assert dump.hosts["db"]["error_s"] < 250e-6 and not dump.warnings
    assert dump.hosts["db"]["drift_ppm"] == pytest.approx(-db.get("drift_ppm", 0), abs=30)
    shared_ms = db.get("end_ms", 1000) - db.get("start_ms", 0)
    assert dump.hosts["web"]["shared_s"] * 1e3 == pytest.approx(shared_ms, abs=0.3)


def test_drift_that_the_messages_do_not_show_is_none(tmp_path):
    cluster, link = two(db={"drift_ppm": 20})
    link.calls()
    assert joined(cluster, tmp_path).hosts["db"]["drift_ppm"] == 0


def test_the_error_covers_the_time_without_traffic(tmp_path):
    cluster, link = two(db={"drift_ppm": 500})
    link.calls(to_ms=50)
    assert 500e-6 < joined(cluster, tmp_path).hosts["db"]["error_s"] < 1200e-6


def test_a_send_that_returns_after_its_data_arrived(tmp_path):
    cluster, link = two()
    for ms in range(10, 990, 10):
        link.send(link.send(ms, link.client, returns_ms=0.4) + 1, link.server, returns_ms=0.4)
    dump = joined(cluster, tmp_path)
    assert_all_matched(dump, link)
    assert dump.hosts["db"]["error_s"] < 150e-6


def test_connections_on_one_port_with_nearly_the_same_numbers(tmp_path):
    cluster = Cluster()
    web, db = cluster.machine("web"), cluster.machine("db", offset_ms=777, start_ms=11.8)
    for index in range(40):
        link = cluster.link(web, db, client_port=5555, sequences=(index * 150, 9000 + index * 150))
        ms = link.connect(1 + index * 10)
        link.calls(ms + 0.1, ms + 8, serve_ms=1).close(ms + 9.3, link.client)
    dump = joined(cluster, tmp_path)
    for link in cluster.links[2:]:
        assert_all_matched(dump, link)
    last = [message for message in dump.messages if message["from_socket"] == 40]
    assert [message["kind"] for message in last[:3] + last[-1:]] == [
        "handshake", "connect", "data", "close"]
    assert [message["tid"] for message in last[:2] + last[-1:]] == [None, 100, 100]
    assert all(message["from_socket"] == message["to_socket"] for message in dump.messages)


def test_an_ambiguous_connection_stays_unmatched(tmp_path):
    cluster, link = two()
    link.calls()
    for _ in range(2):
        cluster.link(*cluster.machines, sequences=(5, 7)).calls(to_ms=50)
    dump = joined(cluster, tmp_path)
    assert {message["from_socket"] for message in dump.messages} == {1}
    assert "4 sockets matched the other hosts' traffic in more than one way" in dump.warnings


def test_both_ends_on_one_host_are_not_listed(tmp_path):
    cluster, link = two()
    link.calls()
    cluster.link(cluster.machines[0], cluster.machines[0]).calls(to_ms=50)
    dump = joined(cluster, tmp_path)
    assert {message["from_socket"] for message in dump.messages} == {1} and not dump.warnings


def test_what_delayed_a_message(tmp_path):
    cluster, link = two()
    link.calls(to_ms=100)
    link.send(110, link.client, size=11, resent_ms=204)
    link.send(400, link.client, size=22)
    link.send(400.05, link.client, size=33, held_ms=40)
    link.send(450, link.server, size=44)
    link.send(450.05, link.server, size=50000, held_ms=40)
    link.calls(from_ms=500)
    dump = joined(cluster, tmp_path)
    assert_all_matched(dump, link)
    assert {(m["bytes"], m["delay"]) for m in dump.messages if m["delay"]} == {
        (11, "retransmit"), (33, "delayed_ack")}


def stream(link, size, times):
    for ms in times:
        link.send(ms, link.client, size=size() if callable(size) else size)


def test_a_one_way_stream_is_aligned_by_its_acks(tmp_path):
    cluster, link = two()
    stream(link, 50000, range(-20, 1000, 2))
    dump = joined(cluster, tmp_path)
    assert_all_matched(dump, link)
    assert dump.hosts["db"]["error_s"] < 3e-3


def test_a_full_send_buffer_does_not_blur_the_clocks(tmp_path):
    cluster, link = two()
    for ms in range(-300, 1000, 3):
        link.send(ms, link.client, size=8192, queued_ms=250.5)
    assert joined(cluster, tmp_path).hosts["db"]["error_s"] < 5e-3


def test_a_one_way_stream_without_acks_cannot_be(tmp_path):
    cluster, link = two(tells_acks=False)
    stream(link, 1000, range(0, 100, 2))
    assert "takes traffic in both directions" in refusal(*cluster.save(tmp_path))


@pytest.mark.parametrize("size", [lambda: 2**23, lambda: random.randrange(2**22, 2**23)],
                         ids=["even", "uneven"])
def test_a_stream_of_many_gigabytes(tmp_path, size):
    random.seed(1)
    cluster, link = two(db={"start_ms": 400}, web={"end_ms": 950})
    stream(link, size, [step / 2 + random.random() / 4 + step // 35 for step in range(1880)])
    assert_all_matched(joined(cluster, tmp_path), link)


def test_laps_that_nothing_tells_apart_stay_unmatched(tmp_path):
    cluster, link = two()
    stream(link, 2**23, [step / 2 for step in range(2, 1998)])
    assert "in more than one way" in refusal(*cluster.save(tmp_path))


def test_gigabytes_that_pass_in_a_pause(tmp_path):
    random.seed(2)
    cluster, link = two(web={"pauses": [(100, 800)]})
    stream(link, lambda: random.randrange(2**23, 15 << 20), range(1, 999))
    dump = joined(cluster, tmp_path)
    assert_all_matched(dump, link)
    assert dump.pairs[0]["connections"] == 1


def test_errors_add_up_through_a_third_host(tmp_path):
    cluster = Cluster()
    web, api, db = (cluster.machine(name, offset_ms=index * 5e6, drift_ppm=index * 240)
                    for index, name in enumerate(["web", "api", "db"]))
    cluster.link(web, api, delay_ms=(0.01, 0.3)).calls()
    cluster.link(api, db, delay_ms=(0.01, 0.3)).calls()
    errors = [host["error_s"] for host in joined(cluster, tmp_path).hosts.values()]
    assert errors[2] == pytest.approx(2 * errors[1], rel=0.1)


@pytest.mark.parametrize("seed", range(6))
def test_clocks_fit_every_pair_of_a_mesh(tmp_path, seed):
    chance, cluster = random.Random(seed), Cluster()
    hosts = [cluster.machine(f"h{index}", offset_ms=chance.uniform(0, 1e8),
                             drift_ppm=chance.uniform(-500, 500), start_ms=chance.uniform(0, 100))
             for index in range(5)]
    for first, second in *zip(hosts, hosts[1:]), *(chance.sample(hosts, 2) for _ in range(4)):
        delays = tuple(chance.sample([0.003, chance.choice([0.02, 0.5])], 2))
        start = chance.uniform(100, 700)
        cluster.link(first, second, delay_ms=delays, jitter_ms=0.005).calls(
            start, start + chance.uniform(60, 290), serve_ms=10)
    assert len(joined(cluster, tmp_path).hosts) == 5


def test_a_clock_that_jumps_widens_the_error(tmp_path):
    cluster, link = two(db={"jump": (600, 30)})
    link.calls()
    dump = joined(cluster, tmp_path, is_steady=False)
    assert "the clocks of web and db jumped apart" in dump.warnings
    assert 15e-3 < dump.hosts["db"]["error_s"] < 40e-3


def test_recordings_of_different_times(tmp_path):
    cluster, link = two(web={"end_ms": 400}, db={"start_ms": 500})
    link.calls()
    web, db = cluster.save(tmp_path)
    assert f"'{web}' and '{db}' do not overlap in time" in refusal(web, db)


def test_recordings_that_share_no_traffic(tmp_path):
    cluster, link = two()
    link.calls(to_ms=50)
    cluster.machine("cache", offset_ms=5)
    web, _, cache = cluster.save(tmp_path)
    assert f"'{web}' shares no TCP traffic with '{cache}'" in refusal(web, cache)
    assert f"'{cache}' is left out: '{cache}' shares no TCP traffic" in Dump(tmp_path).warnings
    assert list(Dump(cache, *tmp_path.glob("[wd]*")).hosts) in (["web", "db"], ["db", "web"])


def test_a_brief_recording_does_not_shrink_the_window(tmp_path):
    cluster, link = two()
    link.calls()
    cluster.link(cluster.machines[0], cluster.machine("cache", offset_ms=5, end_ms=40)).calls()
    dump = joined(cluster, tmp_path)
    assert list(dump.hosts) == ["web", "db"] and dump.hosts["web"]["shared_s"] > 0.99
    assert "cache' is left out: with it, the recordings would overlap for only 40" in dump.warnings


@pytest.fixture
def pair(tmp_path):
    cluster, link = two()
    link.calls(to_ms=50)
    return cluster.save(tmp_path / "out")


def pack(folder, archive):
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(folder, folder.name)
    return archive


def test_inputs_without_socket_events(tmp_path, pair):
    old = Forgery()
    old.resume(0)
    old = old.save(tmp_path / "old", 10)
    text = tmp_path / "trace.txt"
    text.write_text("a-1 [000] d..2. 1.0: sched_waking: comm=b pid=2 prio=120 target_cpu=000\n")
    assert f"'{old}' has no socket events" in refusal(pair[0], old)
    assert "it is another tool's trace" in refusal(text, pair[0])
    dump = Dump(old, *pair)
    assert list(dump.hosts) == ["web", "db"] and "recorded with tracefs" in dump.warnings


def test_one_recording_given_twice(tmp_path, pair):
    assert f"'{pair[0]}' is given twice" in refusal(*pair, pair[0], status=2)
    for copy in (shutil.copytree(pair[1], tmp_path / "copy"), pack(pair[1], tmp_path / "db.tgz")):
        assert f"'{pair[1]}' and '{copy}' are the same recording" in refusal(*pair, copy, status=2)


@pytest.mark.parametrize("boot_id, start_ms, ending", [
    ("same", 2, "one machine"), ("", 2, "one machine"), ("same", 500, "do not overlap in time")])
def test_two_recordings_of_one_machine(tmp_path, boot_id, start_ms, ending):
    inputs = []
    for start in 0, start_ms:
        cluster, link = two(web={"boot_id": boot_id, "start_ms": start, "end_ms": start + 100})
        link.calls(to_ms=100)
        inputs.append(cluster.save(tmp_path / str(start))[0])
    error = refusal(*inputs)
    assert "are two recordings of one machine" in error and error.endswith(ending)


def test_clones_with_one_boot_id_are_two_machines(tmp_path):
    cluster, link = two(web={"boot_id": "same"}, db={"boot_id": "same"})
    link.calls(to_ms=50)
    assert len(joined(cluster, tmp_path).hosts) == 2


def test_standard_input_among_several(pair):
    assert "standard input cannot be one of several" in refusal(pair[0], "-", status=2, input="")


def test_too_many_hosts_or_files(pair):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))

    assert "files open at once, and the limit is 40" in refusal(*pair, preexec_fn=limit)
    folder = pair[0].parent
    (folder / "hosts").write_text("web\n" + "".join(f"h{index}\n" for index in range(256)))
    assert "at most 256 hosts can be joined" in refusal(folder, status=2)


@pytest.mark.parametrize("content", [
    b"\xef\xbb\xbfweb\r\n\r\n# the database\r\n  db/ \r\nweb", "web\r\n./db".encode("utf-16")])
def test_the_list_as_people_save_it(pair, content):
    (pair[0].parent / "hosts").write_bytes(content)
    dump = Dump(pair[0].parent)
    assert list(dump.hosts) == ["web", "db"] and not dump.warnings


def test_listed_hosts_that_are_not_there(tmp_path, pair):
    folder = pair[0].parent
    (folder / "empty").mkdir()
    (folder / "hosts").write_text("web\ngone\x1b[2J\n../out/db\nempty\ndb\n")
    dump = Dump(pack(folder, tmp_path / "out.tgz"))
    assert list(dump.hosts) == ["web", "db"]
    for name in "gone\\x1b[2J", "../out/db", "empty":
        assert f"'{name}' is left out" in dump.warnings
    shutil.rmtree(pair[1])
    alone = whywait("dump", folder)
    assert "'db' is left out" in alone.stderr and "sock_send_length" in alone.stdout


def test_a_folder_without_the_list(pair):
    (pair[0].parent / "hosts").write_text("127.0.0.1 localhost\n")
    error = whywait("dump", pair[0].parent, status=1).stderr
    assert "it holds 2 recordings: 'db', 'web'" in error and "name them all" in error


@pytest.mark.parametrize("machines, folders, names", [
    (["web.example.org", "10.0.0.7"], ["a", "b"], ["web", "10.0.0.7"]),
    (["db.east", "db.west"], ["a", "b"], ["db.east", "db.west"]),
    (["localhost", "localhost"], ["a", "b"], ["a", "b"]),
    (["node", "node"], ["a/rec", "b/rec"], ["node", "node-2"]),
    (["", "fe80::1"], ["a", "b"], ["a", "fe80__1"]),
])
def test_names(tmp_path, machines, folders, names):
    cluster = Cluster()
    hosts = [cluster.machine(name, offset_ms=index) for index, name in enumerate(machines)]
    cluster.link(*hosts).calls(to_ms=50)
    hosts[0].name, hosts[1].name = "first", "second"
    inputs = [tmp_path / folder for folder in folders]
    for saved, path in zip(cluster.save(tmp_path / "out"), inputs):
        path.parent.mkdir(exist_ok=True)
        saved.rename(path)
    assert list(Dump(*inputs).hosts) == names


def test_the_text_lists_the_same(pair):
    lines = whywait("dump", *pair).stdout.splitlines()
    assert lines[1].startswith(f"host db: input={pair[1]} offset_s=")
    assert lines[2].startswith("pair web and db: connections=1 messages=16 ")
    assert len(lines) == 19 and lines[3].endswith(
        " web > db data: tid=100 from_socket=1 to_socket=1 bytes=100")
