"""Real recordings, made in a guest."""
import pytest

import answers
from lab import synthetic, synthetic_machine
from product import FIXTURES, Report


@pytest.mark.parametrize("case", answers.CHECKS)
def test_the_answer_is_the_known_one(case):
    report = Report(FIXTURES / case)
    assert report.recording["complete"] and report.recording["events"]["lost"] == 0
    answers.check(case, report)


@pytest.mark.parametrize("case", answers.CHECKS)
def test_the_answer_fits_the_first_screen(case):
    lines = Report(FIXTURES / case).text.splitlines()
    assert max(map(len, lines)) <= 100 and any("Next:" in line for line in lines[:24])
    assert lines[2].startswith("1. ")


def test_a_thread_that_is_older_than_the_recording_is_seen_throughout():
    report = Report(FIXTURES / "mutex")
    thread = report.thread("kthreadd")
    assert thread["pid"] == 2 and not thread["in_scope"] and thread["unknown_s"] == 0
    assert thread["to_s"] - thread["from_s"] == pytest.approx(report.recording["duration_s"])


def test_the_exit_of_the_command_makes_no_edges():
    assert "workload" not in Report(FIXTURES / "pipeline").wakers("housekeeper")


@pytest.mark.parametrize("case", synthetic.CASES + synthetic_machine.CASES,
                         ids=lambda case: case.name)
def test_a_case_of_the_lab_gets_its_answer(case):
    report = Report(FIXTURES / "lab" / case.name)
    assert case.judge(report).right, report
    assert "Next:" in "".join(report.text.splitlines()[:24]), report
