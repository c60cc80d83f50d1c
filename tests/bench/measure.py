"""Takes measurements in turn, and summarises them."""
import os
import random
import statistics
import subprocess
import time
from pathlib import Path


def interleave(contenders, rounds):
    """Each round has another order, so that neither a drift nor a forerunner favours one."""
    names = list(contenders)
    results = {name: [] for name in names}
    for _ in range(rounds):
        for name in random.sample(names, len(names)):
            results[name].append(contenders[name]())
    return results


def spread(values, unit, digits=2):
    """The median, and the quartiles."""
    low, middle, high = statistics.quantiles(values, method="inclusive")
    return f"{middle:.{digits}f} {unit} ({low:.{digits}f} to {high:.{digits}f})"


def interval(shares):
    """The mean as a percentage, with its 95% confidence interval."""
    freedom = len(shares) - 1
    # Close to Student's t from three degrees of freedom on.
    quantile = 1.96 + 2.4 / freedom + 3.6 / freedom ** 2
    margin = quantile * statistics.stdev(shares) / len(shares) ** 0.5
    return f"{statistics.mean(shares):.1%} ± {100 * margin:.1f}"


def ratio_interval(ours, theirs):
    """The ratio of the medians, with its 95% confidence interval from resampling the rounds."""
    rounds = list(zip(ours, theirs))
    draws = [statistics.median(left) / statistics.median(right)
             for left, right in (zip(*random.choices(rounds, k=len(rounds))) for _ in range(2000))]
    cuts = statistics.quantiles(draws, n=40)
    return f"{ratio(ours, theirs)} ({cuts[0]:.2f} to {cuts[-1]:.2f})"


def ratio(ours, theirs):
    return f"{statistics.median(ours) / statistics.median(theirs):.2f}"


def timed(*command):
    """Returns the seconds that it took, and its peak memory in bytes."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss << 10


def size_of(path):
    path = Path(path)
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
