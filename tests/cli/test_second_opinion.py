"""The report says when the knot and the critical path point to different places."""
from product import Report
from story import Story, pipeline


def opinions(report):
    return [note for note in report.first["notes"] if "second opinion" in note]


def test_nothing_is_said_when_they_agree():
    report = Report(pipeline())
    assert report.top == ("slow", "cpu", None) and report.knot == {"slow"}, report
    assert report.first["knot_disagrees"] is False and not opinions(report)


def test_a_knot_off_the_path_is_named():
    """The logger spends most of its time at the disk, but is back before the app needs it."""
    story = Story("app", "logger")
    for ms in range(0, 400, 10):
        story.request(ms + 0.5, ms + 8, "logger")
        story.wait(ms + 9, ms + 9.3, "logger", "app")
        story.wait(ms + 9.31, ms + 10, "app", "logger")
    report = Report(story)
    assert report.top == ("app", "cpu", None) and report.knot == {"logger", "8:0"}, report
    assert report.first["knot_disagrees"] is True
    [note] = opinions(report)
    assert "leads to logger and 8:0" in note and "easing app" in note
    assert "second opinion" in report.text
