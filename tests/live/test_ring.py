"""The flight recorder."""
import contextlib
import filecmp
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

import answers
from forge import sections
from product import WORKLOAD, Report, whywait
from recorder import STRETCH, eventually, recorder, running, workload

RING_BYTES = 2 << 20
RESTART = 19


def ring_files(process):
    sizes = {}
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        try:
            if "whywait-ring" in os.readlink(link):
                sizes[link.stat().st_ino] = link.stat().st_size
        except FileNotFoundError:
            pass
    return sizes


def parts_of(recording):
    return 1 + [kind for kind, _ in sections((recording / "samples").read_bytes())].count(RESTART)


def await_wrapping(started):
    first = set(ring_files(started.process))
    eventually(lambda: not first & set(ring_files(started.process)), 120)


def await_new_part(started):
    """A flood of events fills the present one."""
    known = set(ring_files(started.process))
    with running(WORKLOAD, "stall", 120):
        eventually(lambda: len(set(ring_files(started.process)) - known) > 1, 120)


def save(started):
    started.send(signal.SIGUSR1, "whywait: saved")


def test_it_writes_nothing_until_asked_and_goes_on(here, data):
    with workload("mutex") as target, recorder("-p", target.pid, "--ring", "64M") as started:
        time.sleep(1)
        assert not list(here.iterdir())
        save(started)
        time.sleep(0.5)
        save(started)
        started.finish()
    first, second = Report(here / "whywait.data.old"), Report(data)
    for report in first, second:
        answers.check("mutex", report)
        assert report.recording["complete"] and report.first["waits"][0]["stack"]
    assert second.recording["observed_s"] == second.recording["duration_s"] >= \
        first.recording["duration_s"] + 0.5


def test_no_event_is_lost_or_doubled_and_no_wait_cut_where_its_parts_meet(here, data):
    with workload("pipeline") as target, recorder("-p", target.pid, "--ring", "6M") as ring:
        with recorder("-o", "plain") as plain:
            with running(WORKLOAD, "mutex", 120):
                time.sleep(0.3)
                save(ring)
                await_new_part(ring)
            plain.finish()
        save(ring)
        ring.finish()

    assert parts_of(data) > 1

    def waits(report):
        [vertex] = {thread["vertex"] for thread in report.threads("worker-1")}
        return sum(edge["count"] for edge in report.json["edges"] if edge["from"] == vertex)

    def switches(recording):
        events = whywait("dump", recording).stdout
        return [events.count(f"prev_comm={name}") for name in ("worker-", "asker")]
    counts = switches(data)
    assert counts == switches(here / "plain") and all(counts)
    report = Report(data)
    # Under emulation, two recorders may see a wake-up and a switch on another CPU in either order.
    assert abs(waits(report) - waits(Report(here / "plain"))) <= 3 * (STRETCH - 1)
    assert report.thread("idle-1")["unknown_s"] == 0 and "out_of_order" not in report.warnings
    assert {"compress", "worker-1"} <= Report(data, "--all").in_scope
    whywait("convert", data, "--scrub", "-o", "scrubbed")
    assert Report(here / "scrubbed").verdict == report.verdict


def sleep_under_lock(recording):
    [limit] = [limit for limit in Report(recording).first["limits"] if limit["resource"] == "timer"]
    assert "work_under_lock" in limit["stack"]
    return limit


def test_its_parts_give_the_answer_of_a_plain_recording(here, data):
    program = here / "program"
    program.write_bytes(WORKLOAD.read_bytes() + b"unlike the one that floods the ring")
    program.chmod(0o755)
    with running(program, "mutex", 120) as target, \
            recorder("-p", target.pid, "--ring", "6M") as ring:
        with recorder("-p", target.pid, "-o", "plain") as plain:
            time.sleep(1)
            await_new_part(ring)
            time.sleep(1)
            save(ring)
            plain.finish()
        ring.finish()
    ours, theirs = sleep_under_lock(data), sleep_under_lock(here / "plain")
    assert parts_of(data) > 1 and ours["stack"] == theirs["stack"]
    assert ours["gain"] == pytest.approx(theirs["gain"], rel=0.07)

    # Each part numbers the program anew, and its copy may bear only a later one of those numbers.
    whywait("bundle")
    [copy] = [path for path in data.glob("object-*") if filecmp.cmp(path, program, shallow=False)]
    first = int(copy.name.removeprefix("object-"))
    for number in range(first + 1, first + 5000):
        with contextlib.suppress(FileExistsError):
            os.link(copy, data / f"object-{number}")
    copy.unlink()
    program.unlink()
    assert sleep_under_lock(data) == ours


def test_saving_costs_no_history(data):
    with recorder("--ring", "64M") as started:
        subprocess.run([WORKLOAD, "pipeline", "0.1"], check=True, stdout=subprocess.DEVNULL)
        for _ in range(30):
            save(started)
        started.finish()
    assert Report(data, "--all").threads("compress") and parts_of(data) == 1


def test_it_forgets_the_distant_past_and_stays_within_its_size(data):
    with recorder("--ring", RING_BYTES) as started:
        subprocess.run([WORKLOAD, "pipeline", "0.1"], check=True, stdout=subprocess.DEVNULL)
        with workload("stall") as target:
            for _ in range(2):
                await_wrapping(started)
            assert sum(ring_files(started.process).values()) < 1.5 * RING_BYTES
            save(started)
        started.finish()
    report = Report(data, "-p", target.pid)
    assert not report.threads("compress") and report.edges["asker", "answerer"]["count"] > 100
    assert any("relay" in site["stack"] or "read" in site["stack"]
               for site in report.edges["asker", "answerer"]["sites"]), report
    assert sum(file.stat().st_size for file in data.glob("[cms]*")) < 1.5 * RING_BYTES


def test_a_pause_is_kept_as_a_pause(data):
    with workload("mutex") as target, recorder("-p", target.pid, "--ring", "64M") as started:
        save(started)
        time.sleep(0.5)
        started.send(signal.SIGUSR2, "whywait: paused")
        time.sleep(0.5)
        save(started)
        started.finish()
    report = Report(data)
    assert report.recording["duration_s"] - report.recording["observed_s"] >= 0.5
    answers.check("mutex", report)


def test_a_save_that_fails_does_not_end_it(data):
    with recorder("--ring", "8M") as started:
        data.write_text("mine")
        started.send(signal.SIGUSR1, "whywait: error")
        data.unlink()
        save(started)
        started.finish()
    assert Report(data).recording["complete"]


def test_a_place_that_will_not_do_is_refused_at_the_start(here):
    assert re.search("cannot record to 'no/place'", whywait(
        "record", "--ring", "8M", "-o", "no/place", status=1).stderr)


@pytest.mark.parametrize("options", ["--ring 1K", "--ring 8M --rotate 1", "--ring 999999G"])
def test_misuse(options):
    assert "--ring" in whywait("record", *options.split(), status=2).stderr
