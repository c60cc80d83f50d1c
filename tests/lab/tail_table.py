"""Prints the scores of slow requests, as text while the lab runs or as a table at its end."""
import itertools

from lab.table import heading, judged, row, tally
from lab.tail_score import COUNT_TOLERANCE, P99_TOLERANCE

SHOWN = {True: "names the cause", False: "does not name the cause", None: "-"}


def ms(seconds):
    return "-" if seconds is None else f"{seconds * 1000:.1f} ms"


def span(times):
    times = sorted(time for time in times if time is not None)
    return " to ".join(dict.fromkeys(map(ms, times[:1] + times[-1:]))) or "-"


def as_text(score):
    seen = score.seen
    count = "-" if score.count is None else f"{score.count}, and {score.unmatched} unmatched"
    lines = [f"{'right' if score.right else 'WRONG'}  {score.case.name}",
             f"truth         {score.case.truth}",
             f"answer        {judged(score.answer, score.explained)}",
             f"first screen  {SHOWN[score.shown]}",
             f"count         {judged(count, score.count_right)}, client {seen['count']}",
             f"p50           {ms(score.p50)}, client {ms(seen['p50_s'])}",
             f"p99           {judged(ms(score.p99), score.p99_right)}, client {ms(seen['p99_s'])}, "
             f"unrecorded {ms(score.plain_p99)}",
             f"p99 without   predicted {ms(score.p99_without)}, measured {ms(score.eased_p99)}",
             f"sent late     {ms(seen['late_p99_s'])} at p99"]
    return "\n       ".join(lines)


def as_markdown(scores):
    """One row for each case, over all its runs."""
    rows = heading("Case", "Truth", "Cause first", "On the first screen", "Count right",
                   "p99 right", "p99", "Client's p99", "Predicted without", "Measured without")
    for case, runs in itertools.groupby(scores, lambda score: score.case):
        runs = list(runs)
        rows.append(row(case.name, case.truth, tally(run.explained for run in runs),
                        tally(run.shown for run in runs), tally(run.count_right for run in runs),
                        tally(run.p99_right for run in runs), span(run.p99 for run in runs),
                        span(run.seen["p99_s"] for run in runs),
                        span(run.p99_without for run in runs),
                        ms(runs[0].eased_p99)).replace("0 of 0", "-"))
    return "\n".join(rows)


def totals(scores):
    stalled = [score for score in scores if score.case.has_cause]
    healthy = [score for score in scores if not score.case.has_cause]
    return [f"Requests counted within {COUNT_TOLERANCE:.0%}: "
            f"{tally(score.count_right for score in scores)}",
            f"p99 within {P99_TOLERANCE:.0%}: {tally(score.p99_right for score in scores)}",
            f"Cause of the slow requests first: {tally(score.explained for score in stalled)}",
            f"Cause first, and on the first screen: {tally(score.shown for score in stalled)}",
            f"No cause invented when healthy: {tally(score.explained for score in healthy)}"]
