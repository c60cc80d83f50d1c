"""Measures whywait beside its peers, and prints Markdown. Needs root and a quiet machine."""
import argparse
import os
import signal
import sys
import tempfile
from pathlib import Path


def main():
    from bench import analysis, languages, page, recording, slowdown
    parts = {"pipe": recording.pipe, "servers": slowdown.slowdowns, "stacks": slowdown.stacks,
             "flood": recording.flood, "report": analysis.against_perf, "scale": analysis.scale,
             "requests": analysis.requests, "hosts": analysis.hosts, "runtimes": languages.costs,
             "page": page.pages}
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PART",
                        help=f"any of {', '.join(parts)} (default: all)")
    parser.add_argument("--rounds", type=int, default=7, metavar="N",
                        help="how often each contender runs; more for recorders (default 7)")
    options = parser.parse_args()
    if not set(options.names) <= set(parts) or options.rounds < 2:
        parser.error(f"choose from {', '.join(parts)}, with at least 2 rounds")
    # Unwinding stops the servers and recorders.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    print("| Figure | whywait | Against | Ratio |\n|---|---|---|---|", flush=True)
    for name in options.names or parts:
        with tempfile.TemporaryDirectory(prefix="whywait-bench-", dir="/var/tmp") as folder:
            Path(folder).chmod(0o755)
            os.chdir(folder)
            for row in parts[name](options.rounds):
                print("| " + " | ".join(row) + " |", flush=True)


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    main()
