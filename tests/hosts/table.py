"""Prints scores."""
from collections import Counter

from hosts.score import JUDGED, TOLERANCE

MARKS = {True: "right", False: "WRONG", None: "-"}
ROW = "{:24} {:6} {:6} {:9} {:6} {:6} {:>10} {:>10}  {:9} {}"
HEADING = ROW.format("case", *JUDGED, "predicted", "measured", "gain", "answer")


def figure(score, value):
    if value is None:
        return "-"
    return f"p99 {value * 1000:.0f} ms" if score.case.is_tail else f"x{value:.2f}"


def row(score):
    answer = f"{score.answer} (no gain: {score.withheld})" if score.withheld else score.answer
    return ROW.format(score.case.name, *(MARKS[score.marks[what]] for what in JUDGED),
                      figure(score, score.predicted), figure(score, score.measured),
                      score.gain_result or "-", answer)


def totals(scores):
    for what in JUDGED:
        marks = [score.marks[what] for score in scores if score.marks[what] is not None]
        yield f"Right {what}: {sum(marks)} of {len(marks)}"
    gains = Counter(score.gain_result for score in scores)
    yield (f"Gains: {gains['close']} within {TOLERANCE:.0%}, {gains['withheld']} withheld, "
           f"{gains['off']} off")
