"""The report names the code, in programs that are optimised and have no frame pointers."""
import subprocess

from product import WORKLOAD, Report, whywait
from recorder import STRETCH, eventually, running, workload


def recorded(data, case, seconds, *arguments, options=()):
    whywait("record", *options, "--", WORKLOAD, case, seconds, *arguments)
    return Report(data)


def sites_of(report, name):
    return [site for edge in report.json["edges"] if report.name(edge["from"]) == name
            for site in edge["sites"]]


def attributed(item):
    return item["sampled"] + item["inferred"]


def test_the_function_that_sleeps_under_a_lock_the_locks_and_the_waker(data):
    report = recorded(data, "locks", 1.5)
    limit = report.first["limits"][0]
    assert report.verdict == "serialised" and limit["call"] == "clock_nanosleep", report
    assert "fetch_while_locked" in limit["stack"], report
    waits = report.first["waits"][:2]
    assert {wait["symbol"] for wait in waits} == {"table_lock", "cache_lock"}, report
    for wait in waits:
        assert wait["call"] == "futex" and "update_under" in wait["stack"], report
        assert wait["frames"][0]["kernel"] and "release_lock" in wait["waker"]["stack"], report
    assert attributed(report.first) >= 0.9, report
    first_screen = "\n".join(report.text.splitlines()[:24])
    assert "fetch_while_locked" in first_screen and "table_lock" in first_screen
    assert "inferred" in report.text


def test_the_function_that_calls_fsync_and_its_file(here, data):
    report = recorded(data, "fsync", 1, "journal")
    limit = next(limit for limit in report.first["limits"] if limit["resource"] == "disk")
    assert limit["call"] == "fsync" and "commit_record" in limit["stack"], report
    assert limit["file"] == str(here / "journal") and attributed(limit) >= 0.9, report


def test_the_hot_function_of_the_thread_that_limits(data):
    report = recorded(data, "hot", 1)
    limit = report.first["limits"][0]
    assert report.top == ("checker", "cpu", None), report
    assert limit["hot"][0]["function"] == "checksum_block" == limit["stack"][0], report
    assert "prepare_block" not in [hot["function"] for hot in limit["hot"]]
    assert 0 < report.thread("checker")["interrupt_s"] < report.thread("checker")["running_s"]


def test_a_rare_stall_among_many_short_waits(data):
    report = recorded(data, "stall", 3.2 * STRETCH)
    [stall] = [limit for limit in report.first["limits"] if limit["resource"] == "timer"]
    assert "rebuild_index" in stall["stack"], report
    # Where the woken thread preempts its waker, only one of the two waits.
    assert sum(edge["count"] for ends, edge in report.edges.items()
               if set(ends) == {"asker", "answerer"}) > 20000 / STRETCH


def test_a_thread_that_was_blocked_before_recording_began(data):
    with workload("idle") as target:
        whywait("record", "-p", target.pid, "-d", 0.5)
    report = Report(data)
    [site] = sites_of(report, "idle-*")
    assert "queue_take" in report.text
    assert site["call"] == "futex" and "await_nothing" in site["stack"] and site["count"] == 4


def test_namesakes_that_block_in_different_places_come_apart(data):
    report = recorded(data, "namesakes", 0.5 * STRETCH)
    vertices = [thread["vertex"] for thread in report.json["threads"]
                if thread["name"].startswith("task-")]
    assert sorted(map(vertices.count, set(vertices))) == [2, 3]


def test_without_stacks_the_answer_stands_and_the_lack_is_told(data):
    report = recorded(data, "locks", 1, options=["--no-stacks"])
    assert report.verdict == "serialised" and report.first["limits"][0]["stack"] is None
    assert "no stacks" in report.text


def test_counters_of_the_thread_that_limits(data):
    report = recorded(data, "hot", 1, options=["--counters"])
    counted = {count["counter"]: count for count in report.first["counters"]
               if report.name(count["vertex"]) == "checker"}
    assert counted["page_faults"]["value"] is not None and counted["page_faults"]["running"] > 0.99
    assert ({"cycles", "instructions", "cache_misses"} <= set(counted)) != \
        ("no_hardware_counters" in report.warnings)
    assert "page_faults" in report.text


def test_redis_that_syncs_every_write(here, data):
    with running("redis-server", "--port", 0, "--unixsocket", "socket", "--save", "",
                 "--appendonly", "yes", "--appendfsync", "always",
                 stdout=subprocess.DEVNULL) as server:
        eventually((here / "socket").exists)
        with running("redis-benchmark", "-s", "socket", "-c", 4, "-t", "set", "-n", 10**9,
                     stdout=subprocess.DEVNULL):
            whywait("record", "-p", server.pid, "-d", 1.5)
    report = Report(data)
    limit = next(limit for limit in report.first["limits"] if limit["resource"] == "disk")
    assert limit["call"] == "fdatasync" and "flushAppendOnlyFile" in limit["stack"], report


def test_a_step_of_a_script_is_named_by_its_command(data):
    step = f"timeout --foreground {0.6 * STRETCH} sha1sum --binary /dev/zero"
    whywait("record", "--", "sh", "-c", f"{step}; true")
    report = Report(data)
    assert report.first["limits"][0]["command"] == "sha1sum --binary /dev/zero", report
    assert "sha1sum is: sha1sum --binary" in report.text


def test_many_short_steps_are_named_by_an_example(data):
    with open("blank", "wb") as blank:
        blank.truncate((128 << 20) // STRETCH)
    step = "timeout --foreground 60 sha1sum --binary blank"
    whywait("record", "--", "sh", "-c", f"for i in $(seq 12); do {step}; done; true")
    assert "several processes; one, started by timeout, runs: sha1sum --binary blank" in \
        " ".join(Report(data).text.split()), Report(data)


def test_a_deadlock_lists_the_waits_with_their_stacks(data):
    report = recorded(data, "deadlock", STRETCH)
    assert report.verdict == "stopped" and "This is a deadlock" in report.first["summary"], report
    assert {report.name(wait["from"]) for wait in report.first["waits"]} == {"debit", "credit"}
    assert all("transfer_forever" in wait["stack"] for wait in report.first["waits"]), report
