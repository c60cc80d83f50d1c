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


def ends_within_a_screen(lines):
    """It must say what to do, and all that follows may only be further findings and details."""
    end = next(at for at, line in enumerate(lines) if line.startswith(("2. ", "Details of")))
    return end <= 25 and any(line.startswith(("   Try ", "   Next: ")) for line in lines[:end])


@pytest.mark.parametrize("case", answers.CHECKS)
def test_the_answer_fits_the_first_screen(case):
    lines = Report(FIXTURES / case).text.splitlines()
    assert max(map(len, lines)) <= 100 and ends_within_a_screen(lines)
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
    assert ends_within_a_screen(report.text.splitlines()), report
