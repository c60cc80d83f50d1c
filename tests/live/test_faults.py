"""Kills, and disks that fill up or fail, at random moments. WHYWAIT_MOMENTS says how many."""
import fcntl
import os
import random
import re
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

from product import FIXTURES, WHYWAIT, Report, whywait
from recorder import (BACKEND, await_unloading, contents, eventually, instances_of, mounted,
                      programs_of, recorder, running, workload)

MOMENTS = range(int(os.environ.get("WHYWAIT_MOMENTS", 3)))
PERF_DATA = FIXTURES / "foreign/pipeline.data.zst"
EXT4_SHUTDOWN = 0x8004587d
MACHINE_SECTION_BYTES = 128


@pytest.fixture(scope="module", autouse=True)
def load(can_trace):
    with workload("mutex"):
        yield


def pause_for_a_moment(seed):
    """Most go to the first tenth of a second, when most changes."""
    time.sleep(random.Random(seed).random() ** 3)


def fill(disk, leaving=0):
    subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=64k"], stderr=subprocess.DEVNULL)
    os.truncate(disk / "filler", (disk / "filler").stat().st_size - leaving)


@pytest.fixture
def small_disk(here):
    """It holds the recordings r and r.old."""
    with mounted(here / "disk", "-t", "tmpfs", "-o", "size=16m", "none") as disk:
        for _ in range(2):
            whywait("record", "-o", disk / "r", "--", "sleep", 0.05)
        yield disk


def check_is_analysed(recording):
    report = Report(recording, "--all")
    assert report.recording["complete"] or {"incomplete", "stopped_early"} & {*report.warnings}
    for thread in report.threads("worker-1"):
        assert thread["to_s"] <= report.recording["duration_s"]
    return report


def is_tracing(instance):
    return (instance / "tracing_on").read_text() == "1\n" and (instance / "set_event").read_text()


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_kill(moment, data):
    with running(WHYWAIT, "record", stderr=subprocess.DEVNULL) as process:
        eventually(lambda: instances_of(process) or programs_of(process))
        pause_for_a_moment(moment)
        programs = programs_of(process)
        process.kill()
    await_unloading(programs)
    assert not any(map(is_tracing, instances_of(process)))
    if (data / "meta").exists() and (data / "meta").stat().st_size > MACHINE_SECTION_BYTES:
        assert "incomplete" in check_is_analysed(data).warnings
    whywait("record", "--no-stacks", "--", "true")
    assert not instances_of(process)


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_disk_that_someone_else_fills(moment, here):
    with mounted(here / "disk", "-t", "tmpfs", "-o", "size=16m", "none") as disk:
        with recorder("-o", disk / "r") as started:
            pause_for_a_moment(moment)
            fill(disk)
            started.finish(None)
        assert "disk was full" in started.said
        assert "stopped_early" in check_is_analysed(disk / "r").warnings


def check_retries_lose_nothing(disk):
    before = contents(disk)
    for ending in ("-d", 0.1), ("--", "touch", "ran"):
        said = whywait("record", "-o", disk / "r", *ending, status=1).stderr
        assert re.search("No space left|disk is full", said) and "whywait: saved" not in said
        assert contents(disk) == before and not os.path.exists("ran")


@pytest.mark.parametrize("moment", MOMENTS)
def test_trying_again_on_a_full_disk(moment, small_disk):
    """With a few blocks free, the start gets further before it fails."""
    fill(small_disk, leaving=moment * 7 % 17 * 4096)
    check_retries_lose_nothing(small_disk)
    earlier = (small_disk / "r/meta").read_bytes()
    (small_disk / "filler").unlink()
    whywait("record", "-o", small_disk / "r", "--", "true")
    assert (small_disk / "r.old/meta").read_bytes() == earlier


def test_trying_again_on_a_disk_where_only_root_can_still_write(here):
    subprocess.run(["/sbin/mkfs.ext4", "-q", "-m", "25", "image", "16M"], check=True,
                   capture_output=True)
    with mounted(here / "disk", "-o", "loop", "image") as disk:
        for _ in range(2):
            whywait("record", "--no-stacks", "-o", disk / "r", "--", "true")
        fill(disk, leaving=1 << 20)
        assert os.statvfs(disk).f_bavail == 0 < os.statvfs(disk).f_bfree
        check_retries_lose_nothing(disk)


@pytest.mark.parametrize("moment", MOMENTS)
def test_saving_a_ring_to_a_full_disk(moment, small_disk):
    with recorder("--ring", "8M", "-o", small_disk / "r") as started:
        fill(small_disk, leaving=moment % 5 * 4096)
        before = contents(small_disk)
        for _ in range(2):
            started.send(signal.SIGUSR1, "whywait: error")
            assert contents(small_disk) == before
        (small_disk / "filler").unlink()
        started.send(signal.SIGUSR1, "whywait: saved")
        started.finish()
    assert Report(small_disk / "r").recording["complete"]


def outputs_to(disk):
    """Each command, by what it writes. None fits in less than two blocks."""
    reports = {name: ("report", disk / "r", "--all", "-o", disk / name)
               for name in ("kept.json", "kept.html")}
    return {**reports,
            "kept.data": ("convert", PERF_DATA, "-o", disk / "kept.data"),
            "kept.pb": ("convert", PERF_DATA, "--to", "proto", "-o", disk / "kept.pb")}


@pytest.mark.parametrize("moment", MOMENTS)
def test_outputs_that_do_not_fit_leave_the_files_as_they_were(moment, small_disk):
    for name in outputs_to(small_disk):
        (small_disk / name).write_text("mine")
    fill(small_disk, leaving=moment % 2 * 4096)
    before = contents(small_disk)
    for command in (*outputs_to(small_disk).values(), ("bundle", small_disk / "r"),
                    ("convert", small_disk / "r", "--scrub", "-o", small_disk / "new"),
                    ("report", small_disk / "r", "-o", small_disk / "new.html")):
        assert "No space left" in whywait(*command, status=1).stderr, command
        assert contents(small_disk) == before, command
    (small_disk / "filler").unlink()
    for name, command in outputs_to(small_disk).items():
        whywait(*command)
        assert (small_disk / name).stat().st_size > 4096


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_disk_that_fails(moment, here):
    subprocess.run(["/sbin/mkfs.ext4", "-q", "image", "64M"], check=True, capture_output=True)
    with mounted(here / "disk", "-o", "loop", "image") as disk, \
            recorder("-o", disk / "r") as started, open(disk / "lever", "w") as lever:
        pause_for_a_moment(moment)
        fcntl.ioctl(lever, EXT4_SHUTDOWN, struct.pack("I", 0))
        started.finish(None, status=1)
    assert "Input/output error" in started.said
    with mounted(here / "disk", "-o", "loop", "image") as disk:
        assert "incomplete" in check_is_analysed(disk / "r").warnings


def await_overflow(process, noise):
    """Of a buffer of 512K on CPU 0."""
    def switches():
        return sum(int(path.read_text().split()[2])
                   for path in Path(f"/proc/{noise.pid}/task").glob("*/schedstat"))
    if BACKEND == "tracefs":
        [instance] = instances_of(process)
        eventually(lambda: "\noverrun: 0" not in (instance / "per_cpu/cpu0/stats").read_text())
    else:
        before = switches()
        eventually(lambda: switches() - before > (512 << 10) / 32)


def test_a_loss_on_one_cpu_is_unknown_time_and_makes_no_wait(here, data):
    """Only the busy CPU overflows, and it is the one where the sleeper's waits end."""
    sleeper = "import time\nwhile True: time.sleep(0.01)"
    with running("taskset", "-c", 0, "/usr/bin/python3", "-c", sleeper) as target, \
            workload("stall") as noise:
        subprocess.run(["taskset", "-apc", "0", str(noise.pid)], check=True, capture_output=True)
        with recorder("-p", target.pid, "--buffer-size", "512K") as started:
            time.sleep(0.5)
            started.process.send_signal(signal.SIGSTOP)
            await_overflow(started.process, noise)
            time.sleep(1)
            started.process.send_signal(signal.SIGCONT)
            time.sleep(0.5)
            started.finish()
    report = Report(data)
    [thread] = [thread for thread in report.json["threads"] if thread["tid"] == target.pid]
    edges = [edge for edge in report.json["edges"] if edge["from"] == thread["vertex"]]
    lost = report.recording["events"]["lost_by_cpu"]
    assert lost[0] > 10 * max(lost[1:], default=0) and thread["unknown_s"] > 0.5
    assert thread["blocked_s"] < report.recording["duration_s"] - 0.5
    assert {report.name(edge["to"]) for edge in edges} <= {"timer", "unknown"}
