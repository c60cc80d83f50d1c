"""Programs that hand out too few jobs at a time."""
import contextlib
import re
import tempfile
import textwrap
import time
from pathlib import Path

from lab import servers
from lab.case import Case, Judgement, leading_fix
from lab.real_locks import write_functions
from lab.real_programs import PROGRAMS, SECONDS
from lab.real_utilities import Timed
from lab.real_web import free_port
from lab.real_workers import FixOfFirst
from lab.servers import output_of
from product import whywait


class SubMake(FixOfFirst, Timed):
    name = "make-jobserver"
    truth = "a recipe calls make in place of $(MAKE), so make -j2 compiles one file at a time"
    halves = False
    needs = ("make", "gcc")
    culprits = ("make",)
    workers = 2

    def build(self):
        write_functions(self.folder / "unit.c", 60)

    def clean(self):
        """Each run compiles all files anew."""

    def command(self, eased):
        return ["make", "-j2", "-f", PROGRAMS / "nested.mk", "eased" if eased else "plain"]


class Postfix(FixOfFirst, Case):
    """Each run has a relay of its own, with a full queue.

    The processes that took the mail in are idle by then, and wait for a lock to accept more.
    """

    name = "postfix-concurrency"
    truth = "Postfix allows 2 deliveries at a time, to a next hop that takes 50 ms and has room"
    halves = False
    ways = ("attach",)
    culprits = ("qmgr", "smtp")
    workers = 20
    MASTER = "/usr/lib/postfix/sbin/master"
    SETTINGS = """
        compatibility_level = 3.6
        queue_directory = {folder}/queue
        data_directory = {folder}/data
        myhostname = relay.test
        mydestination =
        alias_maps =
        inet_interfaces = 127.0.0.1
        inet_protocols = ipv4
        mynetworks = 127.0.0.1
        relayhost = [127.0.0.1]:{next_hop}
        smtp_dns_support_level = disabled
        smtpd_peername_lookup = no
        in_flow_delay = 0
        maillog_file = /dev/stdout
        initial_destination_concurrency = {deliveries}
        smtp_destination_concurrency_limit = {deliveries}
    """
    SERVICES = """
        127.0.0.1:{port} inet n - n - - smtpd
        cleanup unix n - n - 0 cleanup
        qmgr unix n - n 300 1 qmgr
        rewrite unix - - n - - trivial-rewrite
        smtp unix - - n - - smtp
        defer unix - - n - 0 bounce
        proxymap unix - - n - - proxymap
        anvil unix - - n - 1 anvil
        scache unix - - n - 1 scache
        postlog unix-dgram n - n - 1 postlogd
    """

    @contextlib.contextmanager
    def prepared(self, folder):
        servers.require("node", self.MASTER)
        self.folder, self.next_hop = folder, free_port()
        with servers.serving(folder, ["node", PROGRAMS / "mailbox.js", self.next_hop],
                             servers.listening(self.next_hop)):
            yield

    @contextlib.contextmanager
    def relay(self, eased):
        folder, port = Path(tempfile.mkdtemp(dir=self.folder)), free_port()
        folder.chmod(0o755)
        (folder / "queue").mkdir()
        for name, text in ("main.cf", self.SETTINGS), ("master.cf", self.SERVICES):
            (folder / name).write_text(textwrap.dedent(text).format(
                folder=folder, port=port, next_hop=self.next_hop,
                deliveries=self.workers if eased else 2))
        # This makes the queue's folders.
        output_of("/usr/sbin/postfix", "-c", folder, "check")
        # It signals its whole process group when it stops.
        with servers.serving(folder, [self.MASTER, "-c", folder, "-s"], servers.listening(port),
                             start_new_session=True) as pid:
            output_of("/usr/sbin/smtp-source", "-d", "-s", 8, "-m", 2000, "-M", "shop.test",
                      "-f", "shop@shop.test", "-t", "ann@mailbox.test", f"127.0.0.1:{port}")
            yield pid

    def delivered(self):
        return (self.folder / "server.log").read_text().count("accepted")

    def throughput(self, eased):
        with self.relay(eased):
            before = self.delivered()
            time.sleep(1)
            return self.delivered() - before

    def record(self, way, output):
        with self.relay(False) as pid:
            whywait("record", "-o", output, "-p", pid, "-d", SECONDS)

    def judge(self, report):
        return Judgement(super().judge(report).right
                         and bool(re.search(r"\b2\b(?!\.\d)", leading_fix(report)["text"])))


CASES = [SubMake(), Postfix()]
