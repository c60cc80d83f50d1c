"""Joins what real kernels recorded, and scores it as './run hosts' does."""
import pytest
from forge_hosts import Dump
from forge_sockets import requests_of
from hosts.score import JUDGED, Score
from hosts.synthetic import CASES
from product import FIXTURES, Report

FOLDER = FIXTURES / "hosts"
KEPT = [case for case in CASES if (FOLDER / case.name).is_dir()]


def test_each_fixture_has_its_case():
    assert len(KEPT) == len(list(FOLDER.glob("*/truth.json"))) == 5


@pytest.mark.parametrize("case", KEPT, ids=lambda case: case.name)
def test_the_answer_is_right_and_no_message_comes_early(case):
    score = Score(case, FOLDER / case.name)
    assert [mark for mark in JUDGED if score.marks[mark] is False] == [], score.answer
    # The tail's recording is too short for a p99, and emulation lengthens it.
    assert case.is_tail or score.gain_result == "close"
    messages = Dump(FOLDER / case.name).messages
    assert len(messages) > 50
    assert all(message["sent_s"] <= message["arrived_s"] for message in messages)


def test_the_slowest_request_leads_to_the_far_stall():
    listed = requests_of(FOLDER / "tail", "--top", 1)
    [request] = listed["requests"]
    assert listed["services"][request["service"]]["host"] == "web"
    step = max(request["steps"], key=lambda step: step["time_s"])
    assert (step["host"], step["group"]) == ("db", "checkpointer")
    assert "write_checkpoint" in step["stack"]


def test_the_first_host_alone_leads_outside():
    report = Report(FOLDER / "sleep/web")
    assert report.verdict == "outside" and report.first["limits"][0]["peer"]["port"]
