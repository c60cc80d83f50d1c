"""The real perf, run as people mistakenly run it."""
import pytest

from foreign import output_of
from product import WORKLOAD, Report

EVENTS = "-e", "sched:sched_switch", "-e", "sched:sched_waking", "-e", "timer:hrtimer_expire_e*"


def captured(folder, *options):
    """perf mounts tracefs if it must, so it gets a namespace of its own."""
    output_of("unshare", "--mount", "perf", "record", "--no-buildid", "--no-buildid-cache",
              *options, "-o", folder / "perf.data", WORKLOAD, "mutex", 1)
    return Report(folder / "perf.data")


@pytest.mark.parametrize("options, cause", [((), "without -a"), (("-a", "-F", 99), "most likely")])
def test_a_capture_of_some_switches_gets_no_answer(here, options, cause):
    report = captured(here, *options, *EVENTS)
    assert report.verdict == "undecided" and "perf record -a -e" in report.first["advice"], report
    assert any(cause in warning["message"] for warning in report.json["warnings"]), report


def test_cpu_samples_are_not_taken_for_an_idle_machine(here):
    report = captured(here, "-e", "cpu-clock")
    assert "no scheduler events at all" in report.first["summary"] and "busy" not in report.text
