"""Squid's URL helper: asks a directory about new pages. Usage: screener.py DIRECTORY_PORT"""
import contextlib
import http.client
import sys


def ask_directory():
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))) as directory:
        directory.request("GET", "/")
        directory.getresponse().read()


for line in sys.stdin:
    if line.split()[0].endswith("/new"):
        ask_directory()
    print("OK", flush=True)
