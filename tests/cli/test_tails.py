"""Why requests are slow, and how each output tells it."""
import json

from pytest import approx

from forge_packed import SWITCH
from forge_sockets import Connection, Host, event_loop, requests_of
from product import Report, whywait
from story import Story

SCANS = [(ms, 50, "scan") for ms in range(100, 2000, 400)]


def loop(folder, stalls, name="data", **options):
    host = event_loop(Host("server", "client"), stalls, 2000, **options)
    return host.save(folder / name, 2100)


def first_screen(report):
    return " ".join(" ".join(report.text.splitlines()[:24]).split())


def test_those_that_queue_behind_a_stall_belong_to_it(tmp_path):
    report = Report(loop(tmp_path, SCANS))
    [service] = report.json["services"]
    [cause] = service["slow"]
    assert report.item(cause) == ("server", "cpu", None) and cause["stack"] == ["scan", "loop"]
    assert cause["share"] == 1 and cause["times"] == 5 and cause["requests"] == approx(130, abs=5)
    assert cause["each_s"] == approx(0.05, rel=0.02) and cause["every_s"] == approx(0.4)
    assert service["p99_s"] == approx(0.046, rel=0.03)
    assert cause["p99_without_s"] == approx(0.0001) == service["p50_s"]
    assert [(round(stall["from_s"], 2), stall["held_up"]) for stall in report.json["stalls"]] == \
        [(ms / 1000, 26) for ms, _, _ in SCANS]
    assert cause["summary"] in first_screen(report) and "scan < loop" in first_screen(report)


def test_an_even_latency_has_no_cause(tmp_path):
    report = Report(loop(tmp_path, []))
    assert report.json["services"][0]["slow"] == [] == report.json["stalls"]
    assert not report.json["tail_leads"] and "Its latency is even." in report.text


def test_one_hiccup_is_a_stall_but_no_cause(tmp_path):
    report = Report(loop(tmp_path, [(500, 12, "scan")]))
    assert report.json["services"][0]["slow"] == [] and len(report.json["stalls"]) == 1


def test_one_grave_stall_is_a_cause(tmp_path):
    stalls = [(100, 12, "scan"), (500, 120, "scan")]
    [cause] = Report(loop(tmp_path, stalls)).json["services"][0]["slow"]
    assert cause["times"] == 1 and "once, at 0.50 s" in cause["summary"]


def test_two_things_that_one_thread_does_are_two_causes_in_order(tmp_path):
    flushes = [(ms, 30, "flush") for ms in range(300, 2000, 400)]
    scans, flushes = Report(loop(tmp_path, SCANS + flushes)).json["services"][0]["slow"]
    assert (scans["stack"][0], flushes["stack"][0]) == ("scan", "flush")
    assert scans["share"] == approx(50**2 / (50**2 + 30**2), abs=0.02)
    assert scans["p99_without_s"] == approx(0.028, rel=0.06)


def test_the_holder_is_named_where_another_thread_holds_them_up(tmp_path):
    host = Host("server", "client", "flusher")
    connection = Connection(host)
    for ms in range(10, 2000, 10):
        is_held = ms % 100 == 0
        host.wait(ms - 1, ms + 0.001, "server", "client")
        connection.serve(ms, ms + 0.01, ms + (8.1 if is_held else 0.1))
        if is_held:
            host.wait(ms + 0.05, ms + 8, "server", "flusher")
            host.compute(ms, ms + 8, "flusher", "checkpoint")
    report = Report(host.save(tmp_path / "data", 2100))
    [cause] = report.json["services"][0]["slow"]
    assert report.item(cause) == ("flusher", "cpu", None) and cause["stack"] == ["checkpoint"]
    assert report.name(cause["waiting"]["vertex"]) == "server" and "move it" in cause["advice"]
    assert report.item(report.json["services"][0]["typical"][0]) == ("server", "cpu", None)


def test_a_typical_request_has_no_part_in_stalls_that_hold_up_a_third(tmp_path):
    report = Report(loop(tmp_path, [(ms, 120, "scan") for ms in range(100, 2000, 350)]))
    [service] = report.json["services"]
    [cause] = service["slow"]
    assert cause["requests"] > service["count"] / 3
    assert [limit["stack"] for limit in service["typical"] if limit["stack"]] == []
    assert 0 < service["typical"][0]["time_s"] < 0.1


def test_a_missing_event_does_not_hide_what_a_request_waited_for_before_it(tmp_path):
    host = event_loop(Host("server", "client"), SCANS, 2000)
    for ms, length_ms, _ in SCANS:
        # Nothing tells when this wait ends.
        host.log(ms + length_ms + 0.9, "server", SWITCH, small=1, first=1 << 22)
    report = Report(host.save(tmp_path / "data", 2100))
    assert 0 < report.thread("server")["unknown_s"] < 0.002
    assert [cause["stack"] for cause in report.json["services"][0]["slow"]] == [["scan", "loop"]]


def test_a_burst_of_arrivals_is_no_stall_of_the_server(tmp_path):
    host = Host("server", "client")
    connections = [Connection(host) for _ in range(30)]
    for ms in range(10, 2000, 5):
        if ms % 200 > 20 or ms % 200 == 0:
            host.wait(ms - 1, ms + 0.001, "server", "client")
            for index, connection in enumerate(connections[:1 if ms % 200 else 30]):
                connection.serve(ms, ms + 0.01 + index / 2, ms + 0.5 + index / 2)
    [cause] = Report(host.save(tmp_path / "data", 2100)).json["services"][0]["slow"]
    assert cause["burst"] and "Nothing stalls" in cause["summary"]


def test_a_batch_of_answers_before_a_stall_does_not_make_it_a_burst(tmp_path):
    host = event_loop(Host("server", "client"), SCANS, 2000)
    for ms, _, _ in SCANS:
        for index in range(40):
            Connection(host).serve(ms + 0.9, ms + 1.02, ms + 2 + index / 100)
    assert not Report(host.save(tmp_path / "data", 2100)).json["services"][0]["slow"][0]["burst"]


def test_a_request_that_waits_inside_an_idle_server_is_not_blamed_on_its_clients(tmp_path):
    host = event_loop(Host("server", "client"), [], 2000)
    for ms in range(100, 1800, 60):
        Connection(host).serve(ms + 1.05, ms + 1.06, ms + 51.07)
    report = Report(host.save(tmp_path / "data", 2100))
    [cause] = report.json["services"][0]["slow"]
    assert report.name(cause["vertex"]) == "server" and cause["resource"] == "unknown"
    assert "cannot tell" in cause["summary"]


def test_a_lone_request_that_spans_the_stalls_is_not_their_cause(tmp_path):
    host = event_loop(Host("server", "client", "server#2"), SCANS, 2000)
    for ms, _, _ in SCANS:
        connection = Connection(host)
        connection.arrive(ms - 10)
        connection.read(ms - 9.99, "server#2")
        host.compute(ms - 10, ms + 60, "server#2", "backup")
        connection.send(ms + 60, "server#2")
    report = Report(host.save(tmp_path / "data", 2100))
    cause = report.json["services"][0]["slow"][0]
    assert cause["stack"] == ["scan", "loop"] and not cause["follows"]


def test_long_polls_do_not_hide_a_stall(tmp_path):
    host = event_loop(Host("server", "client"), SCANS, 2000)
    for index in range(20):
        Connection(host).serve(3.02 + 2 * index, 3.03 + 2 * index, 1901.05 + 2 * index)
    cause = Report(host.save(tmp_path / "data", 2100)).json["services"][0]["slow"][0]
    assert cause["stack"] == ["scan", "loop"] and cause["times"] == 5
    assert cause["p99_without_s"] > 1


def test_a_stall_on_a_shared_connection_is_not_called_even(tmp_path):
    host = Host("server", "client")
    connection, ms = Connection(host), 1
    while ms < 2000:
        host.wait(ms - 0.9, ms + 0.001, "server", "client")
        connection.arrive(ms)
        connection.read(ms + 0.01)
        if ms % 500 == 101:
            connection.arrive(ms + 20)
            connection.read(ms + 50)
            ms += 50
        connection.send(ms + 0.1)
        ms += 2
    report = Report(host.save(tmp_path / "data", 2100))
    assert "p99 is too low" in report.json["services"][0]["note"]
    assert len(report.json["stalls"]) == 4 and "STALLS" in report.text


def test_a_server_that_stops_answering_is_not_called_even(tmp_path):
    host = event_loop(Host("server", "client"), [], 1000)
    host.compute(1000, 2000, "server", "spin", "loop")
    for index in range(50):
        Connection(host).arrive(1001 + 10 * index)
    report = Report(host.save(tmp_path / "data", 2000))
    [service], [stall] = report.json["services"], report.json["stalls"]
    assert service["unread"] == 50 and "stopped answering" in service["note"]
    assert stall["limit"]["stack"] == ["spin", "loop"]


def test_the_slowest_are_listed_with_their_steps(tmp_path):
    data = loop(tmp_path, SCANS)
    listed = requests_of(data, "--top", 7)
    times = [request["time_s"] for request in listed["requests"]]
    assert len(times) == 7 and times == sorted(times, reverse=True) and listed["matching"] == 1000
    [queued] = listed["requests"][-1]["steps"]
    assert (queued["group"], queued["unread"], queued["stack"][0]) == ("server", True, "scan")
    assert queued["time_s"] == approx(times[-1], abs=0.0002)
    text = whywait("requests", data).stdout
    assert text.count("is in scan") == 5 == text.count("in the same stall as")


def test_diff_compares_the_percentiles_even_on_another_port(tmp_path):
    sides = loop(tmp_path, SCANS, "before"), loop(tmp_path, [], "after", port=81)
    [change] = json.loads(whywait("diff", *sides, "--format", "json").stdout)["services"]
    assert change["before"]["p99_s"] > 0.04 and change["after"]["p99_s"] == approx(0.0001)
    assert "p50 from 100 us to 100 us, p99 from 46 ms to 100 us" in whywait("diff", *sides).stdout


def test_the_page_and_perfetto_show_them_too(tmp_path):
    data = loop(tmp_path, SCANS)
    summary = Report(data).json["services"][0]["slow"][0]["summary"]
    assert summary in whywait("report", data, "--format", "html").stdout
    trace = whywait("report", data, "--format", "perfetto").stdout
    assert "Request 01: 50 ms, server, port 80" in trace and "Stalls" in trace


def consumer(holdups):
    """It gets a job every 2 ms, and now and then waits long for the disk within one."""
    story = Story("consumer", "feeder")
    ms = 1
    while ms < 1500:
        story.wait(ms, ms + 1.8, "consumer", "feeder")
        if holdups and holdups[0] <= ms:
            story.request(ms + 1.9, ms + 41.9, "consumer")
            holdups, ms = holdups[1:], ms + 40
        ms += 2
    return story.end(1600)


def test_stalls_need_no_sockets():
    report = Report(consumer([201, 601, 1001]))
    assert report.json["services"] == []
    assert [(round(stall["to_s"] - stall["from_s"], 3), report.item(stall["limit"]))
            for stall in report.json["stalls"]] == [(0.04, ("consumer", "disk", "8:0"))] * 3
    assert "STALLS: consumer gets nothing else done while it is waiting for disk" in report.text


def test_a_pause_in_the_load_is_no_stall():
    story = consumer([])
    story.wait(1503, 1590, "consumer", "feeder")
    assert Report(story).json["stalls"] == []
