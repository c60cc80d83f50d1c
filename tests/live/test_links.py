"""Real links, between network namespaces of our own."""
import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from forge import fields, sections
from product import WHYWAIT, WORKLOAD, Report, whywait
from recorder import STRETCH, eventually, running

NEAR, FAR = (f"whywait-{side}-{os.getpid()}" for side in ("near", "far"))
SEND = """
import socket, sys, time
while (link := socket.socket()).connect_ex(("192.0.2.2", 7070)):
    time.sleep(0.01)
end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end:
    link.sendall(bytes(30000))
    time.sleep(float(sys.argv[2]))
"""
NEVER_READS = """
import socket, time
server = socket.create_server(("192.0.2.2", 7071))
time.sleep(600)
"""
FILLS = """
import socket, time
while (link := socket.socket()).connect_ex(("192.0.2.2", 7071)):
    time.sleep(0.01)
link.sendall(bytes(1 << 26))
"""


def run(command):
    subprocess.run(command.split(), check=True, stdout=subprocess.DEVNULL,
                   env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})


@pytest.fixture
def veth():
    """plain0 has no segmentation offload, and a receiver at its far end."""
    with contextlib.ExitStack() as stack:
        for space in NEAR, FAR:
            run(f"ip netns add {space}")
            stack.callback(run, f"ip netns delete {space}")
        run(f"ip link add plain0 netns {NEAR} type veth peer name far0 netns {FAR}")
        for space, name, host in (NEAR, "plain0", 1), (FAR, "far0", 2):
            run(f"ip -n {space} address add 192.0.2.{host}/24 dev {name}")
            run(f"ip -n {space} link set {name} up")
        run(f"ip netns exec {NEAR} ethtool -K plain0 tso off")
        stack.enter_context(running("ip", "netns", "exec", FAR, WORKLOAD, "receiver", 120,
                                    "192.0.2.2"))
        yield


def busy_share(data, queue, pause_s):
    if queue:
        run(f"tc -n {NEAR} qdisc add dev plain0 root {queue}")
    whywait("record", "--no-stacks", "--", "ip", "netns", "exec", NEAR, "/usr/bin/python3", "-Sc",
            SEND, STRETCH, pause_s)
    report = Report(data)
    assert report.vertex("plain0")["operations"] > 100
    return report.vertex("plain0")["busy_s"] / report.recording["observed_s"]


@pytest.mark.parametrize("queue", [None, "tbf rate 1gbit burst 8kb latency 200ms"])
def test_a_link_without_offload_is_not_busy_when_nearly_idle(veth, data, queue):
    assert busy_share(data, queue, 0.008 * STRETCH) < 0.4


def test_a_link_without_offload_is_busy_when_full(veth, data):
    assert busy_share(data, f"tbf rate {8000 // STRETCH}kbit burst 8kb latency 200ms", 0) > 0.6


def test_the_speed_that_a_virtual_link_states_is_not_saved(veth, data):
    run(f"ip netns exec {NEAR} grep -x 10000 /sys/class/net/plain0/speed")
    run(f"ip netns exec {NEAR} {WHYWAIT} record --no-stacks -d 0.1")
    interfaces = dict(sections((data / "meta").read_bytes()))[4]
    assert fields("plain0", 0) in interfaces


def test_a_blocked_writer_names_the_other_machine(veth, tmp_path):
    with (running("ip", "netns", "exec", FAR, "/usr/bin/python3", "-c", NEVER_READS),
          running("ip", "netns", "exec", NEAR, "/usr/bin/python3", "-c", FILLS) as writer):
        eventually(lambda: "sk_stream_wait_memory" in Path(f"/proc/{writer.pid}/stack").read_text())
        whywait("record", "-o", tmp_path / "data", "-p", writer.pid, "-d", 1.5 * STRETCH)
    peers = [entry["peer"] for finding in Report(tmp_path / "data").findings
             for entry in finding["stuck"]]
    assert peers == [{"address": "192.0.2.2", "port": 7071, "host": None}]
