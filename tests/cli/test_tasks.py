"""What the analyzer makes of a runtime's frames and dumps, written from docs/format.md."""
import pytest

from forge import Forgery, chunk, file_of, ns, record
from forge_packed import all_bytes_of
from product import Report, whywait
from runtimes import stacks_in

CONTEXT, SAMPLES, END = 13, 14, (15, b"")
FUNCTION, SAMPLE, FRAME, RUNTIME, THREAD_NAME, DUMP = 7, 8, 10, 12, 13, 14
RESTART = (19, b"")
GO, PYTHON = 1, 3
OWN, DEPENDENCY, STANDARD = range(3)
ON_THREAD, RUNNABLE, LOCK, SEND, RECEIVE, POOL, NETWORK, SLEEP = range(8)
PRESUMED, IN_REQUEST = 1, 2
SERVER, BACKEND = 100, 200
LENGTH_MS = 500


def task(state, *frames, count=1, queue=0, holds=0, flags=0, tid=0):
    """A frame is a function, or that and its origin."""
    return (tid, state, queue, holds, flags, count), frames


def dumps(tasks, language=GO, times=range(3, LENGTH_MS, 10)):
    frames = list(dict.fromkeys(frame for _, stack in tasks for frame in stack))
    named = [(frame, OWN) if isinstance(frame, str) else frame for frame in frames]
    numbers = [number for head, stack in tasks
               for number in (*head, len(stack), *map(frames.index, stack))]
    return chunk(SAMPLES, *(record(FRAME, name, "", 1, 0, "/SECRET/shop.go", 7, language, origin, 0)
                            for name, origin in named),
                 *(record(DUMP, ns(ms), 1000, SERVER, 0, len(tasks), *numbers) for ms in times))


def recording(folder, *sections, server_ms=0.5):
    """The server and its backend take turns, once in each 5 ms."""
    forgery = Forgery()
    forgery.resume(0, (SERVER, "t100", "R", -5), (BACKEND, "t200", "S", -5))
    forgery.switch(0.5, 0, 0, 0, SERVER)
    for ms in range(1, LENGTH_MS, 5):
        forgery.waking(ms, 0, SERVER, BACKEND)
        forgery.switch(ms + 0.01, 0, SERVER, 1, BACKEND)
        forgery.waking(ms + 5 - server_ms, 0, BACKEND, SERVER)
        forgery.switch(ms + 5.01 - server_ms, 0, BACKEND, 1, SERVER)
    data = forgery.save(folder / "data", LENGTH_MS + 2)
    (data / "samples").write_bytes(file_of([*sections, END]))
    return data


def report_on(folder, *tasks):
    return Report(recording(folder, dumps(tasks)), "-p", SERVER)


WAITERS = task(LOCK, ("sync.(*Mutex).Lock", STANDARD), "main.SECRETtake", count=15, queue=1,
               flags=IN_REQUEST)
HOLDER = task(NETWORK, ("net.(*conn).Read", STANDARD), ("example.com/x/pg.Query", DEPENDENCY),
              "main.SECRETask", "main.SECRETtake", holds=1, flags=IN_REQUEST | PRESUMED)
IDLE_WORKERS = task(RECEIVE, "main.work", count=500, queue=2)


def test_a_queue_at_a_mutex_leads_with_its_holder(tmp_path):
    report = report_on(tmp_path, WAITERS, HOLDER, IDLE_WORKERS)
    tasks = report.first["tasks"]
    assert (tasks["state"], tasks["waiting"], tasks["holder"]["state"]) == ("lock", 15, "network")
    assert tasks["holder"]["own_frame"]["function"] == "main.SECRETask"
    assert "Do not hold the mutex" in report.first["advice"]
    assert "sampled" in report.first["summary"] and "seems to hold" in report.first["summary"]
    assert "pg.Query < main.SECRETask (shop.go:7)" in "".join(report.text.splitlines()[:24])


def test_long_polls_do_not_hide_that_queue(tmp_path):
    polls = task(RECEIVE, "main.poll", count=100, queue=3, flags=IN_REQUEST)
    assert report_on(tmp_path, WAITERS, HOLDER, polls).first["tasks"]["state"] == "lock"


def test_a_queue_that_may_be_meant_has_its_doubt(tmp_path):
    report = report_on(tmp_path, task(RECEIVE, "main.poll", count=100, queue=1, flags=IN_REQUEST),
                       task(SLEEP, "main.broadcast", holds=1, flags=PRESUMED))
    assert any("Long polls" in note for note in report.first["notes"])


def test_a_background_job_does_not_explain_a_busy_program(tmp_path):
    job = dumps([task(SEND, "main.scan", queue=1), task(SLEEP, "main.index", holds=1)])
    report = Report(recording(tmp_path, job, server_ms=4.5), "-p", SERVER)
    assert report.first["tasks"] is None and report.top[:2] == ("t100", "cpu")


def test_a_holder_that_has_no_cpu_is_not_computing(tmp_path):
    report = report_on(tmp_path, WAITERS, task(RUNNABLE, "main.ask", holds=1))
    assert "waiting for a CPU" in report.first["summary"] and "GOMAXPROCS" in report.text


def test_an_unknown_holder_is_not_invented(tmp_path):
    report = report_on(tmp_path, WAITERS, task(SLEEP, "main.tick"))
    assert report.first["tasks"]["holder"] is None
    assert "do not show who holds" in report.first["summary"] and "main.tick" not in report.text


@pytest.mark.parametrize("bystanders", [
    [IDLE_WORKERS, task(SLEEP, "main.feed", holds=2)],
    [task(SEND, "main.generate", queue=1)],
    [task(SEND, "main.scan", queue=1), task(SLEEP, "main.index", holds=1),
     task(ON_THREAD, "main.serve", count=4, flags=IN_REQUEST)],
], ids=["idle workers", "a generator", "a background job beside requests"])
def test_waiting_that_holds_nothing_up_is_no_queue(tmp_path, bystanders):
    assert report_on(tmp_path, *bystanders).first["tasks"] is None


def test_of_a_pipeline_the_last_full_channel_counts(tmp_path):
    report = report_on(tmp_path, task(SEND, "main.read", queue=1, count=3),
                       task(SEND, "main.parse", queue=2, holds=1),
                       task(NETWORK, "main.store", holds=2))
    assert report.first["tasks"]["holder"]["own_frame"]["function"] == "main.store"


def test_a_wait_for_the_network_is_a_place_and_no_cause(tmp_path):
    report = report_on(tmp_path, task(NETWORK, "main.ask", count=8, flags=IN_REQUEST))
    assert not report.first["tasks"]["queues"] and "main.ask" in report.text
    assert "goroutines" not in report.first["summary"]


def test_an_interpreters_frames_go_to_the_waits_that_they_were_read_in(tmp_path):
    thread = task(ON_THREAD, ("readinto", STANDARD), "list_invoices", tid=SERVER)
    native = chunk(SAMPLES, record(FUNCTION, "pipe_read"),
                   record(SAMPLE, ns(1.011), 0, SERVER, SERVER, 0, 0, "", 1, 0, 0, b""))
    report = Report(recording(tmp_path, native, dumps([thread], PYTHON)), "-p", SERVER)
    [wait] = [wait for wait in report.first["waits"] if wait["stack"]]
    assert wait["own_frame"]["function"] == "list_invoices"
    assert wait["stack"][0] == "pipe_read" and 0.4 < wait["sampled"] < 0.6
    assert wait["own_frame"]["language"] == "python" and report.ends(wait)[0] == "t100"


def test_each_part_of_a_ring_numbers_its_frames_anew(tmp_path):
    data = recording(tmp_path, dumps([task(SLEEP, "first")], times=[3]), RESTART,
                     dumps([task(SLEEP, "second")], times=[13]))
    assert [entry["frames"][0]["function"] for entry in stacks_in(data, SERVER)] == \
        ["first", "second"]


def test_a_scrub_keeps_the_answer_and_only_the_standard_librarys_names(tmp_path):
    data = recording(tmp_path, chunk(CONTEXT, record(THREAD_NAME, "SECRET" * 4, ns(1), SERVER)),
                     dumps([WAITERS, HOLDER]))
    whywait("convert", data, "--scrub", "-o", tmp_path / "shared")
    left = all_bytes_of(tmp_path / "shared")
    assert b"SECRET" not in left and b"example.com" not in left and b"sync.(*Mutex).Lock" in left
    assert Report(tmp_path / "shared", "-p", SERVER).first["tasks"]["holder"]["state"] == "network"


@pytest.mark.parametrize("pid, warned", [(SERVER, True), (999, False)])
def test_a_version_that_is_not_known_gets_one_line(tmp_path, pid, warned):
    told = record(RUNTIME, "3.4.1", ns(1), pid, PYTHON, 1)
    report = Report(recording(tmp_path, chunk(CONTEXT, told, told)), "-p", SERVER)
    assert report.warnings.count("unknown_runtime") == warned
    assert ("Python 3.4.1" in report.text) == warned


def test_a_dump_with_a_frame_that_does_not_exist_is_damage(tmp_path):
    dump = record(DUMP, ns(3), 0, SERVER, 0, 1, 0, SLEEP, 0, 0, 0, 1, 1, 5)
    data = recording(tmp_path, chunk(SAMPLES, dump))
    assert "malformed" in whywait("report", data, status=1).stderr
