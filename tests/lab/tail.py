"""What a case of slow requests is. Each module tail*.py lists its own in CASES."""
import contextlib
import json
import os
import re

from lab import servers
from lab.case import Case, functions_of
from lab.real_programs import PROGRAMS
from lab.tail_load import Load, build_client, client, figures_of
from product import whywait
from recorder import recorder

# In each recording's folder.
CLIENT = "client.json"
SCREEN_LINES = 24


class Tail(Case):
    """A server with throughput to spare and a bad p99, and a switch that removes the cause.

    The client's latencies are the truth. Here culprits are the groups that hold the requests up.
    """

    ways = ("attach",)
    needs = ()
    # A healthy server has none, and none may be invented for it.
    has_cause = True
    load = Load()
    # The words that run the client somewhere else.
    client_prefix = ()
    # A regular expression for the holder's function. Without native symbols there is none.
    function = None
    # One for what the first screen must show, if that is not the function.
    shown = None

    def build(self):
        """Compiles the server, or writes its files."""

    def installed(self):
        """Returns a context manager for what all runs share."""
        return contextlib.nullcontext()

    def server(self, eased):
        """Returns a context manager for one run, which yields the pids to record.

        By then self.address is the port, or the path of the socket.
        """
        raise NotImplementedError

    def load_of(self, eased):
        """Unless a case has another switch, that drops the side requests."""
        return self.load._replace(side="") if eased else self.load

    def facts(self):
        """What the judge must know of this run, beside the client's figures."""
        is_port = isinstance(self.address, int)
        return {"port": self.address if is_port else None,
                "path": None if is_port else str(self.address)}

    @contextlib.contextmanager
    def prepared(self, folder):
        servers.require("go", *self.needs)
        self.folder = folder
        build_client(folder)
        self.build()
        with self.installed():
            yield

    def client(self, eased):
        # What was written earlier would reach the disk during the run, as a stall of its own.
        os.sync()
        return client(self.folder, self.address, self.load_of(eased), self.client_prefix)

    def latencies(self, eased):
        """The client's figures for one run without the recorder."""
        with self.server(eased), self.client(eased) as send:
            return figures_of(send())

    def record(self, way, output):
        with (self.server(False) as pids, self.client(False) as send,
              recorder("-o", output, "-p", ",".join(map(str, pids))) as recording):
            timings = send()
            recording.finish()
            seen = figures_of(timings) | self.facts() | {"timings": timings}
        # The programs that were built here go with the temporary folder, and their symbols too.
        whywait("bundle", output)
        (output / CLIENT).write_text(json.dumps(seen) + "\n")

    def is_cause(self, report, limit, seen):
        """Whether this limit is the true holder, doing the true thing."""
        return (self.is_culprit(report, limit["vertex"]) and limit["resource"] == self.resource
                and (not self.function or has_function(limit, self.function)))

    def is_explained(self, report, service, seen):
        return any(self.is_cause(report, limit, seen) for limit in service["slow"][:1])

    def is_shown(self, report):
        return bool(re.search(self.shown or self.function, first_screen(report)))


def first_screen(report):
    return "\n".join(report.text.splitlines()[:SCREEN_LINES])


def in_answer(*patterns):
    """A pattern for all of these in the paragraph on slow requests.

    A program's name is in the heading too, and a lock or a pool may be in any finding.
    """
    return "SLOW REQUESTS:" + "".join(rf"(?=(?:.+\n)*.*(?:{pattern}))" for pattern in patterns)


def waiting_of(limit):
    """Where the requests wait for the holder. Its members are None if the report does not say."""
    return limit["waiting"] or dict.fromkeys(("vertex", "cause", "call", "stack"))


def has_function(limit, pattern):
    return any(re.search(pattern, function) for function in functions_of(limit))


def seen_by_client(recording):
    return json.loads((recording / CLIENT).read_text())


def service_of(report, seen):
    """The one that the client called, or None."""
    key = "port" if seen["port"] else "path"
    return next((service for service in report.json.get("services", ())
                 if service.get(key) == seen[key]), None)


def build_c(folder, source):
    servers.require("gcc")
    servers.output_of("gcc", "-O2", "-g", "-pthread", "-o", source.removesuffix(".c"),
                      PROGRAMS / source, cwd=folder)
