"""Three guests, each on a cable to a fourth. That one routes, delays, drops and translates.

The router is never recorded, so what it does is seen only as time on the wire.
"""
import contextlib
import os
import shlex
import shutil
import socket
import subprocess
import time

from hosts.guest import Guest, free_port
from hosts.image import Image
from product import WHYWAIT

DATES = ("2019-03-01", "2031-07-15", "2024-11-30")
BOOTS_APART_S = 2
# Behind the NAT, the second guest's ports are reached at this address, and are higher by SHIFT.
PUBLIC_ADDRESS = "10.9.9.9"
SHIFT = 1000
NAT = """table ip nat {{
    chain before {{
        type nat hook prerouting priority dstnat
        ip daddr {public} tcp dport {outer} dnat to {server}:{port}
    }}
    chain after {{
        type nat hook postrouting priority srcnat
        ip daddr {server} masquerade fully-random
    }}
}}
"""


def address_of(index):
    return f"10.1.{index + 1}.2"


class Rig:
    def __init__(self, folder, router, guests):
        self.folder, self.router, self.guests = folder, router, guests

    def wire(self):
        self.router.shell("hostname router; echo 1 >/proc/sys/net/ipv4/ip_forward")
        for index, guest in enumerate(self.guests):
            gateway, device = f"10.1.{index + 1}.1", f"eth{index + 1}"
            self.router.shell(f"ip address add {gateway}/24 dev {device}; ip link set {device} up")
            guest.shell(f"ip address add {address_of(index)}/24 dev eth1; ip link set eth1 up\n"
                        f"ip route add default via {gateway}\n"
                        "echo 1 >/proc/sys/net/ipv4/tcp_no_metrics_save")

    def shape(self, netem):
        """netem has the settings for the packets that go to each guest."""
        self.router.shell("\n".join(
            f"tc qdisc del dev eth{number} root 2>/dev/null || true\n"
            f"tc qdisc add dev eth{number} root netem {settings}"
            for number, settings in enumerate(netem, 1)))

    def translate(self, port):
        """Puts that port of the second guest behind the NAT; None takes the NAT away."""
        rules = NAT.format(public=PUBLIC_ADDRESS, outer=port + SHIFT, server=address_of(1),
                           port=port) if port else ""
        self.router.shell("nft -f -", f"flush ruleset\n{rules}".encode())

    def offer_ssh(self, hosts):
        """Returns an environment whose ssh knows the first guests by these names."""
        folder = self.folder / "ssh"
        folder.mkdir(exist_ok=True)
        (folder / "config").write_text("".join(map(Guest.ssh_host, self.guests, hosts)))
        command = shlex.join([shutil.which("ssh"), "-F", str(folder / "config")])
        (folder / "ssh").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / "ssh").chmod(0o755)
        return os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}

    @contextlib.contextmanager
    def recorder(self, hosts, pids, output, seconds):
        """Yields a running 'whywait record --hosts', whose stderr is a pipe.

        In place of its pids, a host may have the name of a program, or nothing.
        """
        targets = [f"--comm={host}:{own}" if isinstance(own, str) else
                   f"--pid={host}:{','.join(map(str, own))}"
                   for host, own in zip(hosts, pids) if own]
        command = [WHYWAIT, "record", "--hosts", ",".join(hosts), "-o", output, "-d", str(seconds),
                   *targets]
        with subprocess.Popen(command, env=self.offer_ssh(hosts), stdin=subprocess.DEVNULL,
                              stderr=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                process.kill()


@contextlib.contextmanager
def booted(folder):
    image = Image(folder)
    cables = [(free_port(socket.SOCK_DGRAM), free_port(socket.SOCK_DGRAM)) for _ in DATES]
    with contextlib.ExitStack() as stack:
        def boot(name, date, ends):
            guest = stack.enter_context(contextlib.closing(Guest(image, folder / name, date, ends)))
            time.sleep(BOOTS_APART_S)
            return guest

        router = boot("router", "2026-01-01", cables)
        guests = [boot(f"guest{index}", date, [cables[index][::-1]])
                  for index, date in enumerate(DATES)]
        for guest in (router, *guests):
            guest.connect()
        rig = Rig(folder, router, guests)
        rig.wire()
        yield rig
