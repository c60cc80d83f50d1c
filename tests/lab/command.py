"""Runs programs whose limit is known, and scores whywait's answers. Needs root and a quiet machine.

Exits with 1 if an answer is wrong or a case fails to run.
"""
import argparse
import importlib
import signal
import sys
import tempfile
import traceback
from pathlib import Path

from lab import experiment, sensitivity, table, tail_table
from lab.case import Unavailable, select
from lab.score import Score
from lab.tail import Tail
from lab.tail_score import TailScore

GROUPS = ("synthetic", "real", "tail", "runtimes", "hangs")


def cases_of(group):
    modules = sorted(Path(__file__).parent.glob(f"{group}*.py"))
    return [case for module in modules
            for case in getattr(importlib.import_module(f"lab.{module.stem}"), "CASES", ())]


def parse():
    parser = argparse.ArgumentParser(prog="./run lab", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help=f"a case, or one of {', '.join(GROUPS)} (default: all)")
    parser.add_argument("--runs", type=int, default=1, metavar="N",
                        help="record each case N times in each way (default 1)")
    parser.add_argument("--pairs", type=int, default=3, metavar="N",
                        help="measure a gain from N plain and N eased runs (default 3)")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--keep", type=Path, metavar="DIR",
                       help="save the recordings and measurements in DIR/CASE")
    place.add_argument("--rescore", type=Path, metavar="DIR",
                       help="analyse a kept folder again, and run nothing")
    parser.add_argument("--sensitivity", action="store_true",
                        help="with --rescore: move each threshold by -50%% and +50%%, and list "
                             "the answers that flip")
    parser.add_argument("--markdown", action="store_true", help="print a Markdown table")
    options = parser.parse_args()
    if options.runs < 1 or options.pairs < 0:
        parser.error("--runs is at least 1, and --pairs at least 0")
    if options.sensitivity and not options.rescore:
        parser.error("--sensitivity needs kept recordings: add --rescore DIR")
    options.cases = select(parser, options.names, {group: cases_of(group) for group in GROUPS})
    return options


def scores_of(case, kept, options):
    if not options.rescore:
        experiment.perform(case, kept, options.runs, options.pairs)
    recordings = experiment.recordings(case, kept)
    if isinstance(case, Tail):
        measured = [experiment.measured_p99(kept, side) for side in ("plain", "eased")]
        return [TailScore(case, path, *measured) for _, _, path in recordings]
    return [Score(case, way, path, experiment.measured_gain(kept)) for way, _, path in recordings]


def table_of(case):
    return tail_table if isinstance(case, Tail) else table


def print_lines(lines, markdown):
    for line in lines:
        print("- " * markdown + line)


def print_tables(cases, scores, markdown):
    """Slow requests are judged by other measures, so they have a table and totals of their own."""
    for index, kind in enumerate(dict.fromkeys(map(table_of, cases))):
        own = [score for score in scores if table_of(score.case) is kind]
        if markdown:
            print("\n" * bool(index) + kind.as_markdown(own))
        print()
        print_lines(kind.totals(own), markdown)


def run(options, folder):
    scores, left_out, failed = [], [], False
    for case in options.cases:
        try:
            for score in scores_of(case, folder / case.name, options):
                scores.append(score)
                print(table_of(case).as_text(score),
                      file=sys.stderr if options.markdown else sys.stdout, flush=True)
        except Unavailable as reason:
            left_out.append(f"Skipped {case.name}: {reason}")
        except Exception:
            traceback.print_exc()
            left_out.append(f"Failed to run {case.name}")
            failed = True
    print_tables(options.cases, scores, options.markdown)
    print_lines(left_out, options.markdown)
    if not scores:
        print("Nothing was scored.", file=sys.stderr)
    return bool(scores) and not failed and all(score.right for score in scores)


def main():
    options = parse()
    # Unwinding stops the servers that a case started.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory(prefix="whywait-lab-") as scratch:
        folder = options.rescore or options.keep or Path(scratch)
        mode = sensitivity.run if options.sensitivity else run
        return 0 if mode(options, folder.resolve()) else 1
