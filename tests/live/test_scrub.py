"""Nothing that was planted in a run survives --scrub."""
import re
import shutil
import socket
import struct
from pathlib import Path

import pytest

from foreign import output_of, perf_report
from forge import Fields, sections
from forge_packed import all_bytes_of
from lab.cgroups import cgroup
from product import WORKLOAD, Report, whywait
from recorder import eventually, running

SECRETS = [b"SECRETDIR", b"SECRETNAME", b"SECRETARG", b"SECRETENV"]


def packed(address):
    return struct.pack("<Q", int(address, 16))


def kernel_functions_in(data):
    """Whole addresses: the upper half of one is just what any byte and a -1 look like."""
    functions = {packed(line.split()[0]) for line in Path("/proc/kallsyms").read_text().splitlines()
                 if line.split()[1] in "tT"}
    halves = {function[3:] for function in functions}
    return functions & {data[match.start() - 3:match.end()] for half in halves
                        for match in re.finditer(re.escape(half), data)}


@pytest.fixture
def planted(here):
    """Yields the pid of a program that has them, and the upper halves of its addresses."""
    (here / "SECRETDIR").mkdir()
    program = shutil.copy(WORKLOAD, here / "SECRETDIR/SECRETNAME")
    with running(program, "fsync", 120, "SECRETARG", env={"KEY": "SECRETENV"}) as process:
        eventually((here / "SECRETARG").exists)
        starts = re.findall(r"^(\w{12})-", Path(f"/proc/{process.pid}/maps").read_text(), re.M)
        yield process.pid, {packed(start)[3:] for start in starts}


def found(needles, data):
    return {needle for needle in needles if needle in data}


def test_a_recording(here, data, planted):
    pid, addresses = planted
    whywait("record", "-p", pid, "-d", 1)
    whywait("convert", data, "--scrub", "-o", "shared")
    assert found(SECRETS, all_bytes_of(data)) >= set(SECRETS[:3])
    assert found(addresses, all_bytes_of(data))
    # The kernel's own symbols stay, and ext4 has one that ends like the workload's.
    scrubbed = all_bytes_of(here / "shared").replace(b"journal_submit_commit_record", b"")
    assert not found([*SECRETS, *addresses, b"commit_record", bytes(here)], scrubbed)
    assert not kernel_functions_in(scrubbed)
    before, after = Report(data), Report(here / "shared")
    for key in "resource", "share", "gain", "call":
        assert after.first["limits"][0][key] == before.first["limits"][0][key]


def host_of(folder):
    [host] = [Fields(payload) for kind, payload in sections((folder / "meta").read_bytes())
              if kind == 24]
    return host.text(), host.text()


def test_the_hosts_name_and_boot_id(here, data):
    whywait("record", "--no-stacks", "-d", 0.1)
    name, boot_id = host_of(data)
    assert name == socket.gethostname()
    assert boot_id == Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    for copy in "one", "two":
        whywait("convert", data, "--scrub", "-o", copy)
    assert host_of(here / "one")[0].startswith("machine-")
    assert len({boot_id, host_of(here / "one")[1], host_of(here / "two")[1]}) == 3


def test_a_cgroup_keeps_its_limit_and_loses_its_name(here, data):
    with cgroup("cpu", "SECRETGROUP") as group:
        group.limit_cpu(20, period_us=50000)
        whywait("record", "-o", data, "--", *group.prefix, WORKLOAD, "spinner", 1)
    whywait("convert", data, "--scrub", "-o", "shared")
    assert b"SECRETGROUP" in all_bytes_of(data)
    assert b"SECRETGROUP" not in all_bytes_of(here / "shared")
    assert "0.2" in Report(here / "shared").first["summary"]


def test_a_target_given_by_name_stays_the_target(here, data, planted):
    whywait("record", "--comm", "SECRETN*", "-d", 0.5)
    whywait("convert", data, "--scrub", "-o", "shared")
    assert b"SECRETN" not in all_bytes_of(here / "shared")
    assert len(Report(here / "shared").in_scope) == len(Report(data).in_scope)


@pytest.mark.parametrize("stacks", ["fp", "dwarf"])
def test_perf_data(here, planted, stacks):
    pid, addresses = planted
    output_of("perf", "record", "--no-buildid-cache", "-p", pid, "--call-graph", stacks, "-d",
              "-e", "cpu-clock", "-F", 500, "-o", "perf.data", "sleep", "0.5")
    secrets = [*SECRETS[:2], socket.gethostname().encode().ljust(16, b"\0"), *addresses]
    assert found(secrets, (here / "perf.data").read_bytes()) > set(secrets[:3])
    whywait("convert", "perf.data", "--scrub", "-o", "shared")
    whywait("convert", "perf.data", "--scrub", "--keep-names", "-o", "named")
    assert not found(secrets + SECRETS, (here / "shared").read_bytes())
    assert not found(addresses, (here / "named").read_bytes())
    assert kernel_functions_in((here / "perf.data").read_bytes())
    assert not kernel_functions_in((here / "named").read_bytes())
    # Given the running kernel's own symbols, perf would count its modules as part of it.
    options = "--sort", "comm,dso", "--no-children", "-g", "none", "--symfs", here
    assert perf_report("named", *options) == perf_report("perf.data", *options)


DISGUISES = ["rcu_SECRET", "irq/SECRET", "swapperSECRET", "kworker/SECRET"]
SLEEP_IN_DISGUISE = """
import sys, threading, time
def sleep(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)
    for _ in range(int(sys.argv[1])):
        time.sleep(0.01)
for name in sys.argv[2:]:
    threading.Thread(target=sleep, args=[name]).start()
sleep(sys.argv[2])
"""


@pytest.mark.parametrize("tool", ["whywait", "perf"])
def test_a_kernel_threads_name_is_kept_only_by_a_kernel_thread(here, tool):
    """One program is older than the recording, and the other is born in it."""
    program = ["/usr/bin/python3", "-Sc", SLEEP_IN_DISGUISE]
    command = ["-o", "trace", "--", *program, "10", *DISGUISES]
    with running(*program, 10000, *DISGUISES) as older:
        eventually(lambda: "SECRET" in Path(f"/proc/{older.pid}/comm").read_text())
        if tool == "perf":
            output_of("perf", "record", "--no-buildid-cache", "-a", "-e", "sched:sched_switch",
                      "-e", "sched:sched_waking", "-e", "task:task_rename", *command)
        else:
            whywait("record", *command)
    whywait("convert", "trace", "--scrub", "-o", "shared")
    read = Path.read_bytes if tool == "perf" else all_bytes_of
    assert all(name.encode() in read(here / "trace") for name in DISGUISES)
    assert b"SECRET" not in read(here / "shared")
    assert b"ksoftirqd/0" in read(here / "shared")
