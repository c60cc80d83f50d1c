"""CPUs that are offline, or come and go. That would upset a shared machine, so it is for guests."""
import time
from pathlib import Path

import pytest

from live.conftest import can_trace, data, here  # noqa: F401
from product import Report, whywait
from recorder import recorder, running

SLEEPER = "import time\nwhile True: time.sleep(0.01)"


@pytest.fixture
def cpu():
    """Sets CPU 3 online or offline. The guest boots with it offline."""
    switch = Path("/sys/devices/system/cpu/cpu3/online")
    yield lambda online: switch.write_text(str(int(online)))
    switch.write_text("1")


def test_an_offline_cpu_is_not_counted(cpu, data):  # noqa: F811
    cpu(False)
    whywait("record", "--", "sleep", 1)
    report = Report(data)
    assert report.recording["cpus"] == 3 and report.recording["duration_s"] >= 1
    assert report.recording["complete"] and "cpus_changed" not in report.warnings


@pytest.mark.parametrize("at_first", [False, True])
def test_a_thread_is_followed_onto_a_cpu_that_comes_and_off_one_that_goes(
        at_first, cpu, data):  # noqa: F811
    cpu(at_first)
    with recorder() as started:
        cpu(False)
        time.sleep(0.5)
        cpu(True)
        with running("taskset", "-c", 3, "/usr/bin/python3", "-Sc", SLEEPER) as sleeper:
            time.sleep(3)
            cpu(False)
            time.sleep(1)
            started.finish()
    report = Report(data, "-p", sleeper.pid, "--group", "none")
    [thread] = [thread for thread in report.json["threads"] if thread["tid"] == sleeper.pid]
    sleeps = report.edges["python3", "timer"]
    assert "cpus_changed" in report.warnings and thread["unknown_s"] == 0
    assert sleeps["count"] > 100 and sleeps["wait_s"] / sleeps["count"] < 0.03
