"""Recordings from arm64 read on any machine. Their program signs its return addresses."""
import pytest

from product import ROOT, Report, whywait

FIXTURES = ROOT / "fixtures/arm64"
SOURCE = (FIXTURES / "ledger.c").read_text().splitlines()
ADDRESS_OF_NEVER = 0x41ffe8
EACH_SOURCE = pytest.mark.parametrize("name", ["bpf", "tracefs"])


def report_on(name):
    return Report(FIXTURES / name, "--symbols", FIXTURES)


def waits_in(report):
    """The program's part of each stack, from its one function that makes system calls."""
    return {" ".join(site["stack"][site["stack"].index("call"):]) for edge in report.json["edges"]
            for site in edge["sites"] if "call" in (site["stack"] or ())}


@EACH_SOURCE
def test_waits_in_a_leaf_in_a_signal_handler_and_from_before_the_recording(name):
    assert waits_in(report_on(name)) == {
        "call nap post_entries start",
        "call nap on_signal [vdso]+0x820 call raise_signals start",
        "call await_nothing start",
    }


@EACH_SOURCE
def test_system_calls_and_their_first_argument(name):
    report = report_on(name)
    assert {site["call"] for edge in report.json["edges"] for site in edge["sites"]} >= \
        {"nanosleep", "futex"}
    assert f"futex on {ADDRESS_OF_NEVER:#x}" in report.text


@EACH_SOURCE
def test_the_hot_function_and_its_callers_line(name):
    [frames] = [limit["frames"] for limit in report_on(name).first["limits"]
                if limit["stack"] == ["checksum", "post_entries", "start"]]
    assert SOURCE[frames[1]["line"] - 1].strip() == "checksum();"


@EACH_SOURCE
def test_a_scrub_keeps_the_depth_of_each_stack(tmp_path, name):
    def depths(report):
        return {len(site["stack"] or ()) for edge in report.json["edges"] for site in edge["sites"]}

    whywait("convert", FIXTURES / name, "--symbols", FIXTURES, "--scrub", "-o", tmp_path / "out")
    assert depths(Report(tmp_path / "out")) == depths(report_on(name))


def test_the_stacks_that_perf_copied():
    report = Report(FIXTURES / "perf.data.zst", "--symbols", FIXTURES, "--comm", "ledger")
    assert "call nap post_entries start" in waits_in(report)
