"""Runs services across QEMU guests, and scores whywait's one answer for all their hosts.

Exits with 1 if an answer is wrong, a gain is off, or a case fails to run.
"""
import argparse
import contextlib
import signal
import sys
import tempfile
import traceback
from pathlib import Path

from hosts import dropped, experiment, hangs, real, synthetic, table
from hosts.rig import booted
from hosts.score import Score
from lab.case import select

GROUPS = {"synthetic": synthetic.CASES, "real": real.CASES, "hangs": hangs.CASES}


def parse():
    parser = argparse.ArgumentParser(prog="./run hosts", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help=f"a case, {dropped.NAME}, or one of {', '.join(GROUPS)} "
                             "(default: all)")
    parser.add_argument("--pairs", type=int, default=3, metavar="N",
                        help="measure a gain from N plain and N eased runs (default 3)")
    parser.add_argument("--seconds", type=float, metavar="S",
                        help="record for this long (default: 10 or 15)")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--keep", type=Path, metavar="DIR",
                       help="save the recordings and measurements in DIR/CASE")
    place.add_argument("--rescore", type=Path, metavar="DIR",
                       help="analyse a kept folder again, and boot nothing")
    options = parser.parse_args()
    if options.pairs < 0:
        parser.error("--pairs is at least 0")
    options.drops = not options.rescore and (not options.names or dropped.NAME in options.names)
    cases = select(parser, options.names, GROUPS | {dropped.NAME: []})
    options.cases = [case for case in cases if case not in hangs.CASES]
    options.hangs = [case for case in cases if case in hangs.CASES and not options.rescore]
    return options


def run(options, rig, folder):
    """Without a rig, the cases that the folder lacks are left out, unless they were named."""
    scores, failures = [], []
    print(table.HEADING, flush=True)
    for case in options.cases:
        kept = folder / case.name
        try:
            if rig:
                experiment.perform(case, rig, kept, options.pairs, options.seconds)
            elif not kept.exists() and case.name not in options.names:
                continue
            scores.append(Score(case, kept))
            print(table.row(scores[-1]), flush=True)
        except Exception:
            traceback.print_exc()
            failures.append(f"Failed to run {case.name}")
    print("", *table.totals(scores), *failures, sep="\n")
    if not scores:
        print("Nothing was scored.", file=sys.stderr)
    return bool(scores) and not failures and all(score.right for score in scores)


def main():
    options = parse()
    # Unwinding ends the guests.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with (tempfile.TemporaryDirectory(prefix="whywait-hosts-") as scratch,
          contextlib.nullcontext() if options.rescore else booted(Path(scratch)) as rig):
        folder = options.rescore or options.keep or Path(scratch) / "cases"
        results = [run(options, rig, folder.resolve())] if options.cases else []
        results += [hangs.check(case, rig, folder.resolve() / case.name) for case in options.hangs]
        if options.drops:
            results.append(dropped.check(rig))
        return 0 if results and all(results) else 1
