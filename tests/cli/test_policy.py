"""Listing and moving the thresholds, and the lab's mode that moves them all."""
import pytest

from lab import sensitivity
from lab.case import Case, Judgement
from product import Report, whywait
from story import Story


def listed(*options):
    lines = whywait("report", "--list-policy", *options).stdout.splitlines()
    return dict(line.split("=") for line in lines)


def taking_turns():
    """Each of two workers waits for the other 45% of the time."""
    story = Story("worker#1", "worker#2", pid=100)
    for ms in range(0, 400, 10):
        story.wait(ms + 0.5, ms + 5, "worker#1", "worker#2")
        story.wait(ms + 5.5, ms + 10, "worker#2", "worker#1")
    return story


def test_the_list_needs_no_input_and_can_be_given_back():
    plain = listed()
    assert plain["serialised_share"] == "0.4"
    doubled = {name: f"{2 * float(value):g}" for name, value in plain.items()}
    for name, value in doubled.items():
        assert listed("--policy", f"{name}={value}") == plain | {name: value}
    assert listed(*(f"--policy={name}={value}" for name, value in doubled.items())) == doubled


def test_a_moved_threshold_moves_the_answer():
    story = taking_turns()
    assert Report(story).verdict == "serialised"
    assert Report(story, "--policy", "serialised_share=0.44").verdict == "serialised"
    assert Report(story, "--policy", "serialised_share=0.46").verdict == "limited"
    assert Report(story, "--policy", "least_observed_ns=1e9").verdict == "undecided"


@pytest.mark.parametrize("setting", [
    "", "=1", "nothing=1", "core=1", "core_share_=1", "core_share", "core_share=", "core_share=0",
    "core_share=-1", "core_share=nan", "core_share=inf", "core_share=10%", "core_share=0,2"])
def test_a_bad_setting_is_refused(setting):
    done = whywait("report", "-", "--policy", setting, input=str(taking_turns()), status=2)
    assert f"'{setting}'" in done.stderr and "--list-policy" in done.stderr and not done.stdout


class Turns(Case):
    name = "turns"

    def judge(self, report):
        return Judgement(report.verdict == "serialised")


def test_the_lab_lists_the_answers_that_flip(tmp_path):
    path = tmp_path / "trace"
    path.write_text(str(taking_turns()))
    plain, found = sensitivity.flips_by_threshold([(Turns(), path)])
    assert plain == [("serialised: worker cpu", True)] and len(found) == len(listed())
    assert list(sensitivity.as_text(found))[:4] == [
        "serialised_share=0.4: 1 flipped, 1 from right to wrong",
        "  right to wrong  turns/trace at 0.6 (+50%)",
        "                  serialised: worker cpu -> limited: worker cpu",
        "brief_run_ns=100000: 0 flipped, 0 from right to wrong"]
    assert list(sensitivity.as_markdown(found))[2:] == [
        "| `serialised_share=0.4` | 0.6 (+50%) | turns/trace | right to wrong "
        "| ` serialised: worker cpu ` | ` limited: worker cpu ` |"]
