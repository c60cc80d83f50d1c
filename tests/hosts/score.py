"""Scores the joined report of a case against its truth."""
import statistics
from fnmatch import fnmatchcase

from hosts.experiment import read_truth
from lab.case import functions_of, leading_fix
from product import Report

TOLERANCE = 0.2
JUDGED = ("host", "group", "function", "fix", "clocks")


def place_of(report, limit):
    """The name of a host, or the set of the two that a wire joins."""
    for vertex in (report.vertices.get(limit["on"]), report.vertices[limit["vertex"]]):
        if vertex and vertex.get("between"):
            return set(vertex["between"])
    return report.vertices[limit["vertex"]].get("host")


def words_for(report, limit):
    place = place_of(report, limit)
    where = " to ".join(sorted(place)) if isinstance(place, set) else place
    return " ".join(filter(None, (f"{where}:", report.name(limit["vertex"]), limit["resource"],
                                  limit["cause"], f"{limit['share']:.0%}")))


def is_in_bounds(hosts, name, rounds):
    """Whether the true offset against the first host is within the error that the report gives.

    The clocks were read before the recording and after it, each time with an error of its own.
    """
    host = next((host for host in hosts if host["name"] == name), None)
    if not host:
        return False
    ends = []
    for readings in rounds:
        first, own = readings[hosts[0]["name"]], readings[name]
        offset = (own["own_s"] - own["true_s"]) - (first["own_s"] - first["true_s"])
        error = own["error_s"] + first["error_s"] + host["error_s"]
        ends += [offset - error, offset + error]
    return min(ends) <= host["offset_s"] <= max(ends)


class Score:
    """marks has True or False for each of JUDGED, or None where the case has no such truth."""

    def __init__(self, case, folder):
        self.case, self.truth = case, case.truth
        self.report = report = Report(folder, with_text=False)
        self.marks = dict.fromkeys(JUDGED, False)
        self.predicted = self.withheld = None
        kept = read_truth(folder)
        self.measured = self.measure(kept["measured"])
        self.marks["clocks"] = all(is_in_bounds(report.json["hosts"], name, kept["clocks"])
                                   for name in case.hosts[1:])
        limit = self.first_slow() if case.is_tail else next(iter(report.first["limits"]), None)
        self.answer = words_for(report, limit) if limit else report.verdict
        if limit:
            self.judge_place(limit)
            (self.judge_tail_fix if case.is_tail else self.judge_fix)(limit)
        self.right = False not in self.marks.values() and self.gain_result != "off"

    def measure(self, runs):
        """The gain in throughput; or for a tail, p99 after the fix."""
        if not runs:
            return None
        key = "p99_s" if self.case.is_tail else "per_s"
        plain, eased = (statistics.median(run[key] for run in runs[side])
                        for side in ("plain", "eased"))
        return eased if self.case.is_tail else eased / plain

    def first_slow(self):
        """As the clients feel it: at the first host's service."""
        return next((service["slow"][0] for service in self.report.json["services"]
                     if service.get("host") == self.case.hosts[0] and service["slow"]), None)

    def is_true_place(self, limit):
        host = self.truth.host
        return place_of(self.report, limit) == (set(host) if isinstance(host, tuple) else host)

    def judge_place(self, limit):
        truth = self.truth
        self.marks["host"] = self.is_true_place(limit) and limit["resource"] == truth.resource
        self.marks["group"] = truth.group and fnmatchcase(self.report.name(limit["vertex"]),
                                                          truth.group)
        self.marks["function"] = truth.function in functions_of(limit)

    def judge_fix(self, limit):
        """The fix must ease the first limit. It need not lead if a rival gains more."""
        first = self.report.first
        fitting = [fix for fix in first["fixes"] if fix["kind"] == self.truth.fix
                   and (fix["limit"] == 0 or fix is leading_fix(self.report))]
        has_cause = self.truth.cause in (None, limit["cause"])
        self.marks["fix"] = bool(fitting) and has_cause and self.marks["host"]
        if self.marks["fix"]:
            self.predicted, self.withheld = fitting[0]["gain"], fitting[0]["gain_withheld"]

    def judge_tail_fix(self, limit):
        """A tail's fix is only in words, which follow from what the requests wait in."""
        waiting = limit["waiting"] or {}
        self.marks["fix"] = (self.marks["host"] and waiting.get("cause") == "lock.user"
                             and "lock" in (limit["advice"] or ""))
        if self.marks["host"]:
            self.predicted = limit["p99_without_s"]

    @property
    def gain_result(self):
        """'close', 'off' or 'withheld'; None if there is nothing to compare."""
        if self.measured is None or not (self.marks["fix"] or self.predicted):
            return None
        if self.predicted is None:
            return "withheld" if self.withheld else "off"
        return "close" if abs(self.predicted / self.measured - 1) <= TOLERANCE else "off"
