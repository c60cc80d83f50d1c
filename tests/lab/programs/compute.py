"""Four workers compute in pure Python. Prints sums a second.

Usage: compute.py SECONDS threads|processes
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

WORKERS = 4
POOLS = {"threads": ThreadPoolExecutor, "processes": ProcessPoolExecutor}


def compute(end):
    done = 0
    while time.monotonic() < end:
        sum(number * number for number in range(10000))
        done += 1
    return done


if __name__ == "__main__":
    start = time.monotonic()
    with POOLS[sys.argv[2]](WORKERS) as pool:
        total = sum(pool.map(compute, [start + float(sys.argv[1])] * WORKERS))
    print(total / (time.monotonic() - start))
