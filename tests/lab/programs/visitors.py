"""Usage: visitors.py PORT SECONDS. 24 visitors each fetch four pages, pausing, and reconnect."""
import contextlib
import http.client
import sys
import threading
import time

port, seconds = int(sys.argv[1]), float(sys.argv[2])
pages = []


def visit():
    while True:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            for page in range(4):
                if page:
                    time.sleep(0.02)
                connection.request("GET", "/index.html")
                reply = connection.getresponse()
                reply.read()
                pages.append(reply.status)


for _ in range(24):
    threading.Thread(target=visit, daemon=True).start()
time.sleep(seconds)
assert set(pages) == {200}
print("Requests/sec:", len(pages) / seconds)
