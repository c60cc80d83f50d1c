"""Usage: fetcher.py PORT SECONDS CERTIFICATE KEEPS. Fetches one page over TLS again and again."""
import http.client
import ssl
import sys
import time

port, seconds, keeps = int(sys.argv[1]), float(sys.argv[2]), sys.argv[4] == "1"
connection = http.client.HTTPSConnection("127.0.0.1", port,
                                         context=ssl.create_default_context(cafile=sys.argv[3]))
pages, end = 0, time.monotonic() + seconds
while time.monotonic() < end:
    connection.request("GET", "/")
    assert connection.getresponse().read() == b"ok"
    if not keeps:
        connection.close()
    pages += 1
print("Requests/sec:", pages / seconds)
