"""Requests and stalls on the live kernel. Each server's lock is held up four times."""
import sys

import pytest

from product import ROOT, Report, whywait

REQUESTS = 400


def report_on(shape, data, backend):
    whywait("record", "--backend", backend, "-o", data, "--", sys.executable, "-B",
            ROOT / "tests/programs/tails.py", shape)
    return Report(data)


@pytest.mark.parametrize("shape, name", [("tcp", "store"), ("unix", "store"), ("proxy", "front")])
def test_the_requests_are_counted_and_the_holder_is_named(shape, name, data):
    report = report_on(shape, data, "bpf")
    [service] = [service for service in report.json["services"] if service["name"] == name]
    assert 0.98 * REQUESTS <= service["count"] <= REQUESTS, report
    assert (service["port"] is None) == (shape == "unix")
    [cause] = [cause for cause in service["slow"] if report.name(cause["vertex"]) == "janitor"]
    assert cause["resource"] == "timer" and cause["waiting"]["call"] == "futex", report
    assert cause["p99_without_s"] < service["p99_s"]


def test_tracefs_shows_the_stalls(data):
    report = report_on("tcp", data, "tracefs")
    assert report.json["services"] == []
    assert "janitor" in {report.name(stall["limit"]["vertex"])
                         for stall in report.json["stalls"]}, report
