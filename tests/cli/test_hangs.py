"""Who is stuck and for whom, from recordings that are written from docs/format.md."""
import pytest

from forge import Forgery, chunk, file_of, ns, record
from product import Report, whywait

CONTEXT, SAMPLES, END = 13, 14, (15, b"")
FUNCTION, SAMPLE, FRAME, DUMP, UNREAD_RECORD = 7, 8, 10, 14, 15
POLLED = 3
RUNTIME, MUTEX, ABANDONED, JOIN, FILE_LOCK, READER, ANSWER, UNREAD = range(8)
GO, TASK_LOCK, TASK_SEND, IN_REQUEST, STANDS_STILL = 1, 2, 3, 2, 4
LENGTH_MS = 1000
# The kernel's frames, and the C library's.
LOCK = ["futex_wait", "__x64_sys_futex"], ["pthread_mutex_lock"]
CONDITION = ["futex_wait", "__x64_sys_futex"], ["pthread_cond_wait"]
JOINING = ["futex_wait", "__x64_sys_futex"], ["pthread_join"]
READ = ["sock_read_iter", "__x64_sys_read"], []
WRITE = ["pipe_write", "__x64_sys_write"], []
SLEEP = ["do_nanosleep", "__x64_sys_clock_nanosleep"], []
SIGNAL = ["do_signal_stop", "get_signal"], []


class Scene:
    """Each thread is a process of its own, t100 and so on, and is asleep at the start."""

    def __init__(self, *tids):
        self.forgery, self.records, self.context = Forgery(), [], []
        self.functions = self.frames = 0
        self.tids = tids
        self.forgery.resume(0, *((tid, f"t{tid}", "S", -5) for tid in (*tids, 7)))
        # A stranger's events show that the trace is alive.
        for ms in range(1, LENGTH_MS, 100):
            self.run(ms, ms + 0.01, 7, cpu=1)

    def run(self, from_ms, to_ms, tid, cpu=0):
        self.forgery.waking(from_ms - 0.001, cpu, 0, tid)
        self.forgery.switch(from_ms, cpu, 0, 0, tid)
        self.forgery.switch(to_ms, cpu, tid, 1, 0)

    def stack(self, names, *more):
        self.records += [record(FRAME, name, "libc.so.6" if "pthread" in name else "shop", 1, 0,
                                *more) for name in names]
        self.frames += len(names)
        return len(names), *range(self.frames - len(names), self.frames)

    def waits(self, tid, place, blocker=RUNTIME, holder=0, ms=500):
        kernel, library = place
        self.records += [record(FUNCTION, name) for name in kernel]
        self.functions += len(kernel)
        user = self.stack([*library, f"work{tid}"])
        self.records.append(record(
            SAMPLE, ns(ms), POLLED, tid, tid, 0, tid * 64, "", len(kernel),
            *range(self.functions - len(kernel), self.functions), 0, "", *user, "", 0, 0, 0,
            holder, blocker))
        return self

    def goroutines(self, state, flags, counts):
        """counts has how many there are in each of ten dumps."""
        stack = self.stack(["main.take"], "shop.go", 7, GO, 0, 0)
        self.records += [record(DUMP, ns(50 + 100 * at), 1000, self.tids[0], 0, 1, 0, state, 1, 0,
                                flags, count, *stack) for at, count in enumerate(counts)]
        return self

    def unread(self, since_ms, ms):
        self.context.append(record(UNREAD_RECORD, ns(ms), self.tids[0], 8080, 3, ns(since_ms)))
        return self

    def save(self, folder):
        data = self.forgery.save(folder / "data", LENGTH_MS)
        context = [chunk(CONTEXT, *self.context)] if self.context else []
        (data / "samples").write_bytes(file_of([*context, chunk(SAMPLES, *self.records), END]))
        return data

    def report(self, folder, *tids):
        return Report(self.save(folder), "-p", ",".join(map(str, tids or self.tids)))


def waits_of(report):
    stuck = report.first["stuck"]
    return [(entry["tid"], entry["waits_for"],
             None if entry["holder"] is None else stuck[entry["holder"]]["tid"]) for entry in stuck]


def first_screen(report):
    return " ".join(" ".join(report.text.splitlines()[:24]).split())


def cycle_with_a_bystander():
    scene = Scene(100, 101, 102, 103).waits(100, LOCK, MUTEX, 102)
    for tid, holder in (101, 102), (102, 103), (103, 101):
        scene.waits(tid, LOCK, MUTEX, holder)
    return scene


def test_a_cycle_comes_before_those_who_wait_behind_it(tmp_path):
    report = cycle_with_a_bystander().report(tmp_path)
    assert waits_of(report) == [(101, "lock", 102), (102, "lock", 103), (103, "lock", 101),
                                (100, "lock", 102)]
    assert [entry["in_cycle"] for entry in report.first["stuck"]] == [True, True, True, False]
    assert "This is a deadlock" in first_screen(report)
    assert "t101 (pid 101) has waited throughout for the lock 0x1940, held by t102 (pid 102) at " \
        "pthread_mutex_lock < work101" in first_screen(report)


def test_the_latest_sample_names_the_holder(tmp_path):
    scene = Scene(100, 101, 102).waits(100, LOCK, MUTEX, 101, ms=100).waits(102, READ)
    report = scene.waits(100, LOCK, MUTEX, 102).waits(101, LOCK, MUTEX, 100).report(tmp_path)
    assert waits_of(report) == [(100, "lock", 102), (102, None, None), (101, "lock", 100)]
    assert "deadlock" not in report.first["summary"] and "reading a socket" in first_screen(report)


@pytest.mark.parametrize("queued_ms, running_ms, is_stuck", [
    (0.1, 0.1, True), (20, 0.1, True), (0.1, 20, False)])
def test_a_lock_is_awaited_in_slices_unless_there_is_work_between(queued_ms, running_ms, is_stuck,
                                                                  tmp_path):
    scene = Scene(100, 101).waits(101, LOCK, MUTEX, 100)
    for ms in range(50, LENGTH_MS, 100):
        scene.waits(100, LOCK, MUTEX, 101, ms=ms - 10)
        scene.forgery.time_out(ms, 0, 100)
        scene.forgery.switch(ms + queued_ms, 0, 0, 0, 100)
        scene.forgery.switch(ms + queued_ms + running_ms, 0, 100, 1, 0)
    report = scene.waits(100, LOCK, MUTEX, 101, ms=LENGTH_MS - 10).report(tmp_path)
    assert ("deadlock" in report.first["summary"]) == is_stuck, report


def test_a_holder_outside_the_scope_is_shown(tmp_path):
    report = Scene(100, 101).waits(100, LOCK, MUTEX, 101).waits(101, SLEEP).report(tmp_path, 100)
    assert report.verdict == "stopped" and waits_of(report)[0] == (100, "lock", 101)
    assert "at work101" in first_screen(report) and "unseen" not in report.text


def test_memory_that_only_looks_like_a_lock_makes_no_deadlock(tmp_path):
    scene = Scene(100, 101).waits(100, CONDITION, MUTEX, 101).waits(101, CONDITION, MUTEX, 100)
    report = scene.report(tmp_path)
    assert (report.verdict, report.first["stuck"]) == ("unsaturated", [])


def test_a_kind_of_blocker_from_a_later_version_names_no_holder(tmp_path):
    report = Scene(100, 101).waits(100, LOCK, 99, 101).report(tmp_path)
    assert waits_of(report) == [(100, "lock", None)]


@pytest.mark.parametrize("blocker, holder, words", [
    (MUTEX, 100, "held by itself"), (ABANDONED, 55, "taken by thread 55, which is gone")])
def test_a_lock_that_nobody_else_can_release(blocker, holder, words, tmp_path):
    assert words in first_screen(Scene(100).waits(100, LOCK, blocker, holder).report(tmp_path))


def test_a_holder_at_work_is_a_limit_and_no_hang(tmp_path):
    scene = Scene(100, 101).waits(100, LOCK, MUTEX, 101)
    scene.run(2, LENGTH_MS - 1, 101)
    report = scene.report(tmp_path)
    assert [finding["verdict"] for finding in report.findings] == ["serialised"], report
    assert not report.first["queue"]["holder_presumed"] and report.top[0] == "t101"
    assert "t100 waits its turn" in report.first["summary"]


def test_a_holder_that_waits_for_one_at_work_is_no_hang_either(tmp_path):
    scene = Scene(100, 101, 102).waits(100, LOCK, MUTEX, 101).waits(101, JOINING, JOIN, 102)
    scene.run(2, LENGTH_MS - 1, 102)
    assert "stopped" not in [finding["verdict"] for finding in scene.report(tmp_path).findings]


@pytest.mark.parametrize("reader_works", [False, True])
def test_a_full_pipe_is_a_hang_unless_its_reader_is_at_work(reader_works, tmp_path):
    scene = Scene(100, 101).waits(100, WRITE, READER, 101)
    if reader_works:
        scene.run(2, LENGTH_MS - 1, 101)
    assert (scene.report(tmp_path, 100).verdict == "stopped") != reader_works


@pytest.mark.parametrize("server, verdict", [(READ, "unsaturated"), (SIGNAL, "stopped")])
def test_an_unanswered_call_is_a_hang_only_if_the_server_is_stuck(server, verdict, tmp_path):
    report = Scene(100, 101).waits(100, READ, ANSWER, 101).waits(101, server).report(tmp_path, 100)
    assert report.verdict == verdict and waits_of(report)[0] == (100, "answer", 101)
    assert ("subscription" if server is READ else "kill -CONT") in first_screen(report)


def test_two_programs_that_await_each_others_word_are_in_no_deadlock(tmp_path):
    scene = Scene(100, 101).waits(100, READ, ANSWER, 101).waits(101, READ, ANSWER, 100)
    assert scene.report(tmp_path).verdict == "unsaturated"


def test_a_suspended_job_is_no_finding_about_the_whole_machine(tmp_path):
    data = Scene(100).waits(100, SIGNAL).save(tmp_path)
    assert (Report(data, "-p", 100).verdict, Report(data, "--all").verdict) == \
        ("stopped", "unsaturated")


@pytest.mark.parametrize("since_ms, ms, verdict", [
    (100, 900, "stopped"), (800, 900, "unsaturated"), (100, 400, "unsaturated")])
def test_connections_must_lie_unread_for_long_and_to_the_end(since_ms, ms, verdict, tmp_path):
    report = Scene(100).waits(100, CONDITION).unread(since_ms, ms).report(tmp_path)
    assert report.verdict == verdict
    assert report.first["unread"] == ({"pid": 100, "port": 8080, "connections": 3, "since_s": 0.1}
                                      if verdict == "stopped" else None)


@pytest.mark.parametrize("state, flags, counts, is_stuck", [
    (TASK_LOCK, STANDS_STILL, range(1, 11), True),
    (TASK_LOCK, 0, [5] * 10, False),
    (TASK_LOCK, STANDS_STILL, [5, 4] * 5, False),
    (TASK_SEND, STANDS_STILL, [5] * 10, False),
    (TASK_SEND, STANDS_STILL | IN_REQUEST, [5] * 10, True),
])
def test_goroutines_are_stuck_if_their_queue_only_grows(state, flags, counts, is_stuck, tmp_path):
    report = Scene(100).goroutines(state, flags, counts).report(tmp_path)
    assert (report.verdict == "stopped") == is_stuck
    assert not is_stuck or "at main.take (shop.go:7)" in first_screen(report)


def test_a_scrub_keeps_the_holders_and_drops_the_port(tmp_path):
    data = cycle_with_a_bystander().unread(100, 900).save(tmp_path)
    whywait("convert", data, "--scrub", "-o", tmp_path / "scrubbed")
    plain, scrubbed = (Report(path, "-p", "100,101,102,103")
                       for path in (data, tmp_path / "scrubbed"))
    assert waits_of(scrubbed) == waits_of(plain) and "This is a deadlock" in first_screen(scrubbed)
    assert scrubbed.first["unread"] == plain.first["unread"] | {"port": None}


def test_the_page_shows_holders_cycles_and_goroutines(page, tmp_path):
    scene = cycle_with_a_bystander().goroutines(TASK_LOCK, STANDS_STILL, [5] * 10)
    page.open(scene.save(tmp_path))
    rows = [" ".join(row.text.split()) for row in page.all(".stuck tbody tr")]
    assert "held by t102 (pid 102) (in the cycle)" in rows[0], rows
    assert any(row.startswith("5 goroutines of t100 for a lock") for row in rows), rows
