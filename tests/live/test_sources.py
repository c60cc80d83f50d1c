"""Which source of events is used, and what is said where one is refused or lacks a hook."""
import re
import subprocess
from pathlib import Path

import pytest

import answers
from product import WHYWAIT, WORKLOAD, Report, whywait
from recorder import STRETCH, refusing

BTF = Path("/sys/kernel/btf/vmlinux")


@pytest.fixture(autouse=True)
def no_choice(monkeypatch):
    monkeypatch.delenv("WHYWAIT_BACKEND", raising=False)


def run(prefix, *arguments, status=0):
    done = subprocess.run([*prefix, WHYWAIT, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def test_bpf_is_taken_where_it_loads(data):
    assert "tracefs" not in run([], "record", "--", "true")
    assert Report(data).recording["backend"] == "bpf"
    assert {"calls", "timer_callbacks", "throttling", "kernel_locks", "reclaim", "writeback",
            "socket_data", "connections", "retransmits"} <= set(Report(data).recording["facts"])
    assert "It will use BPF" in run([], "check")


def test_tracefs_can_be_asked_for(data, monkeypatch):
    monkeypatch.setenv("WHYWAIT_BACKEND", "bpf")
    whywait("record", "--backend", "tracefs", "--", "true")
    assert (Report(data).recording["backend"], Report(data).recording["facts"]) == ("tracefs", [])
    monkeypatch.setenv("WHYWAIT_BACKEND", "ebpf")
    assert "WHYWAIT_BACKEND: unknown backend 'ebpf'" in whywait("record", status=2).stderr


def test_where_bpf_is_refused_tracefs_is_used_and_the_reason_given(data):
    said = run(refusing("bpf"), "record", "--", "true")
    assert re.search("using tracefs.*not permitted", said)
    assert Report(data).recording["backend"] == "tracefs"
    said = run(refusing("bpf"), "check")
    assert "It will use tracefs" in said and "contention for kernel locks" in said
    assert "--backend tracefs" in run(refusing("bpf"), "record", "--backend=bpf", status=1)
    assert "not permitted" in run(refusing("bpf"), "top", "--backend=bpf", status=1)


def without_events(*names):
    """The words that run a command to which the kernel seems to lack those events."""
    types = BTF.read_bytes()
    for name in names:
        known = f"btf_trace_{name}\0".encode()
        assert known in types
        types = types.replace(known, known.upper())
    Path("types").write_bytes(types)
    return ["unshare", "-m", "sh", "-c", f'mount --bind types {BTF} && exec "$@"', "-"]


def test_a_missing_hook_loses_only_its_fact(data):
    lacking = without_events("contention_begin", "netif_rx")
    assert re.search("not recorded: contention for kernel locks.*contention_begin",
                     run(lacking, "check"))
    run(lacking, "record", "--", WORKLOAD, "pipeline", STRETCH)
    report = Report(data)
    answers.check("pipeline", report)
    assert report.recording["backend"] == "bpf" and "missing_event" in report.warnings
    assert {"kernel_locks", "reclaim"} & set(report.recording["facts"]) == {"reclaim"}


def test_without_the_scheduler_hooks_tracefs_is_used(data):
    assert "sched_waking" in run(without_events("sched_waking"), "record", "--", "true")
    assert Report(data).recording["backend"] == "tracefs"
