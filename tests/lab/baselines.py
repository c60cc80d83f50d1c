"""What two simpler methods would have said, worked out from the same report."""
from typing import NamedTuple


class Guess(NamedTuple):
    said: str
    right: bool | None


def longest_wait(case, report):
    """The wait with the most time, as an off-CPU profile ranks them.

    It gets the benefit of the doubt: waits that never ended are left out, and naming either a
    culprit's own wait or a wait for a culprit is right.
    """
    scope = {thread["vertex"] for thread in report.json["threads"] if thread["in_scope"]}
    waits = [edge for edge in report.json["edges"]
             if edge["from"] in scope and report.vertices[edge["to"]]["kind"] != "unknown"]
    if not waits:
        return Guess("nothing", False if case.culprits else None)
    edge = max(waits, key=lambda edge: edge["wait_s"])
    right = case.is_culprit(report, edge["to"]) or (
        case.is_culprit(report, edge["from"])
        and report.vertices[edge["to"]]["kind"] == case.resource)
    return Guess(" -> ".join(report.ends(edge)), right if case.culprits else None)


def knots_alone(case, report):
    """The first flow's knot or sink. It is right if a culprit is in it, whatever else is."""
    right = any(case.is_culprit(report, vertex) for vertex in report.first["knot"])
    return Guess(", ".join(sorted(report.knot)) or "nothing", right if case.culprits else None)
