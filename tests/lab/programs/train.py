"""A training loop that is fed by loaders. Prints steps a second. Usage: train.py LOADERS"""
import multiprocessing
import sys
import time


def compute(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def load(batches):
    while True:
        # Remote storage answers, and then the batch is decoded.
        time.sleep(0.009)
        compute(0.003)
        batches.put(bytes(4096))


batches = multiprocessing.Queue(8)
for _ in range(int(sys.argv[1])):
    multiprocessing.Process(target=load, args=[batches], daemon=True).start()
start, steps = time.monotonic(), 0
while time.monotonic() - start < 2:
    batches.get()
    compute(0.005)
    steps += 1
print(steps / (time.monotonic() - start))
