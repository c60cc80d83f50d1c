"""Services that hang or stall across hosts, so that no bytes move while they are recorded."""
import contextlib
import re
import shutil
import time

from hosts import experiment
from hosts.guest import COMMAND_S
from hosts.real import GUNICORN_PORT, Site
from hosts.rig import address_of
from product import Report

LOG_PORT = 5140
LEAST_GAIN = 10
APPLICATION = """

def application(environment, start_response):
    handle(environment["PATH_INFO"])
    start_response("200 OK", [("Content-Length", "3")])
    return [b"ok\\n"]
"""
CALLER = """import http.client


def {function}():
    connection = http.client.HTTPConnection("{address}", {port})
    connection.request("GET", "/inner")
    connection.getresponse().read()
    connection.close()


def handle(path):
    if {condition}:
        {function}()
"""
LOGGER = f"""import logging.handlers
import socket

handler = logging.handlers.SysLogHandler(("{address_of(2)}", {LOG_PORT}),
                                         socktype=socket.SOCK_STREAM)
handler.append_nul = False
handler.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65536)
logging.root.addHandler(handler)


def list_items():
    for item in range(20):
        logging.error("item %d password=abc %s\\n", item, "x" * 900)


def handle(path):
    list_items()
"""
FORKS_FOR_EACH_LINE = """#!/bin/bash
while read -r line; do
    echo "$(date +%FT%T) $line" | sed 's/password=[^ ]*/password=X/' >>/data/app.log
done
"""
ONE_PROCESS = """#!/bin/bash
exec sed 's/password=[^ ]*/password=X/' >>/data/app.log
"""


@contextlib.contextmanager
def gunicorn(guest, code, *options):
    guest.write("/tmp/shop.py", code + APPLICATION)
    with guest.started("env", "PYTHONDONTWRITEBYTECODE=1", "gunicorn", "--chdir", "/tmp",
                       "--timeout", 300, "--graceful-timeout", 1, "--bind",
                       f"0.0.0.0:{GUNICORN_PORT}", *options, "shop") as server:
        guest.await_listener(GUNICORN_PORT)
        yield server.remote_pid


def first_screen(report):
    return " ".join(" ".join(report.text.splitlines()[:24]).split())


class Hang(Site):
    port = GUNICORN_PORT
    trial_s = 5
    recording_s = 8
    # From the start of the load until it stands still.
    onset_s = 8

    def claims(self, joined, alone):
        """What should hold for the report on all hosts, and on the first by itself."""
        raise NotImplementedError


class Callback(Hang):
    """Both workers of orders wait for pricing, whose calls back lie in their accept queue."""

    name = "callback"
    hosts = ("orders", "pricing")

    @contextlib.contextmanager
    def servers(self, rig, eased):
        orders = CALLER.format(function="get_price", address=address_of(1), port=self.port,
                               condition='path == "/"')
        pricing = CALLER.format(function="customer_tier", address=address_of(0), port=self.port,
                                condition=not eased)
        with (gunicorn(rig.guests[1], pricing, "--threads", 8),
              gunicorn(rig.guests[0], orders, "--workers", 2)):
            yield ["gunicorn", None]

    def claims(self, joined, alone):
        screen, peer = first_screen(joined), f"{address_of(1)}:{self.port}"
        cycle = {entry["peer"]["host"] for entry in joined.first["stuck"] if entry["in_cycle"]}
        return {
            "It finds the cycle through both hosts":
                cycle == set(self.hosts) and "a deadlock" in screen,
            "It shows the program's functions on both":
                "get_price" in screen and "customer_tier" in screen,
            "It tells of the unread requests": "lay unread" in screen,
            "One host alone is stopped, and names the other":
                alone.verdict == "stopped" and f"an answer from {peer}" in first_screen(alone),
        }


class LogShipping(Hang):
    """The workers block in logging, since the collector starts two processes for each line."""

    name = "log-shipping"
    hosts = ("api", "idle", "logs")

    @contextlib.contextmanager
    def servers(self, rig, eased):
        api, _, logs = rig.guests
        logs.write("/tmp/collect.sh", ONE_PROCESS if eased else FORKS_FOR_EACH_LINE)
        logs.shell("chmod +x /tmp/collect.sh; rm -f /data/app.log")
        # timeout passes the signal that ends it on to all that socat has started.
        with logs.started("timeout", experiment.FOR_EVER_S, "socat", "-u",
                          f"TCP-LISTEN:{LOG_PORT},rcvbuf=65536,fork,reuseaddr",
                          "EXEC:/tmp/collect.sh"):
            logs.await_listener(LOG_PORT)
            with gunicorn(api, LOGGER, "--workers", 2) as pid:
                yield [[pid], None, None]

    def claims(self, joined, alone):
        screen, peer = first_screen(joined), f"{address_of(2)}:{LOG_PORT}"
        return {
            "It shows the blocked writers":
                joined.verdict == "stopped" and f"a full socket to {peer}" in screen,
            "It names their reader": "whose reader is logs:socat" in screen,
            "It says what limits that":
                bool(re.search(r"limits it: logs:collect.sh.* short processes", screen)),
            "One host alone names the other":
                all(words in first_screen(alone) for words in (peer, f"api,{address_of(2)}")),
        }


CASES = [Callback(), LogShipping()]


def run(case, rig, eased, output=None):
    """Returns the requests a second once the onset is over, and records just before."""
    guest, command = case.load(rig, experiment.FOR_EVER_S)
    with experiment.running(case, rig, eased) as pids, guest.started(*command):
        time.sleep(case.onset_s)
        if output:
            with rig.recorder(case.hosts, pids, output, case.recording_s) as recorder:
                said = recorder.communicate(timeout=COMMAND_S)[1]
            if recorder.returncode:
                raise RuntimeError(f"whywait record failed:\n{said}")
        return case.figures(guest.run(*case.load(rig, case.trial_s)[1]))["per_s"]


def check(case, rig, kept):
    """Prints what holds, and returns whether all does."""
    experiment.prepare(case, rig)
    shutil.rmtree(kept, ignore_errors=True)
    kept.parent.mkdir(parents=True, exist_ok=True)
    plain, eased = run(case, rig, False, kept), run(case, rig, True)
    results = case.claims(Report(kept), Report(kept / case.hosts[0]))
    results[f"The fix ends it ({plain:.1f} to {eased:.1f} requests/s)"] = eased > LEAST_GAIN * plain
    print(f"\n{case.name}:")
    for claim, holds in results.items():
        print(f"{claim}: {'yes' if holds else 'NO'}", flush=True)
    return all(results.values())
