"""The guest's last disk is an NVMe namespace with two paths."""
from pathlib import Path

from live.conftest import can_trace, data, here  # noqa: F401
from product import WORKLOAD, Report, whywait


def test_a_disk_with_two_paths_is_shown_once_and_by_its_name(data):  # noqa: F811
    [disk] = Path("/sys/class/nvme-subsystem").glob("*/nvme*n1")
    (disk.parent / "iopolicy").write_text("round-robin")
    whywait("record", "--", WORKLOAD, "lookups", 1, f"/dev/{disk.name}")
    report = Report(data)
    assert report.vertex(disk.name)["operations"] > 10
    assert not [vertex for vertex in report.vertices.values()
                if vertex["kind"] == "disk" and ":" in vertex["name"]]
