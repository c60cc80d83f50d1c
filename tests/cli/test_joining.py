"""One answer across hosts, on forged recordings whose every time is known."""
import gzip
import json

import pytest
from forge import fields
from forge_hosts import ESTABLISHED, RETRANSMIT, Cluster
from forge_sockets import SERVER, SOCKET, requests_of
from product import Report, whywait

YEAR_MS = 365 * 86400e3
QUEUE = 43
TARGET, BY_NAME = 5, 3
WIRE = "api", "network", "web<->db"


def two(folder, name="db", serve_ms=6, **link):
    """Each turn takes api 1 ms, store serve_ms, and the wire twice the delay."""
    cluster = Cluster()
    web = cluster.machine("web", "api", address="10.0.0.1")
    db = cluster.machine(name, "store", offset_ms=3 * YEAR_MS, drift_ppm=40, address="10.0.0.2")
    cluster.link(web, db, port=5432, **link).calls(serve_ms=serve_ms)
    cluster.save(folder)
    return folder


def test_the_limit_is_found_on_the_far_host(tmp_path):
    report = Report(two(tmp_path, delay_ms=0.5, nat=True))
    assert report.verdict == "limited" and report.top == ("store", "cpu", None)
    assert report.vertex("store")["host"] == report.thread("store")["host"] == "db"
    assert report.share("store", "cpu", None) == pytest.approx(6 / 8, abs=0.02)
    assert report.first["limits"][0]["gain"] == pytest.approx(8 / 5, rel=0.03)
    assert "db:store" in report.first["summary"] and "2 hosts" in report.text
    web, db = report.json["hosts"]
    assert (web["name"], web["offset_s"], web["error_s"]) == ("web", 0, 0)
    assert abs(db["offset_s"] - 3 * YEAR_MS / 1e3) <= db["error_s"] < 0.001
    assert [(s["name"], s["host"], s["port"]) for s in report.json["services"]] == [
        ("store", "db", 5432)]


@pytest.mark.parametrize("delay_ms", [10, (19, 1), (1, 19)])
def test_both_ways_of_a_slow_link_are_one_limit(tmp_path, delay_ms):
    report = Report(two(tmp_path, serve_ms=3, delay_ms=delay_ms))
    assert report.top == WIRE and report.first["limits"][0]["cause"] == "net.latency"
    assert report.share(*WIRE) == pytest.approx(20 / 24, abs=0.04)
    assert report.first["limits"][0]["gain"] == pytest.approx(24 / 14, rel=0.05)
    wire = report.vertex("web<->db")
    assert (wire["host"], wire["between"]) == (None, ["web", "db"])
    assert wire["round_trip_s"] == pytest.approx(0.02, rel=0.01)
    assert report.edges["api", "web<->db"]["wait_s"] > 0.3 < report.edges["api", "store"]["wait_s"]


def test_a_change_is_predicted_through_the_wire(tmp_path):
    two(tmp_path, delay_ms=1.5)
    for change, gain in (("db:store=0", 10 / 4), ("db:store:cpu=0.5", 10 / 7),
                         ("web:api:network=0", 10 / 7), ("store=0.5", 10 / 7)):
        asked = Report(tmp_path, "--what-if", change, with_text=False).first["what_if"]
        assert asked["gain"] == pytest.approx(gain, rel=0.04), change
    assert "no group" in whywait("report", tmp_path, "--what-if", "web:store=0", status=1).stderr


def test_a_reply_that_trickles_in_shows_a_narrow_link(tmp_path):
    cluster = Cluster()
    link = cluster.link(cluster.machine("web", "api"), cluster.machine("db", "store"))
    link.server.block(0.5)
    for ms in range(1, 960, 41):
        link.client.block(ms + 0.01)
        sent = link.send(ms, link.client, wakes=True) + 0.5
        link.server.block(sent + 0.01)
        link.trickle(sent, link.server, pieces=10, every_ms=4)
    cluster.save(tmp_path)
    report = Report(tmp_path)
    assert report.top == WIRE and report.first["limits"][0]["cause"] == "net.bandwidth"
    assert "Have db send half as much to web" in report.first["advice"]


def three_tiers(folder, slow_at=()):
    cluster = Cluster()
    web, app, db = (cluster.machine(name, thread, offset_ms=offset) for name, thread, offset in (
        ("web", "front", 0), ("app", "api", 5e6), ("db", "store", 9e9)))
    outer, inner = cluster.link(web, app, delay_ms=1), cluster.link(app, db, delay_ms=1, port=5432)
    outer.server.block(0.5)
    inner.server.block(0.5)
    ms, turn = 1, 0
    while ms < 990:
        outer.client.block(ms + 0.01)
        ms = outer.send(ms, outer.client, wakes=True) + 0.2
        inner.client.block(ms + 0.01)
        begun = inner.send(ms, inner.client, wakes=True)
        ms = begun + (40 if turn in slow_at else 5)
        db.compute(begun, ms, "store", "vacuum" if turn in slow_at else "scan", "main")
        inner.server.block(ms + 0.01)
        ms = inner.send(ms, inner.server, wakes=True) + 0.2
        outer.server.block(ms + 0.01)
        ms, turn = outer.send(ms, outer.server, wakes=True) + 0.2, turn + 1
    cluster.save(folder)
    return folder


def test_three_tiers_give_one_chain_with_the_far_function(tmp_path):
    report = Report(three_tiers(tmp_path))
    assert [report.vertices[v]["label"] for v in report.first["chain"]] == [
        "web:front", "app:api", "db:store"]
    assert report.first["limits"][0]["hot"][0]["function"] == "scan"


def test_a_slow_request_is_followed_from_host_to_host(tmp_path):
    three_tiers(tmp_path, slow_at=(10, 30, 50, 70))
    listed = requests_of(tmp_path, "--port", 80, "--top", 1)
    steps = {(step["host"], step["resource"]): step for step in listed["requests"][0]["steps"]}
    assert steps["db", "cpu"]["time_s"] == pytest.approx(0.04, abs=0.0005)
    assert steps["db", "cpu"]["hot"][0]["function"] == "vacuum"
    [service] = [s for s in Report(tmp_path).json["services"] if s["host"] == "app"]
    assert "db:store" in service["slow"][0]["summary"]
    typical = {step["resource"]: step["share"] for step in service["typical"]}
    assert typical["network"] == pytest.approx(2 / 7.4, abs=0.03)


def pass_on(ms, link, end, work_ms=0.1):
    """Sends, and waits. Returns when the other side has done its work."""
    end.block(ms + 0.01)
    return link.send(ms, end, wakes=True) + work_ms


def test_an_event_loops_request_is_followed_past_its_other_work(tmp_path):
    cluster = Cluster()
    client, web = cluster.machine("client", "one", "other"), cluster.machine("web", "loop")
    db = cluster.machine("db", "store", offset_ms=777)
    first, second = (cluster.link(client, web, threads=(name, None)) for name in client.tids)
    call = cluster.link(web, db, port=5432, delay_ms=5)
    call.server.block(0.5)
    first.server.block(0.5)
    for start in range(1, 900, 50):
        done = pass_on(pass_on(pass_on(start, first, first.client), call, call.client, 20),
                       call, call.server)
        pass_on(done, first, first.server)
        pass_on(pass_on(start + 1, second, second.client, 3), second, second.server)
    cluster.save(tmp_path)
    [request] = requests_of(tmp_path, "--port", 80, "--top", 1)["requests"]
    times = {(step["host"], step["resource"]): step["time_s"] for step in request["steps"]}
    assert times == pytest.approx({("db", "cpu"): 0.02, ("web", "network"): 0.01}, abs=0.0005)


@pytest.mark.parametrize("delay, cause", [(dict(held_ms=40), "tcp.delayed_ack"),
                                          (dict(resent_ms=200), "tcp.retransmit")])
def test_a_reply_that_the_far_kernel_holds_up_is_its_stall(tmp_path, delay, cause):
    cluster = Cluster()
    link = cluster.link(cluster.machine("web", "api", end_ms=5000),
                        cluster.machine("db", "store", end_ms=5000))
    link.server.block(0.5)
    ms = 1
    while ms < 4700:
        link.client.block(ms + 0.01)
        ms = link.send(ms, link.client, wakes=True) + 1
        link.server.block(ms + 0.1)
        link.client.block(link.send(ms, link.server, size=10, wakes=True) + 0.02)
        ms = link.send(ms + 0.05, link.server, wakes=True, **delay) + 1
    cluster.save(tmp_path)
    first = Report(tmp_path).first
    assert first["fixes"][0]["cause"] == cause
    assert ("TCP_NODELAY on the socket of db:store" in first["advice"]) == ("held_ms" in delay)


@pytest.mark.parametrize("queued, cause", [(9, "tcp.accept_queue"), (1, "tcp.retransmit")])
def test_a_full_queue_on_the_far_host_is_no_packet_loss(tmp_path, queued, cause):
    cluster = Cluster()
    web, db = (cluster.machine(*names, end_ms=5000) for names in (("web", "api"), ("db", "store")))
    db.log(0.1, "store", SOCKET, first=999, small=SERVER, second=80, text=b"0.0.0.0\0")
    for ms in range(1, 4000, 1005):
        link = cluster.link(web, db)
        db.log(ms, "store", QUEUE, first=999, second=queued, wide=8)
        link.client.block(ms + 0.01)
        link.client.fire(ms + 1000, b"tcp_write_timer", RETRANSMIT, first=link.client.id, small=2)
        link.client.receive(ms + 1000.2, ESTABLISHED, wakes=True)
        link.server.block(ms + 0.01)
        link.server.receive(ms + 1000.3, ESTABLISHED)
        link.client.block(ms + 1001.01)
        link.send(link.send(ms + 1001, link.client, wakes=True) + 0.5, link.server, wakes=True)
    cluster.save(tmp_path)
    first = Report(tmp_path, "--comm", "api").first
    assert first["limits"][0]["cause"] == cause
    assert ("port 80 of db" if queued > 8 else "between web and db") in first["summary"]


def balanced(folder, *serve_ms):
    """The balancer keeps one call open to each app."""
    cluster = Cluster()
    front = cluster.machine("lb", *(f"proxy#{i}" for i in range(len(serve_ms))))
    for i, each_ms in enumerate(serve_ms):
        app = cluster.machine(f"app{i}", "api", offset_ms=1e5 * i)
        cluster.link(front, app, threads=(f"proxy#{i}", None)).calls(serve_ms=each_ms)
    cluster.save(folder)
    return folder


def test_like_hosts_are_one_tier(tmp_path):
    report = Report(balanced(tmp_path, 6, 6.1, 5.9))
    limit = report.first["limits"][0]
    vertex = report.vertices[limit["vertex"]]
    assert (vertex["label"], vertex["tier"]) == ("app*:api", "app*")
    assert limit["gain"] == pytest.approx(7.2 / 4.2, rel=0.04) and len(report.findings) == 1
    assert "app* stands for 3 hosts" in report.text
    assert {thread["host"] for thread in report.threads("api")} == {"app0", "app1", "app2"}
    assert {service["host"] for service in report.json["services"]} == {"app0", "app1", "app2"}
    assert requests_of(tmp_path, "--top", 1)["requests"][0]["steps"][0]["host"] == "app1"
    assert Report(tmp_path, "--what-if", "app*:api=0").first["what_if"]["gain"] > 4
    assert "no group" in whywait("report", tmp_path, "--what-if", "app1:api=0", status=1).stderr
    assert [host["tier"] for host in Report(tmp_path, "--group", "none").json["hosts"]] == [
        "lb", "app0", "app1", "app2"]


def test_a_host_that_stands_out_is_not_in_the_tier(tmp_path):
    hosts = Report(balanced(tmp_path, 12, 6, 6, 6)).json["hosts"]
    assert [host["tier"] for host in hosts] == ["lb", "app0", "app1+2", "app1+2", "app1+2"]


def test_like_hosts_that_call_each_other_stay_apart(tmp_path):
    cluster = Cluster()
    nodes = [cluster.machine(f"node{i}", "store#in", "store#out") for i in range(4)]
    for node, following in zip(nodes, nodes[1:] + nodes):
        cluster.link(node, following, threads=("store#out", "store#in"), client_port=4000).calls()
    cluster.save(tmp_path)
    assert all(host["tier"] == host["name"] for host in Report(tmp_path).json["hosts"])


@pytest.mark.parametrize("paused", ["web", "db"])
def test_a_pause_on_one_host_is_a_pause_on_all(tmp_path, paused):
    cluster = Cluster()
    cluster.link(*(cluster.machine(name, thread, pauses=[(200, 800)] * (name == paused))
                   for name, thread in (("web", "api"), ("db", "store")))).calls(serve_ms=6)
    cluster.save(tmp_path)
    report = Report(tmp_path)
    assert report.top == ("store", "cpu", None) and len(report.findings) == 1
    assert report.recording["observed_s"] == pytest.approx(0.4, abs=0.01)
    assert report.first["limits"][0]["gain"] == pytest.approx(7.2 / 4.2, rel=0.05)
    assert report.warnings == ["shared_gap"]


def test_a_clock_that_runs_wild_gives_no_answer(tmp_path):
    cluster = Cluster()
    cluster.link(cluster.machine("web"), cluster.machine("db", drift_ppm=3e6)).calls()
    cluster.save(tmp_path)
    assert "can be set only to within" in whywait("report", tmp_path, status=1).stderr


def test_the_order_of_the_hosts_changes_nothing(tmp_path):
    three_tiers(tmp_path, slow_at=(10, 30, 50, 70))

    def answer(*hosts):
        report = Report(*(tmp_path / host for host in hosts), with_text=False)
        return ([(report.vertices[limit["vertex"]]["label"], round(limit["share"], 2))
                 for limit in report.first["limits"][:1]],
                sorted((s["host"], s["count"], [c["times"] for c in s["slow"]])
                       for s in report.json["services"]),
                sorted((t["host"], round(t["running_s"], 3)) for t in report.json["threads"]))
    assert answer("web", "app", "db") == answer("db", "web", "app")


def test_a_host_may_precede_a_pid_or_a_glob(tmp_path):
    two(tmp_path)
    for scope in ("-p", "web:100"), ("--comm", "web:a*"), ("--focus", "web:*"):
        assert Report(tmp_path, *scope).top == ("store", "cpu", None)
    assert Report(tmp_path, "--exclude", "db:*").verdict == "outside"
    for status, words, *scope in ((2, "-p web:100", "-p", 100), (2, "'mail'", "-p", "mail:100"),
                                  (1, "db: no recorded process", "-p", "web:100,db:7"),
                                  (1, "'db:api'", "--comm", "db:api")):
        assert words in whywait("report", tmp_path, *scope, status=status).stderr


def test_a_window_is_in_shared_time(tmp_path):
    report = Report(two(tmp_path), "--from", "0.2", "--to", "0.6")
    assert [(t["from_s"], t["to_s"]) for t in report.json["threads"]] == [
        pytest.approx((0.2, 0.6), abs=1e-6)] * 2
    assert "ends at" in whywait("report", tmp_path, "--from", "2", status=1).stderr


def test_an_unrecorded_peer_is_named_with_the_command_to_record_it(tmp_path):
    report = Report(two(tmp_path) / "web")
    assert report.verdict == "outside" and "10.0.0.2:5432" in report.first["summary"]
    assert report.first["limits"][0]["peer"] == dict(address="10.0.0.2", port=5432, others=False)
    assert "whywait record --hosts web,10.0.0.2 -d 5" in report.text
    assert [host["name"] for host in report.json["hosts"]] == ["web"]
    (tmp_path / "hosts").write_text("web\ngone\n")
    assert "gone" in Report(tmp_path).json["warnings"][0]["message"]


def test_a_partial_set_leads_to_the_tier_that_is_missing(tmp_path):
    three_tiers(tmp_path)
    report = Report(tmp_path / "web", tmp_path / "app")
    assert report.verdict == "outside" and report.first["limits"][0]["peer"]["port"] == 5432
    assert "--hosts web,app,10.0." in report.text


def test_diff_and_latency_tell_the_hosts_apart(tmp_path):
    before, after = two(tmp_path / "before"), two(tmp_path / "after", serve_ms=2.4)
    text = whywait("diff", before, after).stdout
    assert "db:store" in text and "about x1.99" in text
    assert text == whywait("diff", *(side / host for side in (before, after)
                                     for host in ("web", "db"))).stdout
    processes = json.loads(whywait("latency", before, "--format", "json").stdout)["processes"]
    assert {(p["host"], p["name"]) for p in processes} == {("web", "api"), ("db", "store")}


@pytest.mark.parametrize("name", "text json dot svg html folded pprof perfetto".split())
def test_every_format_has_the_hosts_and_keeps_their_names_text(tmp_path, name):
    odd = "d<b>\x1b&"
    folder = two(tmp_path / "in", name=odd)
    whywait("report", folder / "web", folder / odd, "--format", name, "-o", tmp_path / "out")
    written = (tmp_path / "out").read_bytes()
    assert b":store" in (gzip.decompress(written) if name == "pprof" else written)
    assert name in ("pprof", "perfetto") or b"\x1b" not in written
    assert name not in ("svg", "html") or b"d<b>" not in written


def test_no_recording_of_a_host_is_overwritten(tmp_path):
    two(tmp_path)
    for output in tmp_path / "hosts", tmp_path / "db/meta":
        assert "is the input" in whywait("report", tmp_path, "-o", output, status=2).stderr


@pytest.mark.parametrize("start_ms, cut", [(400, None), (800, "from 1.0 s to 200 ms")])
def test_a_host_that_cuts_the_shared_time_is_named(tmp_path, start_ms, cut):
    cluster = Cluster()
    web = cluster.machine("web", "api", "agent")
    cluster.link(web, cluster.machine("db", "store")).calls()
    cluster.link(web, cluster.machine("mon", "collector", start_ms=start_ms),
                 threads=("agent", None)).calls()
    cluster.save(tmp_path)
    said = [w["message"] for w in Report(tmp_path).json["warnings"] if w["code"] == "short_overlap"]
    assert [cut in message and "mon' cuts" in message for message in said] == [True] * bool(cut)


@pytest.mark.parametrize("has_partner", [True, False])
def test_strangers_do_not_take_the_place_of_the_target(tmp_path, has_partner):
    cluster = Cluster()
    hub, front = cluster.machine("hub", "one", "two"), cluster.machine("front", "app")
    for name in hub.tids:
        cluster.link(hub, cluster.machine(name, "store"), threads=(name, None)).calls()
    front.meta.append((TARGET, fields(BY_NAME, "app")))
    if has_partner:
        cluster.link(front, cluster.machine("back", "store")).calls()
    paths = cluster.save(tmp_path)
    if has_partner:
        assert [host["name"] for host in Report(tmp_path).json["hosts"]] == ["front", "back"]
    else:
        assert "with the target cannot be joined" in whywait("report", *paths, status=1).stderr
        assert Report(tmp_path).text.startswith("front:app ")
