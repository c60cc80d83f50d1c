"""Scores a recording of slow requests against the client's own figures."""
from lab.score import words_for
from lab.tail import seen_by_client, service_of
from product import Report

COUNT_TOLERANCE = 0.02
P99_TOLERANCE = 0.2


def is_close(found, truth, tolerance):
    return found is not None and abs(found / truth - 1) <= tolerance


def answer_of(report, service):
    if not service:
        return "the service is not listed"
    if not service["slow"]:
        return f"{report.verdict}: no slow requests"
    return words_for(report, service["slow"][0])


class TailScore:
    def __init__(self, case, recording, plain_p99, eased_p99):
        """The two p99 were measured without the recorder, and may be None."""
        report = Report(recording)
        self.case, self.plain_p99, self.eased_p99 = case, plain_p99, eased_p99
        self.seen = seen_by_client(recording)
        service = service_of(report, self.seen)
        self.answer = answer_of(report, service)
        self.count, self.unmatched, self.p50, self.p99 = (
            service and service[key] for key in ("count", "unmatched", "p50_s", "p99_s"))
        self.p99_without = service["slow"][0]["p99_without_s"] if (
            service and service["slow"]) else None
        self.count_right = is_close(self.count, self.seen["count"], COUNT_TOLERANCE)
        self.p99_right = is_close(self.p99, self.seen["p99_s"], P99_TOLERANCE)
        self.explained = bool(service) and case.is_explained(report, service, self.seen)
        # The function may be on the screen for another reason, as the typical request's work.
        self.shown = (self.explained and case.is_shown(report)) if case.has_cause else None
        self.right = (self.count_right and self.p99_right and self.explained
                      and self.shown is not False)
