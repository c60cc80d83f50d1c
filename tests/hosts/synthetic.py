"""Cases made of the small servers in tests/workloads/services.c.

Their waits are long, since under emulation each message costs milliseconds, and more when recorded.
"""
import contextlib
import json

from hosts.case import NEAR, Case, Truth
from hosts.rig import PUBLIC_ADDRESS, SHIFT, address_of

PORT = 7000
FOR_EVER_S = 3600
WIRE = ("web", "db")


def words(settings):
    return " ".join(f"{key}={value}" for key, value in settings.items())


class Chain(Case):
    """Each host has one tier, which is named after it and calls the next host's."""

    # The settings of each tier, and of the clients.
    tiers = ()
    clients = {}
    threads = 3
    # The host whose tier the switch eases, if it is not the network or the disk that changes.
    eases = None
    # Otherwise the clients are on the router, and are not recorded.
    has_local_clients = False

    def settings_of(self, index):
        settings = {"name": self.hosts[index], "threads": self.threads}
        if index == 0 and self.translated:
            settings |= {"next": PUBLIC_ADDRESS, "next_port": PORT + SHIFT}
        elif index + 1 < len(self.hosts):
            settings["next"] = address_of(index + 1)
        return settings | self.tiers[index]

    @contextlib.contextmanager
    def servers(self, rig, eased):
        pids = []
        with contextlib.ExitStack() as stack:
            for index, host in reversed(list(enumerate(self.hosts))):
                guest = rig.guests[index]
                switch = ["--eased"] if eased and host == self.eases else []
                server = stack.enter_context(guest.started(
                    "workload", *switch, "service", FOR_EVER_S, words(self.settings_of(index))))
                guest.await_listener(PORT)
                pids.insert(0, [server.remote_pid])
            yield pids

    def load(self, rig, seconds):
        settings = {"name": "client", "threads": self.threads, "next": address_of(0)} | self.clients
        return (rig.guests[0] if self.has_local_clients else rig.router,
                ["workload", "clients", seconds, words(settings)])

    def figures(self, output):
        return json.loads(output)


class Sleep(Chain):
    name = "sleep"
    truth = Truth("db", "db*", "run_query", "timer", "sleep", "shorten", "half the sleep",
                  ("--what-if", "db:db*:timer=0.5"))
    tiers = ({}, {"work": "query", "us": 150000})
    translated = PORT
    eases = "db"


class Lock(Chain):
    name = "lock"
    truth = Truth("db", "db*", "update_row", "timer", "sleep", "narrow_lock",
                  "the lock is not held during the sleep", ("--what-if-unlocked", "db:db*"))
    tiers = ({"fresh": 1}, {"work": "update", "us": 100000})
    eases = "db"
    has_local_clients = True


class Disk(Chain):
    name = "disk"
    truth = Truth("db", "db*", "write_journal", "disk", "disk.write", "shorten",
                  "a disk twice as fast", ("--what-if", "db:db*:disk=0.5"))
    tiers = ({}, {"work": "journal", "file": "/data/journal"})

    @contextlib.contextmanager
    def servers(self, rig, eased):
        with super().servers(rig, eased) as pids:
            rig.guests[1].limit_disk(40 if eased else 20)
            yield pids


class ThreeTiers(Chain):
    """The first and the third share no traffic."""

    name = "three-tiers"
    truth = Sleep.truth
    hosts = ("web", "app", "db")
    tiers = ({"fresh": 1}, {}, {"work": "query", "us": 250000})
    threads = 2
    translated = PORT
    eases = "db"


class Replica(Chain):
    name = "replica"
    truth = Truth("replica", "replica*", "apply_record", "timer", "sleep", "shorten",
                  "half the sleep", ("--what-if", "replica:replica*:timer=0.5"))
    hosts = ("web", "db", "replica")
    tiers = ({}, {"work": "commit"}, {"work": "apply", "us": 60000, "threads": 1})
    eases = "replica"


class Namesakes(Chain):
    """The hosts have one name, and so have their programs."""

    name = "namesakes"
    truth = Sleep.truth._replace(group="server*", what_if=("--what-if", "db:server*:timer=0.5"))
    hostnames = ("node", "node")
    tiers = ({"name": "server", "fresh": 1}, {"name": "server", "work": "query", "us": 300000})
    threads = 2
    clients = {"fresh": 1}
    translated = PORT
    eases = "db"


class SlowLink(Chain):
    name = "slow-link"
    truth = Truth(WIRE, None, "call_next_tier", "network", "net.latency", "shorten",
                  "half the delay")
    tiers = ({}, {"work": "query", "us": 3000})
    has_local_clients = True

    def netem(self, eased):
        return ["delay 30ms" if eased else "delay 60ms"] * 2


class NarrowLink(Chain):
    name = "narrow-link"
    truth = SlowLink.truth._replace(cause="net.bandwidth", switch="twice the bandwidth")
    tiers = ({"expect": 12000}, {"work": "query", "us": 3000, "reply": 12000})
    has_local_clients = True

    def netem(self, eased):
        return [f"{NEAR} rate {2 if eased else 1}mbit", NEAR]


class Tail(Chain):
    name = "tail"
    truth = Truth("db", "checkpointer", "write_checkpoint", "timer", "sleep", "narrow_lock",
                  "the lock is not held during the checkpoint")
    tiers = ({}, {"work": "find", "us": 80000, "stall": 400000})
    clients = {"us": 10000}
    threads = 2
    eases = "db"
    is_tail = True


class Loss(Chain):
    """Each lost request waits for its sender's retransmission timer."""

    name = "loss"
    truth = Truth("web", "web*", "call_next_tier", "timer", "tcp.retransmit", "setting", "no loss")
    tiers = ({}, {"work": "query", "us": 25000})
    threads = 2
    has_local_clients = True
    trial_s = 20

    def netem(self, eased):
        return [NEAR, NEAR if eased else f"{NEAR} loss 15%"]


class SleepWithLoss(Sleep):
    """Both directions lose a little, which must not hide the sleep."""

    name = "sleep-with-loss"
    tiers = ({}, {"work": "query", "us": 150000})
    has_local_clients = True

    def netem(self, eased):
        return ["delay 2ms 1ms loss 1%"] * 2


class NearLimit(Chain):
    """The database is healthy, and must not be blamed."""

    name = "near-limit"
    truth = Truth("web", "web*", "render_page", "timer", "sleep", "shorten", "half the sleep",
                  ("--what-if", "web:web*:timer=0.5"))
    tiers = ({"work": "render", "us": 150000}, {"work": "query", "us": 3000})
    eases = "web"


CASES = [Sleep(), Lock(), Disk(), ThreeTiers(), Replica(), Namesakes(), SlowLink(), NarrowLink(),
         Tail(), Loss(), SleepWithLoss(), NearLimit()]
