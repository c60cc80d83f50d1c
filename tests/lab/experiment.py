"""Runs a case. Its folder gets one recording for each way and run, and what was measured."""
import json
import shutil
import statistics
import tempfile
from pathlib import Path

from lab.tail import Tail

RATES = "rates.json"
LATENCIES = "latencies.json"


def measure(trial, pairs):
    """Plain and eased runs take turns, so that a drift in the machine's speed touches both."""
    results = {"plain": [], "eased": []}
    for _ in range(pairs):
        for side, found in results.items():
            result = trial(side == "eased")
            if result is None:
                return None
            found.append(result)
    return results


def perform(case, kept, runs, pairs):
    """With no pairs, the measurements that were kept before stay."""
    file, trial = ((LATENCIES, case.latencies) if isinstance(case, Tail)
                   else (RATES, case.throughput))
    kept.mkdir(parents=True, exist_ok=True)
    for _, _, earlier in recordings(case, kept):
        shutil.rmtree(earlier)
    with tempfile.TemporaryDirectory(prefix="whywait-lab-") as folder:
        # Servers run as users of their own.
        Path(folder).chmod(0o755)
        with case.prepared(Path(folder)):
            if pairs:
                (kept / file).write_text(json.dumps(measure(trial, pairs)) + "\n")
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


def measured_p99(kept, side):
    """The median of the "plain" or the "eased" runs without the recorder, or None."""
    if not (kept / LATENCIES).exists():
        return None
    runs = json.loads((kept / LATENCIES).read_text())[side]
    return statistics.median(run["p99_s"] for run in runs)
