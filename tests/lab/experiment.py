"""Runs a case. Its folder gets one recording for each way and run, and the measured rates."""
import json
import shutil
import statistics
import tempfile
from pathlib import Path

RATES = "rates.json"


def measure(case, pairs):
    """Plain and eased runs take turns, so that a drift in the machine's speed touches both."""
    rates = {"plain": [], "eased": []}
    for _ in range(pairs):
        for side, found in rates.items():
            rate = case.throughput(side == "eased")
            if rate is None:
                return None
            found.append(rate)
    return rates


def perform(case, kept, runs, pairs):
    """With no pairs, the rates that were kept before stay."""
    kept.mkdir(parents=True, exist_ok=True)
    for _, _, earlier in recordings(case, kept):
        shutil.rmtree(earlier)
    with tempfile.TemporaryDirectory(prefix="whywait-lab-") as folder:
        # Servers run as users of their own.
        Path(folder).chmod(0o755)
        with case.prepared(Path(folder)):
            if pairs:
                (kept / RATES).write_text(json.dumps(measure(case, pairs)) + "\n")
            for run in range(1, runs + 1):
                for way in case.ways:
                    case.record(way, kept / f"{way}-{run}")


def recordings(case, kept):
    return sorted((way, int(path.name.rpartition("-")[2]), path)
                  for way in case.ways for path in kept.glob(f"{way}-[0-9]*") if path.is_dir())


def measured_gain(kept):
    rates = (kept / RATES).exists() and json.loads((kept / RATES).read_text())
    if not rates:
        return None
    return statistics.median(rates["eased"]) / statistics.median(rates["plain"])
