"""Usage: napper.py SOCKET SECONDS always|idle. Takes jobs from Redis, and naps between them."""
import json
import sys
import time

import redis

NAP_S = 0.01

path, seconds, naps = sys.argv[1:]
queue = redis.Redis(unix_socket_path=path)
start, done = time.monotonic(), 0
while time.monotonic() < start + float(seconds):
    if job := queue.lpop("jobs"):
        message = json.loads(job)
        queue.set("last", len(json.dumps([dict(message, copy=n) for n in range(800)])))
        done += 1
    if naps == "always" or not job:
        time.sleep(NAP_S)
print(done / (time.monotonic() - start))
