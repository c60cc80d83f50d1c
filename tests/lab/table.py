"""Prints scores, as text while the lab runs or as a Markdown table at its end."""
import itertools

from lab.score import FIX_TOLERANCE, TOLERANCE


def ratio(gain):
    return "-" if gain is None else f"x{gain:.2f}"


def judged(said, right):
    return said if right is None else f"{said} [{'right' if right else 'wrong'}]"


def prediction(score):
    if score.fix_result:
        most = ratio(score.fix["at_most"])
        return f"{ratio(score.predicted)}, at most {most} [{score.fix_result}]"
    result = score.gain_result
    if result == "withheld":
        return "withheld [miss]"
    return ratio(score.predicted) + {"close": " [close]", "off": " [miss]", None: ""}[result]


def as_text(score):
    lines = [f"{'right' if score.right else 'WRONG'}  {score.case.name}, {score.way}",
             f"truth         {score.case.truth}",
             f"answer        {score.answer}",
             f"gain          predicted {prediction(score)}, measured {ratio(score.measured)}"]
    if score.gain_result == "withheld":
        lines.append(f"              {score.withheld or 'the true limit is not listed'}")
    lines += [f"longest wait  {judged(*score.longest_wait)}",
              f"knots alone   {judged(*score.knots)}"]
    return "\n       ".join(lines)


def predictions(runs):
    gains = sorted(run.predicted for run in runs if run.predicted)
    misses = sum(run.gain_result in ("off", "withheld") or run.fix_result == "off"
                 for run in runs)
    if not runs[0].case.halves and not runs[0].fix_result:
        return "-"
    span = " to ".join(dict.fromkeys(map(ratio, gains[:1] + gains[-1:]))) or "withheld"
    return span + (f"; **{misses} missed**" if misses else "")


def row(*cells):
    return "| " + " | ".join(cells) + " |"


def heading(*heads):
    return [row(*heads), "|---" * len(heads) + "|"]


def code(text):
    """A cell that shows a name from a recording as it is."""
    fence = "`" * (text.count("`") + 1)
    return f"{fence} {text} {fence}".replace("|", "\\|")


def as_markdown(scores):
    """One row for each case, over all its runs and ways."""
    rows = heading("Case", "Truth", "Right", "Predicted", "Measured", "Longest wait", "Knots alone")
    for case, runs in itertools.groupby(scores, lambda score: score.case):
        runs = list(runs)
        rows.append(row(case.name, case.truth, tally(run.right for run in runs),
                        predictions(runs), ratio(runs[0].measured),
                        tally(run.longest_wait.right for run in runs),
                        tally(run.knots.right for run in runs)).replace("0 of 0", "-"))
    return "\n".join(rows)


def tally(results):
    results = [result for result in results if result is not None]
    return f"{sum(map(bool, results))} of {len(results)}"


def fix_total(scores, title, kinds):
    results = [score.fix_result for score in scores
               if score.fix_result and score.fix["kind"] in kinds]
    return (f"{title}, gain within {FIX_TOLERANCE:.0%}: "
            f"{tally(result == 'close' for result in results)} "
            f"({results.count('bounded')} more within their bounds, {results.count('off')} off)")


def totals(scores):
    gains = [score.gain_result for score in scores if score.gain_result]
    return [f"First finding right: {tally(score.right for score in scores)}",
            f"Gain within {TOLERANCE:.0%}: {tally(gain == 'close' for gain in gains)} "
            f"({gains.count('off')} off, {gains.count('withheld')} withheld)",
            fix_total(scores, "Workers and locks", ("more_workers", "narrow_lock")),
            fix_total(scores, "Settings", ("setting",)),
            f"Longest wait right: {tally(score.longest_wait.right for score in scores)}",
            f"Knots alone right: {tally(score.knots.right for score in scores)}"]
