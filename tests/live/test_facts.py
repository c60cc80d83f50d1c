"""What only BPF records, from programs that know what they did."""
import contextlib
import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from forge_packed import all_bytes_of
from lab import cgroups
from product import ROOT, WORKLOAD, Report, whywait
from recorder import STRETCH, mounted

STALLS = ["/usr/bin/python3", "-S", ROOT / "tests/programs/stalls.py"]


class Run:
    """Records a command. Only the events of the threads in its scope are kept."""

    def __init__(self, *command, **options):
        self.data = Path("whywait.data").resolve()
        self.said = whywait("record", "--backend=bpf", "-o", self.data, "--", *command,
                            **options).stdout
        self.report = Report(self.data, with_text=False)
        self.tids = {thread["tid"] for thread in self.report.json["threads"] if thread["in_scope"]}
        self.lines = whywait("dump", self.data, "--format", "json").stdout.splitlines()

    def all(self, name, /, **wanted):
        events = (json.loads(line) for line in self.lines if f'"{name}"' in line)
        return [event["fields"] | {"tid": event["tid"]} for event in events
                if event["event"] == name and wanted.items() <= event["fields"].items()]

    def own(self, name, /, **wanted):
        return [event for event in self.all(name, **wanted) if event["tid"] in self.tids]


@pytest.fixture
def same_depth(here):
    subprocess.run(["cc", "-O2", "-fomit-frame-pointer", "-fno-optimize-sibling-calls", "-pthread",
                    "-o", "same_depth", ROOT / "tests/programs/same_depth.c"], check=True)

    return lambda *arguments: Run("taskset", "-c", 0, "./same_depth", *arguments)


def test_a_rare_wait_has_its_own_stack_though_its_twin_is_common(same_depth):
    rounds = 20 // STRETCH
    sites = [site for edge in same_depth("twins", 1000 * rounds).report.json["edges"]
             for site in edge["sites"]]
    rare = [site for site in sites if "ask_seldom" in site["stack"] and site["call"] == "read"]
    assert {site["sampled"] for site in rare} == {1}
    assert 0.002 * rounds < sum(site["wait_s"] for site in rare)
    assert rounds <= sum(site["count"] for site in rare) <= 2 * rounds
    busiest = max(sites, key=lambda site: site["count"])
    assert busiest["count"] > 300 * rounds and busiest["sampled"] == 1


def test_stacks_that_come_too_fast_are_dropped_and_counted_but_not_mixed_up(same_depth):
    """Each depth is reached once. Only the rare wait, 30 times, may repeat a key."""
    run = same_depth("many", 30000)
    assert "dropped_stacks" in run.report.warnings
    [main] = {event["pid"] for event in run.own("sched_process_exec")}
    uses = Counter(wait.get("stack_key") for wait in run.own("sched_switch", call="read",
                                                             prev_pid=main, prev_state="S"))
    assert 0 < uses.pop(None) <= run.report.recording["dropped"]["stacks"]
    assert len(uses) > 100 and sum(uses.values()) - len(uses) < 30


def test_each_call_that_syncs_is_counted_once_with_its_file(here):
    run = Run(WORKLOAD, "appends", 60, "log")
    [file] = run.all("whywait_file", path=str(here / "log"))
    waits = run.own("sched_switch", call="fdatasync")
    assert len(waits) > 1000 and {wait["object"] for wait in waits} == {file["file"]}
    finding = run.report.first
    limit = next(limit for limit in finding["limits"]
                 if (limit["call"], limit["resource"]) == ("fdatasync", "disk"))
    if finding["phase"] is None:
        calls = limit["rate_per_s"] * (finding["to_s"] - finding["from_s"])
        assert calls == pytest.approx(1000, rel=0.05)
    assert limit["file"] == str(here / "log")
    # An emulated disk is often done before the caller has got round to waiting for it.
    assert limit["waits_per_s"] > 1.3 * limit["rate_per_s"] or STRETCH > 1


def test_a_file_that_is_renamed_gets_its_new_path(here):
    script = ("import os\nfd = os.open('before', os.O_CREAT | os.O_WRONLY)\n"
              "for name in 'before', 'after':\n"
              "    os.rename('before', name); os.write(fd, b'x'); os.fsync(fd)")
    run = Run("/usr/bin/python3", "-Sc", script)
    paths = {file["file"]: file["path"] for file in run.all("whywait_file")}
    assert {paths[wait["object"]] for wait in run.own("sched_switch", call="fsync")} == {
        str(here / "before"), str(here / "after")}


def test_a_path_is_the_one_that_a_confined_program_knows(here):
    script = ("import os\nos.chroot('.'); fd = os.open('/log', os.O_CREAT | os.O_WRONLY)\n"
              "os.write(fd, b'x'); os.fsync(fd)")
    assert Run("/usr/bin/python3", "-Sc", script).all("whywait_file", path="/log")


def test_a_futex_has_its_address_and_a_timer_its_callback(here):
    run = Run(WORKLOAD, "mutex", 0.3 * STRETCH)
    lock = run.report.first["waits"][0]["address"]
    assert len(run.own("sched_switch", call="futex", futex=lock)) > 10
    assert len(run.all("hrtimer_expire_entry", function="hrtimer_wakeup")) > 10


def test_a_quota_is_told_with_its_cgroup(here):
    with cgroups.cgroup("cpu", f"whywait-{os.getpid()}") as group:
        group.limit_cpu(50, 20000)
        run = Run(*group.prefix, *STALLS, "spin")
    [cgroup] = {event["cgroup"] for event in run.all("whywait_cgroup", name=group.path.name)}
    assert len(run.all("whywait_throttle", cgroup=cgroup, quota_us=10000, period_us=20000)) > 5
    assert {event["pid"] for event in run.all("whywait_thread", cgroup=cgroup)} & run.tids


def test_contention_for_a_kernel_lock(here):
    run = Run(*STALLS, "lock")
    begun = {event["lock"] for event in run.own("contention_begin")}
    assert begun & {event["lock"] for event in run.own("contention_end")}


def test_reclaim_in_a_full_cgroup(here):
    with cgroups.cgroup("memory", f"whywait-{os.getpid()}") as group:
        group.limit_memory("48M")
        run = Run(*group.prefix, *STALLS, "reread")
    ends = run.own("mm_vmscan_memcg_reclaim_end")
    assert len(ends) == len(run.own("mm_vmscan_memcg_reclaim_begin"))
    assert sum(end["pages"] for end in ends) > (32 << 20) / os.sysconf("SC_PAGESIZE")


@contextlib.contextmanager
def disk_that_takes_little(here):
    subprocess.run(["/sbin/mkfs.ext4", "-q", "image", "128M"], check=True, capture_output=True)
    with mounted(here / "disk", "-o", "loop", "image") as disk:
        device = disk.stat().st_dev
        settings = Path(f"/sys/class/bdi/{os.major(device)}:{os.minor(device)}")
        try:
            (settings / "strict_limit").write_text("1")
            (settings / "max_bytes").write_text(str(1 << 20))
            yield disk
        finally:
            (settings / "strict_limit").write_text("0")
            (settings / "max_ratio").write_text("100")


def test_throttled_writeback(here):
    """Only version 2 of cgroups limits dirty pages, so version 1 needs a disk of our own."""
    with cgroups.cgroup("memory", f"whywait-{os.getpid()}") as group, \
            disk_that_takes_little(here) if group.version_1 else contextlib.nullcontext() as disk:
        if not group.version_1:
            group.crowd_writers(here, (16 << 20) // STRETCH)
        run = Run(*group.prefix, *STALLS, "dirty", cwd=disk)
    assert run.own("balance_dirty_pages")


def ends_of(run, **server):
    """The numbers of a connection's two sockets: the one that was accepted, and the client's."""
    reads = {event["socket"] for event in run.own("sock_recv_length")}
    [accepted] = {event["socket"] for event in run.all("whywait_socket", **server)} & reads
    [client] = {event["socket"] for event in run.own("sock_send_length", len=130)
                if ("sent_seq" in event) == ("local_port" in server)}
    return accepted, client


def test_sockets_have_their_lengths_ports_and_sequence_numbers(here):
    run = Run(*STALLS, "talk")
    port = int(run.said)
    for server in {"local": "127.83.69.67", "local_port": port}, {"local": "SECRETSOCKET"}:
        accepted, client = ends_of(run, **server)
        [read] = run.own("sock_recv_length", socket=accepted)
        assert read["len"] == 100 and run.all("sk_data_ready", socket=accepted)
        assert bool(run.own("whywait_accept", socket=accepted)) == \
            ("accepts" in run.report.recording["facts"])
        if "local_port" in server:
            assert run.own("sched_switch", call="recvfrom", object=accepted)
            [sent] = run.own("sock_send_length", socket=client)
            assert sent["unacked"] in (0, sent["len"])
            assert run.all("whywait_socket", socket=client, remote_port=port)
            assert run.all("sk_data_ready", socket=accepted, received_seq=sent["sent_seq"])
            assert (read["received_seq"] + 30) % (1 << 32) == sent["sent_seq"]
            assert run.all("whywait_established", socket=accepted)
        else:
            assert run.all("whywait_socket", socket=client, peer=accepted) or \
                run.all("whywait_socket", socket=accepted, peer=client)


def test_no_payload_is_recorded_and_a_scrub_removes_addresses_ports_and_paths(here):
    port = whywait("record", "--backend=bpf", "--no-stacks", "--", "sh", "-c",
                   '"$@" talk; "$@" lock', "-", *STALLS).stdout.strip()
    secrets = [b"127.83.69.67", b"SECRETSOCKET", b"SECRETFILE"]
    recorded = all_bytes_of(here / "whywait.data")
    assert all(secret in recorded for secret in secrets) and b"SECRETPAYLOAD" not in recorded
    assert f"local_port={port} " in whywait("dump").stdout
    whywait("convert", "whywait.data", "--scrub", "-o", "shared")
    assert not any(secret in all_bytes_of(here / "shared") for secret in secrets)
    whywait("convert", "whywait.data", "--scrub", "--keep-names", "-o", "named")
    for name in "shared", "named":
        listed = whywait("dump", name).stdout
        assert "local_port=" in listed and f"_port={port}" not in listed and "127.83" not in listed


def test_a_dropped_connection_attempt_and_its_retransmit(here):
    run = Run(*STALLS, "overflow")
    port = int(run.said)
    clients = {event["socket"] for event in run.all("whywait_socket", remote_port=port)}
    assert clients & {event["socket"] for event in run.all("tcp_retransmit_skb", state=2)}
    [listener] = run.all("whywait_socket", local_port=port, remote_port=0)
    first, second = run.all("whywait_accept_queue", socket=listener["socket"], limit=0)
    assert first["drops"] == 0 < second["drops"]
