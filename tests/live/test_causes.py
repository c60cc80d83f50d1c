"""The table of causes for a program that times its own waits."""
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from product import ROOT, whywait
from recorder import STRETCH, eventually, running

# The program's delays are multiples of 4 ms. They start a moment before the wait can.
ROUNDS, STEP = 8, 0.0038 * STRETCH
# Under PREEMPT_RT a read may also wait for the pipe's spinlock, before it sleeps and after.
WAITS_IN_READS = range(ROUNDS, ROUNDS * (3 if "PREEMPT_RT" in os.uname().version else 1) + 1)


class Run:
    def __init__(self, folder, name, *options):
        self.data = folder / name
        done = whywait("record", "-o", self.data, *options, "--", "./known_waits", cwd=folder)
        self.pid, *self.reads = map(float, done.stdout.split())

    def table(self, *options):
        return json.loads(whywait("latency", self.data, "--format", "json", *options).stdout)

    def causes(self, *options):
        """Those of the parent process, by their words."""
        [parent] = [process for process in self.table(*options)["processes"]
                    if process["pid"] == self.pid]
        return {row["cause"]: row for row in parent["causes"]}


@pytest.fixture(scope="module")
def folder():
    path = Path(tempfile.mkdtemp(dir="/var/tmp"))
    path.chmod(0o777)
    subprocess.run(["cc", "-O2", "-fomit-frame-pointer", "-pthread", "-o", path / "known_waits",
                    f"-DSTRETCH={STRETCH}", ROOT / "tests/programs/known_waits.c"], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SUDO_UID", raising=False)
        yield path
    shutil.rmtree(path)


@pytest.fixture(scope="module")
def run(folder):
    return Run(folder, "with-stacks")


def test_count_maximum_and_average_are_the_programs_own(run):
    pipe = run.causes()["reading a pipe"]
    assert pipe["count"] in WAITS_IN_READS and len(run.reads) == ROUNDS
    assert not pipe["idle"] and not pipe["open"]
    # A wait is at least the child's delay, and at most the whole call as the program timed it.
    assert ROUNDS * STEP <= pipe["max_s"] <= max(run.reads)
    assert ROUNDS * (ROUNDS + 1) / 2 * STEP <= pipe["avg_s"] * pipe["count"] <= sum(run.reads)
    assert pipe["sampled"] + pipe["inferred"] == pytest.approx(1)
    assert pipe["waited_for"][0]["label"].startswith("known_waits")


def test_a_futex_is_named_by_what_called_it(run):
    causes = run.causes()
    assert causes["user-space lock"]["max_s"] >= 8 * STEP
    assert causes["condition variable"]["max_s"] >= 8 * STEP
    assert causes["condition variable"]["idle"] and not causes["user-space lock"]["idle"]


def test_all_waiting_under_fsync_is_fsync(run, folder):
    causes = run.causes()
    assert causes["fsync"]["count"] >= ROUNDS
    # The kernel's frames are there to be matched: they lose only for being further in.
    rules = folder / "inner"
    rules.write_text("cause inner\n kernel *_sync_file *_fsync\n")
    assert run.causes("--causes", rules)["inner"]["count"] >= ROUNDS


def test_a_users_rule_wins(run, folder):
    rules = folder / "rules"
    rules.write_text("idle asking the child\n user fetch_answer*\n")
    causes = run.causes("--causes", rules)
    assert causes["asking the child"]["count"] in WAITS_IN_READS
    assert causes["asking the child"]["idle"]
    assert "reading a pipe" not in causes


def test_without_stacks_the_waker_is_the_cause(folder):
    run = Run(folder, "without-stacks", "--no-stacks")
    table, causes = run.table(), run.causes()
    assert not table["has_stacks"]
    assert "causes_without_stacks" in [warning["code"] for warning in table["warnings"]]
    assert causes["waiting for another thread"]["count"] >= ROUNDS + 2
    assert causes["waiting for another thread"]["max_s"] >= ROUNDS * STEP
    assert "fsync" not in causes


def test_the_recorder_is_left_out(run):
    assert not [process for process in run.table("--all")["processes"]
                if process["name"].startswith("whywait-record")]


def test_a_thread_that_never_stirs_is_idling(folder):
    data = folder / "sleeper"
    with running("sleep", 100) as sleeper:
        eventually(lambda: "(sleep) S" in Path(f"/proc/{sleeper.pid}/stat").read_text())
        whywait("record", "-o", data, "--no-stacks", "-p", sleeper.pid, "-d", 0.1)
    [row] = json.loads(whywait("latency", data, "--format", "json").stdout)["causes"]
    assert (row["cause"], row["idle"], row["max_is_open"]) == ("asleep throughout", True, True)
