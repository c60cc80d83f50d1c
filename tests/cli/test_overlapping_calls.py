"""Calls that are under way together. A true gain comes from playing the scene with the change."""
import pytest
from forge import fields
from forge_calls import Scene
from product import Report

TARGET, BY_NAME = 5, 3


def serve(ms, *ends):
    while True:
        end = yield "read", *ends
        yield ms
        yield "send", end


def pipelined(depth, serve_ms, delay_ms=5):
    def call(end):
        for _ in range(depth):
            yield "send", end
        while True:
            yield "read", end
            scene.done += 1
            yield 0.1
            yield "send", end

    scene = Scene()
    link = scene.connect(scene.machine("web", "api"), "api", scene.machine("db", "store"), "store",
                         delay_ms)
    scene.start(call(link.client))
    scene.start(serve(serve_ms, link.server))
    return scene.play()


def call_all(scene, think_ms, *ends):
    while True:
        for action in "send", "read":
            for end in ends:
                yield action, end
        scene.done += 1
        yield think_ms


def fan_out(slowest_ms, is_one_host):
    scene, shards = Scene(), {"slow": slowest_ms, "left": 5, "right": 4}
    web = scene.machine("web", "api", *shards if is_one_host else ())
    web.meta.append((TARGET, fields(BY_NAME, "api")))
    links = [scene.connect(web, "api", web if is_one_host else scene.machine(name + "-db", name),
                           name, 0.001 if is_one_host else 0.1) for name in shards]
    for link, ms in zip(links, shards.values()):
        scene.start(serve(ms, link.server))
    scene.start(call_all(scene, 0.5, *(link.client for link in links)))
    return scene.play()


def report_on(scene, folder):
    paths = scene.save(folder)
    return Report(folder if len(paths) > 1 else paths[0])


@pytest.mark.parametrize("depth, serve_ms", [(1, 0.1), (4, 0.1), (4, 1)])
def test_only_a_caller_that_takes_turns_is_told_to_pipeline(tmp_path, depth, serve_ms):
    first = report_on(pipelined(depth, serve_ms), tmp_path).first
    assert ("one at a time" in first["summary"]) == (depth == 1)
    assert ("net.round_trips" in [fix["cause"] for fix in first["fixes"]]) == (depth == 1)
    assert ("2 times as many calls in flight" in first["advice"]) == (depth > 1)


@pytest.mark.parametrize("depth", [12, 16, 40])
def test_a_faster_server_empties_its_pipeline(tmp_path, depth):
    scene = pipelined(depth, 1)
    report = report_on(scene, tmp_path)
    assert report.top == ("store", "cpu", None)
    assert report.first["limits"][0]["gain"] == pytest.approx(
        pipelined(depth, 0.5).done / scene.done, rel=0.03)


@pytest.mark.parametrize("is_one_host", [False, True])
@pytest.mark.parametrize("slowest_ms", [6, 12])
def test_a_callee_that_is_never_waited_for_is_the_next_wall(tmp_path, slowest_ms, is_one_host):
    scene = fan_out(slowest_ms, is_one_host)
    report = report_on(scene, tmp_path)
    assert report.top == ("slow", "cpu", None)
    assert report.first["limits"][0]["gain"] == pytest.approx(
        fan_out(slowest_ms / 2, is_one_host).done / scene.done, rel=0.03)
    assert ("left is the limit" in report.first["advice"]) == (slowest_ms == 6)


def far_callers(serve_ms):
    scene, names = Scene(), [f"api#{number}" for number in range(12)]
    web, db = scene.machine("web", *names), scene.machine("db", "store")
    links = [scene.connect(web, name, db, "store", 4.5) for name in names]
    for link in links:
        scene.start(call_all(scene, 0.1, link.client))
    scene.start(serve(serve_ms, *(link.server for link in links)))
    return scene.play()


def test_calls_that_queue_still_need_their_round_trip(tmp_path):
    scene = far_callers(1)
    report = report_on(scene, tmp_path)
    assert report.top == ("store", "cpu", None)
    assert report.first["limits"][0]["gain"] == pytest.approx(
        far_callers(0.5).done / scene.done, rel=0.08)
    assert [fix["gain"] for fix in report.first["fixes"] if fix["gain"] > 1.4] == []
