"""Command lines as people type them."""
import json
import shutil

import pytest

from product import FIXTURES, Report, whywait
from story import pipeline

MUTEX = FIXTURES / "mutex"


@pytest.fixture
def trace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    story = pipeline("third", "fourth")
    story.wait(1, 9, "third", "fourth")
    (tmp_path / "trace").write_text(str(story))
    return tmp_path / "trace"


def pids_of(trace, *names):
    report = Report(trace)
    return [str(report.thread(name)["tid"]) for name in names]


@pytest.mark.parametrize("command", [["report", "trace"], ["latency", "trace"],
                                     ["diff", "trace", "trace"]])
def test_pids_come_as_pgrep_gives_them(trace, command):
    pids = pids_of(trace, "third", "fast")
    expected = whywait(*command, "-p", ",".join(pids)).stdout
    assert expected != whywait(*command, "-p", pids[0]).stdout
    for words in pids, ["\n".join(pids)], ["\n".join(pids) + "\n"], [", ".join(pids)]:
        assert whywait(*command, "-p", *words).stdout == expected
        assert whywait(command[0], "-p", *words, *command[1:]).stdout == expected


def test_an_input_may_still_be_named_by_a_number(trace):
    first, second = pids_of(trace, "third", "fast")
    shutil.copy(trace, second)
    assert whywait("latency", "-p", first, second).stdout == \
        whywait("latency", "-p", first, "trace").stdout
    assert whywait("latency", "-p", first, second, "trace").stdout == \
        whywait("latency", "-p", f"{first},{second}", "trace").stdout
    assert whywait("diff", "-p", first, second, "trace").stdout == \
        whywait("diff", "-p", first, "trace", "trace").stdout


@pytest.mark.parametrize("words", [["-p", ""], ["-p", "-d", "5"]])
def test_a_pgrep_that_found_nothing_is_named(words):
    assert "found no process" in whywait("record", *words, status=2).stderr


def test_times_take_units():
    report = Report(pipeline(), "--from", "50ms", "--to", "0.0025m")
    assert report.json == Report(pipeline(), "--from", "0.05", "--to", "0.15").json
    assert (report.first["from_s"], report.first["to_s"]) == (0.05, 0.15)


@pytest.mark.parametrize("command", [
    "report --format HTML", "report --format Folded --profile WAITS", "report --group NONE",
    "latency --format JSON", "dump --format Json", "diff --format JSON"])
def test_a_choice_is_taken_in_any_case(command):
    inputs = [MUTEX] * (2 if "diff" in command else 1)
    assert whywait(*command.split(), *inputs).stdout == \
        whywait(*command.lower().split(), *inputs).stdout


def test_convert_takes_its_format_in_any_case(tmp_path):
    for form in "proto", "PROTO":
        whywait("convert", FIXTURES / "foreign/pipeline.data.zst", "--to", form, "-o",
                tmp_path / form)
    assert (tmp_path / "PROTO").read_bytes() == (tmp_path / "proto").read_bytes()


@pytest.mark.parametrize("glob", ["compression-worker", "compression-worker-*",
                                  "[bc]ompre?sion-work"])
@pytest.mark.parametrize("option", ["--comm", "--focus", "--exclude"])
def test_a_name_that_the_kernel_cut_is_matched_by_the_whole(option, glob):
    story = pipeline(slow="compression-wor")
    assert Report(story, option, glob).json == Report(story, option, "compression-wor").json


def test_what_if_takes_the_whole_name():
    whole, cut = (Report(pipeline(slow="compression-wor"), "--what-if", f"{name}:cpu=0.25").text
                  for name in ("compression-worker", "compression-wor"))
    assert whole == cut and "about gives x3.9" in whole


@pytest.mark.parametrize("glob", ["*-reader", "compression-reader", "fastest"])
def test_no_other_name_matches_for_being_long(glob):
    done = whywait("report", "-", "--comm", glob, input=str(pipeline(slow="compression-wor")),
                   status=1)
    assert "no recorded thread" in done.stderr


@pytest.mark.parametrize("name, start", [("png", b"\x89PNG"), ("pdf", b"%PDF-")])
def test_graphviz_draws_png_and_pdf(tmp_path, name, start):
    for file, options in (f"a.{name}", []), (f"b.{name.upper()}", []), ("c.x", ["--format", name]):
        assert not whywait("report", MUTEX, "-o", tmp_path / file, *options).stderr
        data = (tmp_path / file).read_bytes()
        assert data.startswith(start) and data.rstrip().endswith((b"IEND\xaeB`\x82", b"%%EOF"))


def test_an_extension_that_names_no_format_gets_text_and_a_warning(tmp_path):
    assert "'.jpg' names no format" in whywait("report", MUTEX, "-o", tmp_path / "a.jpg").stderr
    assert (tmp_path / "a.jpg").read_text() == whywait("report", MUTEX).stdout
    (tmp_path / "v1.2").mkdir()
    for name in "v1.2/plain", ".hidden", "a.TXT", "a.JSON":
        assert not whywait("report", MUTEX, "-o", tmp_path / name).stderr
    assert json.loads((tmp_path / "a.JSON").read_text())["schema"] == 1
