"""Moves each threshold of the diagnosis over kept recordings, and lists the answers that flip."""
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from lab import experiment, table
from lab.tail import Tail, seen_by_client, service_of
from product import Report, whywait

MOVES = (-0.5, 0.5)
RUNS_AT_ONCE = 2
# Worst first, by whether the answer was right before and after.
OUTCOMES = {(True, False): "right to wrong", (False, False): "still wrong",
            (True, True): "still right", (False, True): "wrong to right"}


class Answer(NamedTuple):
    words: str
    right: bool


class Flip(NamedTuple):
    setting: str
    recording: str
    before: Answer
    after: Answer

    @property
    def outcome(self):
        return OUTCOMES[self.before.right, self.after.right]


def thresholds():
    lines = whywait("report", "--list-policy").stdout.split()
    return {name: float(value) for name, value in (line.split("=") for line in lines)}


def judged(case, path, report):
    """Returns the limits that the case asks about, and whether they are right."""
    if not isinstance(case, Tail):
        return report.first["limits"], case.judge(report).right
    seen = seen_by_client(path)
    service = service_of(report, seen)
    return (service["slow"], case.is_explained(report, service, seen)) if service else ([], False)


def answer_of(case, path, *options):
    report = Report(path, *options, with_text=False)
    limits, right = judged(case, path, report)
    words = report.verdict
    for limit in limits[:1]:
        group, resource, _ = report.item(limit)
        words += ": " + " ".join(filter(None, (group, resource, limit["call"])))
    return Answer(words, bool(right))


def flips_by_threshold(recordings):
    """Returns the answers with no threshold moved, and each threshold's flips, worst first."""
    with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
        def answers(*options):
            return list(pool.map(lambda kept: answer_of(*kept, *options), recordings))
        plain, found = answers(), {}
        for name, value in thresholds().items():
            flips = [Flip(f"{value * (1 + move):g} ({move:+.0%})", f"{case.name}/{path.name}",
                          before, after)
                     for move in MOVES
                     for (case, path), before, after
                     in zip(recordings, plain, answers("--policy", f"{name}={value * (1 + move)}"))
                     if after != before]
            flips.sort(key=lambda flip: list(OUTCOMES.values()).index(flip.outcome))
            found[f"{name}={value:g}"] = flips
            print(f"{name}: {summary(flips)}", file=sys.stderr, flush=True)
    return plain, dict(sorted(found.items(), key=lambda row: (-spoilt(row[1]), -len(row[1]))))


def spoilt(flips):
    return sum(flip.before.right and not flip.after.right for flip in flips)


def summary(flips):
    return f"{len(flips)} flipped, {spoilt(flips)} from right to wrong"


def as_text(found):
    for threshold, flips in found.items():
        yield f"{threshold}: {summary(flips)}"
        for flip in flips:
            yield f"  {flip.outcome:14}  {flip.recording} at {flip.setting}"
            yield f"  {'':14}  {flip.before.words} -> {flip.after.words}"


def as_markdown(found):
    yield from table.heading("Threshold", "Moved to", "Recording", "Outcome", "Before", "After")
    for threshold, flips in found.items():
        for flip in flips:
            yield table.row(f"`{threshold}`", flip.setting, flip.recording, flip.outcome,
                            table.code(flip.before.words), table.code(flip.after.words))


def run(options, folder):
    """A flip is a finding, not a failure. Returns whether there was anything to analyse."""
    recordings = [(case, path) for case in options.cases
                  for _, _, path in experiment.recordings(case, folder / case.name)]
    if not recordings:
        print(f"There are no kept recordings in {folder}.", file=sys.stderr)
        return False
    plain, found = flips_by_threshold(recordings)
    moved = {threshold: flips for threshold, flips in found.items() if flips}
    steady = [threshold.split("=")[0] for threshold in found if threshold not in moved]
    print(*(as_markdown if options.markdown else as_text)(moved), "", sep="\n")
    for line in (f"Right with no threshold moved: {table.tally(answer.right for answer in plain)}",
                 f"Over {len(found) * len(MOVES)} settings: {summary(sum(moved.values(), []))}",
                 f"Thresholds that flip nothing: {', '.join(steady) or 'none'}"):
        print("- " * options.markdown + line)
    return True
