"""Sends the load of a case of slow requests, and reads the client's own figures."""
import contextlib
import json
import math
import subprocess
from typing import NamedTuple

from lab.real_programs import build_go
from recorder import running

SECONDS = 4


class Load(NamedTuple):
    """The options of programs/punctual.go."""

    protocol: str = "http"
    request: str = "/"
    rate: int = 500
    connections: int = 1
    fresh: bool = False
    side: str = ""
    every: str = "1s"
    casual: bool = False


def build_client(folder):
    build_go(folder, "punctual.go")


@contextlib.contextmanager
def client(folder, address, load, prefix=()):
    """Connects and warms up. Yields a function that sends the load, and returns its timings."""
    options = [f"-{name}={value}" for name, value in load._asdict().items()]
    # The client's own wait for a CPU would count as the server's time.
    with running(*prefix, "nice", "-n", -20, folder / "punctual", f"-address={address}",
                 f"-for={SECONDS}s", *options, text=True, stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        def expect(start):
            line = process.stdout.readline()
            assert line.startswith(start), f"the client failed: {line}"
            return line

        def send():
            print(file=process.stdin, flush=True)
            return json.loads(expect("["))

        expect("ready")
        yield send


def percentile(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def figures_of(timings):
    latencies = [timing["latency_s"] for timing in timings]
    return {"count": len(latencies), "p50_s": percentile(latencies, 50),
            "p99_s": percentile(latencies, 99), "max_s": max(latencies),
            "late_p99_s": percentile([timing["late_s"] for timing in timings], 99)}
