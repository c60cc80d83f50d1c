"""Prints scores, as text while the lab runs or as a Markdown table at its end."""
from lab.score import TOLERANCE


def ratio(gain):
    return "-" if gain is None else f"x{gain:.2f}"


def judged(said, right):
    return said if right is None else f"{said} [{'right' if right else 'wrong'}]"


def prediction(score):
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


def as_markdown(scores):
    def row(*cells):
        return "| " + " | ".join(cell.replace("*", r"\*").replace("|", r"\|")
                                 for cell in cells) + " |"
    heads = "Case", "Truth", "Answer", "Predicted", "Measured", "Longest wait", "Knots alone"
    return "\n".join([row(*heads), "|---" * len(heads) + "|"] + [
        row(score.case.name + (f", {score.way}" if len(score.case.ways) > 1 else ""),
            score.case.truth, judged(score.answer, score.right), prediction(score),
            ratio(score.measured), judged(*score.longest_wait), judged(*score.knots))
        for score in scores])


def tally(results):
    results = [result for result in results if result is not None]
    return f"{sum(map(bool, results))} of {len(results)}"


def totals(scores):
    gains = [score.gain_result for score in scores if score.gain_result]
    return [f"First finding right: {tally(score.right for score in scores)}",
            f"Gain within {TOLERANCE:.0%}: {tally(gain == 'close' for gain in gains)} "
            f"({gains.count('off')} off, {gains.count('withheld')} withheld)",
            f"Longest wait right: {tally(score.longest_wait.right for score in scores)}",
            f"Knots alone right: {tally(score.knots.right for score in scores)}"]
