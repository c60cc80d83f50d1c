"""Scores a recording of a case."""
from lab.baselines import knots_alone, longest_wait
from product import Report

TOLERANCE = 0.15


def answer_of(report):
    if not report.first["limits"]:
        return report.verdict
    limit = report.first["limits"][0]
    group, resource, on = report.item(limit)
    words = [group, resource, on and f"({on})", limit["call"], f"{limit['share']:.0%}"]
    return f"{report.verdict}: " + " ".join(filter(None, words))


class Score:
    def __init__(self, case, way, recording, measured):
        report = Report(recording)
        self.case, self.way, self.measured = case, way, measured
        self.answer = answer_of(report)
        self.right, limit = case.judge(report)
        self.predicted = limit and limit["gain"]
        self.withheld = limit and limit["gain_withheld"]
        self.longest_wait = longest_wait(case, report)
        self.knots = knots_alone(case, report)

    @property
    def gain_result(self):
        """'close', 'off' or 'withheld'; None if this gain is not scored."""
        if not self.case.halves or self.measured is None:
            return None
        if self.predicted is None:
            return "withheld"
        return "close" if abs(self.predicted / self.measured - 1) <= TOLERANCE else "off"
