"""Usage: turns.py MILLISECONDS. Four processes compute for that long at a time, under flock."""
import fcntl
import os
import sys
import time

for _ in range(4):
    if os.fork() == 0:
        with open("lock", "w") as lock:
            for _ in range(15):
                fcntl.flock(lock, fcntl.LOCK_EX)
                end = time.process_time() + float(sys.argv[1]) / 1000
                while time.process_time() < end:
                    sum(range(5000))
                fcntl.flock(lock, fcntl.LOCK_UN)
                # Lets a waiter in.
                time.sleep(0.001)
        os._exit(0)
for _ in range(4):
    assert os.wait()[1] == 0
