"""Usage: steady.py SOCKET SECONDS deadline|remainder. Writes to Redis at a fixed rate."""
import select
import socket
import sys
import time

PERIOD_S = 0.005

path, seconds, manner = sys.argv[1:]
with socket.socket(socket.AF_UNIX) as server:
    server.connect(path)
    start, sent = time.monotonic(), 0
    while (began := time.monotonic()) < start + float(seconds):
        server.sendall(b"INCR visits\r\n")
        assert server.recv(64).startswith(b":")
        sent += 1
        if manner == "deadline":
            time.sleep(max(0, start + sent * PERIOD_S - time.monotonic()))
        else:
            # Python's sleep would give the kernel a deadline; select gives it a length.
            select.select([], [], [], max(0, began + PERIOD_S - time.monotonic()))
print(sent / (time.monotonic() - start))
