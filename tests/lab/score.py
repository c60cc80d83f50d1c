"""Scores a recording of a case."""
from lab.baselines import knots_alone, longest_wait
from product import Report

TOLERANCE = 0.15
FIX_TOLERANCE = 0.2


def words_for(report, limit):
    group, resource, on = report.item(limit)
    words = [group, resource, on and f"({on})", limit["call"], f"{limit['share']:.0%}"]
    return " ".join(filter(None, words))


def answer_of(report):
    if not report.first["limits"]:
        return report.verdict
    return f"{report.verdict}: {words_for(report, report.first['limits'][0])}"


class Score:
    def __init__(self, case, way, recording, measured):
        report = Report(recording)
        self.case, self.way, self.measured = case, way, measured
        self.answer = answer_of(report)
        self.right, limit = case.judge(report)
        question = case.question(report)
        if question:
            limit = Report(recording, *question, with_text=False).first["what_if"]
        # Only a fix has bounds.
        self.fix = limit if limit and "at_most" in limit else None
        self.predicted = limit and limit["phase_gain" if self.fix else "gain"]
        self.withheld = limit and limit["gain_withheld"]
        self.longest_wait = longest_wait(case, report)
        self.knots = knots_alone(case, report)

    @property
    def gain_result(self):
        """For halving: 'close', 'off' or 'withheld'; None if this gain is not scored."""
        if not self.case.halves or self.measured is None:
            return None
        if self.predicted is None:
            return "withheld"
        return "close" if abs(self.predicted / self.measured - 1) <= TOLERANCE else "off"

    @property
    def fix_result(self):
        """For any other change: 'close', 'bounded' or 'off'; None if this gain is not scored."""
        if not self.fix or not self.measured or not self.predicted:
            return None
        if abs(self.predicted / self.measured - 1) <= FIX_TOLERANCE:
            return "close"
        is_range = self.fix["at_most"] > self.predicted
        least = 1 if self.fix["is_bound"] and not is_range else self.predicted
        return "bounded" if least <= self.measured <= self.fix["at_most"] else "off"
