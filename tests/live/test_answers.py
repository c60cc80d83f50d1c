"""Programs with a known bottleneck, on the running kernel."""
import os
import subprocess

import pytest

import answers
from product import ROOT, WHYWAIT, WORKLOAD, Report, whywait
from recorder import STRETCH


@pytest.mark.parametrize("case", ["paper", "pipeline", "mutex", "loopback"])
def test_workload(case, data):
    whywait("record", "--", WORKLOAD, case, 1.5 * STRETCH, "journal")
    answers.check(case, Report(data))


def test_a_rate_limited_link(data):
    subprocess.run([ROOT / "tests/workloads/slow-link", WORKLOAD, str(3 * STRETCH), WHYWAIT,
                    "record", "--"], check=True, capture_output=True, timeout=60)
    answers.check("slow-link", Report(data))


def test_disk_interrupts_are_not_credited_to_the_thread_that_they_land_on(here, data):
    with open(here / "blocks", "wb") as blocks:
        blocks.write(os.urandom(1 << 20))
        os.fsync(blocks)
    whywait("record", "--", WORKLOAD, "reads", 0.5, "blocks")
    report = Report(data)
    busiest = max((edge for ends, edge in report.edges.items() if ends[0] == "reader-*"),
                  key=lambda edge: edge["count"])
    assert report.vertices[busiest["to"]]["kind"] == "disk", report
    answers.spares_the_bystander(report)


def test_gzip_limits_a_shell_pipeline(here, data):
    (here / "noise").write_bytes(os.urandom(30 << 20))
    whywait("record", "--", "sh", "-c", "tar c noise | gzip | sha256sum")
    report = Report(data)
    assert report.verdict == "limited" and report.top == ("gzip", "cpu", None), report
    assert {"sh", "tar", "gzip", "sha256sum"} <= report.in_scope


@pytest.mark.parametrize("case, verdict, resource, threads", [
    ("pipeline", "limited", "cpu", 1), ("mutex", "serialised", "timer", 4)])
def test_threads_without_names_of_their_own(case, verdict, resource, threads, data):
    whywait("record", "--", WORKLOAD, case, 1.5 * STRETCH,
            env={**os.environ, "WORKLOAD_UNNAMED": "1"})
    report = Report(data)
    limit = report.first["limits"][0]
    assert (report.verdict, limit["resource"]) == (verdict, resource), report
    assert sum(thread["vertex"] == limit["vertex"] for thread in report.json["threads"]) == threads


def test_an_idle_program_is_not_said_to_be_limited(data):
    whywait("record", "--", "sleep", 2 * STRETCH)
    assert Report(data).verdict == "unsaturated"
