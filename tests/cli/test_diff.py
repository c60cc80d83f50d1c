"""whywait diff."""
import json

import pytest
from pytest import approx

from product import FIXTURES, whywait
from story import Story, pipeline


@pytest.fixture
def diff(tmp_path):
    def compare(before, after, *options):
        paths = tmp_path / "before", tmp_path / "after"
        for path, story in zip(paths, (before, after)):
            path.write_text(str(story))
        return (json.loads(whywait("diff", *paths, "--format", "json", *options).stdout),
                whywait("diff", *paths, *options).stdout)
    return compare


def steps(period, waiter="fast", worker="slow", length=200):
    story = Story(waiter, worker)
    for ms in range(0, length, period):
        story.wait(ms + 2, ms + period, waiter, worker)
        story.log(ms + 1, worker, "whywait_progress: name=item")
    return story


def named(rows, name):
    [row] = [row for row in rows if row["name"] == name]
    return row


def test_throughput_is_measured_however_long_each_side_is(diff):
    found, text = diff(steps(10), steps(5, length=600))
    assert found["throughput_ratio"] == approx(2) and "Measured throughput: x2.00" in text
    assert found["bottleneck_changed"] is False and "the same: slow on the CPU" in text
    assert named(found["groups"], "fast")["running"] == approx({"before": 0.2, "after": 0.4})
    assert found["waits"][0]["waiting"] == approx({"before": 0.8, "after": 0.6})


def test_a_bottleneck_that_moved_is_named_on_both_sides(diff):
    found, text = diff(pipeline(), pipeline(fast="slow", slow="fast"))
    assert found["bottleneck_changed"] and found["throughput_ratio"] is None
    assert "It was slow on the CPU; now it is fast on the CPU" in text and "not measured" in text
    assert {row["group"]: row["share"]["after"] > 0.9 for row in found["limits"]} == {
        "slow": False, "fast": True}


def test_a_pool_is_matched_whatever_its_indexes(diff):
    found, _ = diff(steps(10, worker="worker-1"), steps(10, worker="worker-7"))
    assert found["bottleneck_changed"] is False
    assert named(found["groups"], "worker-*")["threads"] == {"before": 1, "after": 1}


def test_groups_that_came_or_went(diff):
    _, text = diff(steps(10, waiter="old"), steps(10, waiter="young"))
    assert "old (gone)" in text and "young (new)" in text


def test_a_side_without_an_answer_decides_nothing(diff):
    found, text = diff(pipeline(), Story("slow").end(100))
    assert found["bottleneck_changed"] is None and "the second trace has no answer" in text


def test_names_stay_text(diff):
    found, text = diff(pipeline(), pipeline(slow='\x1b[2J"'))
    assert "\x1b" not in text and named(found["groups"], '\x1b[2J"')


def test_a_recording_does_not_differ_from_itself():
    text = whywait("diff", FIXTURES / "mutex", FIXTURES / "mutex").stdout
    assert "is the same" in text and "moved by 2% or more" in text


def test_errors_say_which_side():
    assert "two inputs" in whywait("diff", FIXTURES / "mutex", status=2).stderr
    assert "standard input" in whywait("diff", "-", "-", status=2).stderr
    assert "AFTER: cannot read" in whywait("diff", FIXTURES / "mutex", "nowhere", status=1).stderr
