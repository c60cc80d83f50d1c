"""A rate limiter keeps as few calls open as a small pool does, but needs another fix."""
from forge import chunk, fields, file_of, ns, record
from forge_calls import Scene
from forge_packed import SOURCE, SWITCH, WAKING
from forge_sockets import ALL_FACTS, STEP_MS
from product import Report

TARGET, BY_NAME = 5, 3
FUNCTION, SAMPLE, SAMPLES, END = 7, 8, 14, (15, b"")


def time_out(scene, end, length_ms):
    """The end's thread waits in epoll_wait until that times out. Returns the time that it took."""
    machine, ms = end.machine, scene.now + length_ms
    machine.log(scene.now, end.thread, SWITCH, small=1, first=1 << 22)
    end.fire(ms, b"hrtimer_wakeup", WAKING, first=machine.tids[end.thread])
    machine.run(ms + 3 * STEP_MS, end.thread)
    return length_ms + 5 * STEP_MS


def sample_waits(machine, thread, folder):
    """All are in epoll_wait."""
    tid = machine.tids[thread]
    samples = [record(SAMPLE, ns(ms + STEP_MS / 2), 0, tid, tid, 0, 0, "", 1, 0, 0, b"")
               for ms, runs in machine.switches[thread] if not runs]
    (folder / "samples").write_bytes(
        file_of([chunk(SAMPLES, record(FUNCTION, "do_epoll_wait"), *samples), END]))


def ask(end):
    while True:
        yield "send", end
        yield "read", end


def answer(end, ms):
    while True:
        yield "read", end
        yield ms
        yield "send", end


def forward(scene, backend, *clients):
    """Every 10 ms it answers one request, and passes the next on."""
    held = []
    for _ in clients:
        held.append((yield "read", *clients))
    while True:
        yield "send", backend
        yield time_out(scene, backend, 10)
        yield "read", backend
        yield "send", held.pop(0)
        held.append((yield "read", *clients))


def test_calls_that_the_programs_own_timer_starts_are_no_pool(tmp_path):
    scene, users = Scene(), [f"user#{number}" for number in range(8)]
    web = scene.machine("web", "gateway", "store", *users)
    web.meta[1] = SOURCE, fields(1, ALL_FACTS, 1, "epoll_wait")
    web.meta.append((TARGET, fields(BY_NAME, "gateway")))
    # Requests end its waits too, so it is an event loop with a timer, and does not merely sleep.
    web.wait(0.1, 0.5, "gateway", users[0])
    fronts = [scene.connect(web, user, web, "gateway", 0.001) for user in users]
    back = scene.connect(web, "gateway", web, "store", 0.001)
    for link in fronts:
        scene.start(ask(link.client))
    scene.start(forward(scene, back.client, *(link.server for link in fronts)))
    scene.start(answer(back.server, 9.5))
    [folder] = scene.play().save(tmp_path)
    sample_waits(web, "gateway", folder)
    report = Report(folder)
    assert report.top == ("gateway", "timer", None), report
    assert {fix["kind"] for fix in report.first["fixes"]} == {"shorten"}, report
    assert "rate limit" in report.first["advice"]
