"""The limits of cgroup version 2, and swap: these need a machine of their own."""
import subprocess

import pytest

from lab.case import leading_fix
from lab.cgroups import cgroup
from live.conftest import can_trace, data, here  # noqa: F401
from product import WORKLOAD, Report, whywait

DISK = "/dev/nvme1n1"


def check(group, data, cause, words, *workload, from_s=0):  # noqa: F811
    whywait("record", "-o", data, "--", *group.prefix, WORKLOAD, *workload)
    report = Report(data, "--from", from_s)
    assert (leading_fix(report) or {}).get("cause") in cause, report.text
    said = f"{report.first['summary']} {report.first['advice']}"
    assert all(word in said for word in ["cgroup /shop", *words]), report.text


def test_cpu_max(data):  # noqa: F811
    with cgroup("cpu", "shop") as group:
        group.limit_cpu(20, period_us=100000)
        check(group, data, ["cgroup.cpu"], ["0.2 CPUs"], "spinner", 6)


def test_io_max(data):  # noqa: F811
    with cgroup("io", "shop") as group:
        group.limit_reads(DISK, 20)
        check(group, data, ["cgroup.io"], ["io.max", "riops=20"], "lookups", 6, DISK)


def test_memory_high(data):  # noqa: F811
    with cgroup("memory", "shop") as group:
        (group.path / "memory.high").write_text("16M")
        check(group, data, ["memory.reclaim"], ["memory.high = 16.0 MiB"], "sweeper", 8)


@pytest.fixture
def swap(here):  # noqa: F811
    path = here / "swap"
    path.write_bytes(bytes(128 << 20))
    path.chmod(0o600)
    for command in "mkswap", "swapon":
        subprocess.run([command, path], check=True, capture_output=True)
    yield
    subprocess.run(["swapoff", path], check=True)


def test_swap(swap, data):  # noqa: F811
    with cgroup("memory", "shop") as group:
        group.limit_memory("16M")
        check(group, data, ["memory.swap", "memory.reclaim"], ["memory.max"], "sweeper", 10)


def test_throttled_writeback(here, data):  # noqa: F811
    with cgroup("memory", "shop") as group:
        group.crowd_writers(here, 2000000)
        # The writer runs freely until it has filled the cache.
        check(group, data, ["memory.writeback"], ["wbps=2000000"], "dirtier", 16, here / "file",
              from_s=8)
