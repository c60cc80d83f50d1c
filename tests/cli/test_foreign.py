"""Real traces of perf and trace-cmd: from a guest, and from other people."""
import gzip
import re

import pytest

import answers
from foreign import (SHARED, dumped, needs_shared, output_of, saved, shape_of, shared_traces,
                     unpacked)
from product import FIXTURES, Report, whywait


def slow_disk(report):
    assert report.top == ("reader-*", "disk", "259:0") and "is saturated" in report.text, report


CHECKS = {"pipeline.data": answers.pipeline, "mutex-piped.data": answers.mutex,
          "killed.data": answers.pipeline, "slow-disk.dat": slow_disk,
          "mutex-v6.dat": answers.mutex}


@pytest.mark.parametrize("name", CHECKS)
def test_the_answer_is_the_known_one(name):
    report = Report(FIXTURES / f"foreign/{name}.zst")
    CHECKS[name](report)
    assert report.recording["complete"] == (name != "killed.data")
    assert ("guessed_formats" in report.warnings) == (name == "killed.data")


@pytest.mark.parametrize("name, command", [
    ("pipeline.data", "perf script --force --ns -i"),
    ("pipeline.data", "perf script --force --hide-call-graph -F +pid -i"),
    ("slow-disk.dat", "trace-cmd report"), ("slow-disk.dat", "trace-cmd report -R -t"),
    ("slow-disk.dat", "trace-cmd report -l"), ("slow-disk.dat", "trace-cmd report -N")])
def test_its_text_gives_the_same_findings(tmp_path, name, command):
    path = unpacked(tmp_path, name)
    text = Report(saved(tmp_path, output_of(*command.split(), path)))
    assert shape_of(text) == shape_of(Report(path)) and "unreadable_lines" not in text.warnings


@pytest.mark.parametrize("name", ["pipeline.data", "mutex-piped.data", "slow-disk.dat"])
def test_a_pipe_and_gzip_change_nothing(tmp_path, name):
    path = unpacked(tmp_path, name)
    data = path.read_bytes()
    members = gzip.compress(data[:1000]) + gzip.compress(data[1000:])
    for form in data, members:
        piped = whywait("report", "-", input=form.decode(errors="surrogateescape"))
        assert piped.stdout == Report(path).text.replace(str(path), "-")


def test_an_event_that_two_instances_log_counts_once(tmp_path):
    path = unpacked(tmp_path, "mutex-v6.dat")
    logged = output_of("trace-cmd", "report", path).count(b" sched_switch:")
    assert 0.4 < Report(path).recording["events"]["switch"] / logged < 0.6


@needs_shared
@pytest.mark.parametrize("path, switches, words", shared_traces())
def test_other_peoples_traces_give_their_counts(path, switches, words):
    report = Report(path)
    assert switches in ("-", str(report.recording["events"]["switch"]))
    assert "unreadable_lines" not in report.warnings
    for samples in re.findall(r"([\d,]+) samples", words):
        assert len(dumped(path)) == int(samples.replace(",", ""))
    if "no wake-ups" in words:
        assert report.verdict == "undecided" and "sched:sched_waking" in report.first["advice"]


@needs_shared
def test_other_peoples_traces_give_their_answers():
    assert Report(SHARED / "dd-sync.dat").top[:2] == ("dd", "disk")
    assert Report(SHARED / "gzip-pipe.data").top == ("gzip", "cpu", None)
