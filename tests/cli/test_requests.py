"""How what passes on a server's sockets, or between marks, is split into requests."""
import pytest
from pytest import approx

from forge import fields, file_of, ns, zstd_stored
from forge_packed import LOSS
from forge_sockets import SEND, Connection, Host, event_loop, requests_of
from product import Report, whywait
from story import Story

MARKS, MARKS_END = 16, 17
MARKS_LOST, BEGIN, END = 0, 8, 9


def host():
    """Its server waits now and then, or the trace would allow no answer."""
    host = Host("server", "client", "worker")
    for ms in range(500, 600, 10):
        host.wait(ms, ms + 5, "server", "client")
    return host


def service_of(host, folder, *options):
    [service] = Report(host.save(folder / "data", 4000), *options).json["services"]
    return service


def figures(service):
    return service["count"], service["unmatched"], service["max_s"]


@pytest.mark.parametrize("path", [None, "/run/app.sock"])
def test_a_request_lasts_from_its_first_byte_to_the_last_send(tmp_path, path):
    forged = host()
    connection = Connection(forged, 8080, path)
    for ms in range(10, 400, 20):
        connection.arrive(ms)
        connection.arrive(ms + 0.1)
        connection.read(ms + 2)
        connection.send(ms + 3)
        connection.send(ms + 5)
    service = service_of(forged, tmp_path)
    assert figures(service) == (20, 0, approx(0.005)) and service["p50_s"] == approx(0.005)
    assert (service["name"], service["path"]) == ("server", path)
    assert service["port"] == (None if path else 8080)
    assert requests_of(tmp_path / "data")["requests"][0]["unread_s"] == approx(0.002)


def test_sequence_numbers_may_wrap(tmp_path):
    forged = host()
    connection = Connection(forged, sequence=2**32 - 250)
    for ms in range(10, 60, 10):
        connection.serve(ms, ms + 1, ms + 2)
    assert figures(service_of(forged, tmp_path)) == (5, 0, approx(0.002))


def test_a_goodbye_and_a_hang_up_are_no_requests(tmp_path):
    forged = host()
    polite, hasty = Connection(forged), Connection(forged)
    polite.serve(10, 11, 12)
    polite.arrive(100, 5)
    polite.read(101)
    hasty.arrive(20)
    hasty.read(21)
    hasty.arrive(22.5, 1)
    hasty.send(23)
    assert figures(service_of(forged, tmp_path)) == (2, 0, approx(0.003))


def test_a_client_waits_for_a_greeting_from_when_it_connected(tmp_path):
    forged = host()
    connection = Connection(forged)
    connection.establish(10)
    connection.send(40)
    connection.serve(41, 42, 43)
    assert figures(service_of(forged, tmp_path)) == (2, 0, approx(0.03))


def test_a_send_that_is_logged_after_the_next_arrival_ends_the_earlier_request(tmp_path):
    forged = host()
    connection = Connection(forged)
    connection.arrive(10)
    connection.read(11)
    connection.sent += 100
    connection.arrive(15)
    connection.note(16, "worker", SEND, 100, connection.copied)
    connection.read(17)
    connection.send(18)
    listed = requests_of(forged.save(tmp_path / "data", 1000))["requests"]
    assert [(request["time_s"], request["sender"]) for request in listed] == \
        [(approx(0.005), forged.tids["worker"]), (approx(0.003), forged.tids["server"])]


@pytest.mark.parametrize("path", [None, "/run/app.sock"])
def test_requests_that_share_a_connection_are_unmatched_and_never_timed(tmp_path, path):
    forged = host()
    shared, plain = Connection(forged, path=path), Connection(forged, path=path)
    for ms in range(10, 400, 40):
        shared.arrive(ms)
        shared.read(ms + 1)
        shared.serve(ms + 5, ms + 6, ms + 9)
        shared.serve(ms + 20, ms + 21, ms + 28)
        plain.serve(ms + 30, ms + 31, ms + 32)
    service = service_of(forged, tmp_path)
    assert figures(service) == (10, 20, approx(0.002)) and "pipelining" in service["note"]


def test_the_first_request_of_a_connection_may_come_in_slower_pieces(tmp_path):
    forged = host()
    for ms, pause in ((10, 3), (100, 3), (200, 30)):
        connection = Connection(forged)
        connection.establish(ms - 1)
        connection.arrive(ms)
        connection.serve(ms + pause, ms + pause + 1, ms + 50)
    assert figures(service_of(forged, tmp_path)) == (2, 1, approx(0.05))


def test_a_subscription_is_no_slow_request(tmp_path):
    forged = host()
    connection = Connection(forged)
    connection.serve(10, 11, 12)
    for ms in range(700, 3700, 100):
        connection.send(ms)
    assert figures(service_of(forged, tmp_path)) == (0, 1, None)


@pytest.mark.parametrize("size, expected", [(24, (1, 0, approx(0.002))), (500, (0, 1, None))])
def test_a_late_goodbye_or_push_does_not_stretch_a_request(tmp_path, size, expected):
    forged = host()
    connection = Connection(forged)
    connection.serve(10, 11, 12)
    connection.send(1600, size=size)
    assert figures(service_of(forged, tmp_path)) == expected


def test_a_slow_upload_is_not_the_servers_time(tmp_path):
    forged = host()
    connection = Connection(forged)
    connection.arrive(10, 3000)
    connection.read(10.1)
    connection.serve(200, 200.1, 201)
    assert figures(service_of(forged, tmp_path)) == (0, 1, None)


def test_a_request_across_a_gap_is_left_out(tmp_path):
    forged = host()
    connection = Connection(forged)
    connection.serve(10, 11, 12)
    connection.serve(20, 21, 300)
    forged.wait(14, 15, "worker", "client")
    forged.log(100, "worker", LOSS, wide=5)
    connection.serve(400, 401, 403)
    assert figures(service_of(forged, tmp_path)) == (2, 0, approx(0.003))


def test_only_requests_within_the_window_count(tmp_path):
    forged = event_loop(Host("server", "client"))
    assert service_of(forged, tmp_path, "--from", "100ms", "--to", "300ms")["count"] == 100


def test_each_port_is_a_service_and_can_be_chosen(tmp_path):
    forged = host()
    Connection(forged, 80).serve(10, 11, 12)
    Connection(forged, 81).serve(20, 21, 29)
    data = forged.save(tmp_path / "data", 1000)
    assert sorted(service["port"] for service in Report(data).json["services"]) == [80, 81]
    listed = requests_of(data, "--port", 80)
    assert [service["port"] for service in listed["services"]] == [80]
    assert [request["time_s"] for request in listed["requests"]] == [approx(0.002)]
    assert requests_of(data, "--slower-than", "5ms")["matching"] == 1
    assert "on that port" in whywait("requests", data, "--port", 82).stdout
    assert "that slow" in whywait("requests", data, "--slower-than", "1s").stdout


@pytest.mark.parametrize("option, value", [("--port", "0"), ("--port", "65536"), ("--port", "80x"),
                                           ("--top", "-1"), ("--slower-than", "soon")])
def test_a_bad_filter_is_refused(option, value):
    assert f"'{value}'" in whywait("requests", "-", option, value, status=2, input="").stderr


def test_a_path_stays_text(tmp_path):
    forged = host()
    Connection(forged, path="/\x1b[2J<b>").serve(10, 11, 12)
    data = forged.save(tmp_path / "data", 1000)
    for command in "report", "requests":
        text = whywait(command, data).stdout
        assert "/\\x1b[2J<b>" in text and "\x1b" not in text


def marked():
    story = Story("front", "back", pid=100)
    story.wait(0.1, 0.2, "front", "back")
    for index, ms in enumerate(range(10, 300, 10)):
        story.log(ms, "front", f"whywait_request_begin: id=0x{index % 3:x}")
        story.wait(ms - 4, ms + 1, "back", "front")
        story.log(ms + 3, "back", f"whywait_request_end: id=0x{index % 3:x}")
    return story


def test_a_marked_request_may_end_in_another_thread():
    [service] = Report(marked().end(300)).json["services"]
    assert figures(service) == (29, 0, approx(0.003)) and service["marked"]
    assert service["port"] is None and service["path"] is None
    assert "id 0" in whywait("requests", "-", input=str(marked().end(300))).stdout


def test_a_mark_without_its_partner_is_not_timed():
    story = marked()
    story.log(1, "front", "whywait_request_begin: id=0x0")
    story.log(5, "back", "whywait_request_end: id=0x99")
    assert figures(Report(story.end(300)).json["services"][0]) == (29, 1, approx(0.003))


def test_lost_marks_void_only_the_open_requests_of_their_process(tmp_path):
    forged = host()
    data = forged.save(tmp_path / "data", 1000)
    server, worker = forged.tids["server"], forged.tids["worker"]
    marks = [(BEGIN, 10, server), (BEGIN, 10, worker), (MARKS_LOST, 20, worker), (END, 30, server),
             (END, 30, worker)]
    records, previous = b"", 0
    for kind, ms, tid in marks:
        records += fields(kind, 2 * (ns(ms) - previous), tid, tid, 1, "")
        previous = ns(ms)
    (data / "marks").write_bytes(file_of([(MARKS, fields(len(records), zstd_stored(records))),
                                          (MARKS_END, fields(0))]))
    assert {service["name"]: figures(service) for service in Report(data).json["services"]} == \
        {"server": (1, 0, approx(0.02)), "worker": (0, 1, None)}


def test_a_trace_without_sockets_says_what_to_do():
    story = Story("fast", "slow")
    for ms in range(0, 200, 10):
        story.wait(ms + 2, ms + 10, "fast", "slow")
    assert "Record with BPF" in whywait("requests", "-", input=str(story.end(200))).stdout
