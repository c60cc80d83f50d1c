"""What a case across hosts is. synthetic.py and real.py list theirs in CASES."""
import contextlib
from typing import NamedTuple

NEAR = "delay 1ms"


class Truth(NamedTuple):
    """Where the limit is. Groups and functions are glob patterns, and None is not judged."""

    # A name from the case's hosts; or two of them, for the wire between those.
    host: str | tuple
    group: str | None
    function: str | None
    resource: str
    cause: str | None
    # The kind of fix that the case's switch applies, and that switch in words.
    fix: str
    switch: str
    # The options that ask for the gain of the switch.
    what_if: tuple = ()


class Case:
    """A service whose limit is known, and a switch that eases that limit."""

    name = ""
    truth = None
    # What ssh calls the first guests, and their own names if those differ.
    hosts = ("web", "db")
    hostnames = None
    # A port of the second guest that lies behind the NAT.
    translated = None
    # Whether the switch mends p99 rather than throughput.
    is_tail = False
    trial_s = 8
    recording_s = 10

    def netem(self, eased):
        """For the packets that go to each host."""
        return [NEAR] * len(self.hosts)

    def installed(self, rig):
        """Returns a context manager for what all runs share."""
        return contextlib.nullcontext()

    def servers(self, rig, eased):
        """Returns a context manager for one run, which yields the pids to record on each host."""
        raise NotImplementedError

    def load(self, rig, seconds):
        """The guest that sends the load, and its command."""
        raise NotImplementedError

    def figures(self, output):
        """From what the load has printed: per_s, and for a tail p50_s and p99_s."""
        raise NotImplementedError
