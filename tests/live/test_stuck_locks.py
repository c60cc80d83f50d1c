"""Locks that never change hands, beside threads that work."""
import subprocess

import pytest

from product import ROOT, Report, whywait
from recorder import STRETCH


@pytest.mark.parametrize("bystander", ["thread", "child"])
def test_a_deadlock_is_not_put_down_to_a_busy_bystander(bystander, here, data):
    subprocess.run(["gcc", "-O1", "-g", "-pthread", ROOT / "tests/programs/deadlock.c", "-o",
                    here / "deadlock"], check=True)
    whywait("record", "--", here / "deadlock", bystander, int(STRETCH))
    report = Report(data)
    assert report.verdict == "stopped" and "deadlock" in report.first["summary"], report
    assert not any(finding["queue"] and finding["queue"]["holder_presumed"]
                   for finding in report.findings), report
