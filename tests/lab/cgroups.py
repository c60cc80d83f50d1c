"""A cgroup of the lab's own, in either version of the hierarchy."""
import contextlib
import os
import re
from pathlib import Path

from lab.case import Unavailable
from recorder import eventually

ROOT = Path("/sys/fs/cgroup")


class Cgroup:
    def __init__(self, controller, name):
        # Version 1 lets it nest in the lab's own cgroup, whose limits then still hold.
        controller = "blkio" if controller == "io" else controller
        own = re.search(rf"[:,]{controller}(?:,.*)?:/(.*)", Path("/proc/self/cgroup").read_text())
        self.version_1 = bool(own)
        self.path = (ROOT / controller / own[1] if own else ROOT) / name
        # The words that run a command inside it.
        self.prefix = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', self.path / "cgroup.procs"]

    def limit_cpu(self, percent, period_us):
        quota_us = period_us * percent // 100
        if self.version_1:
            (self.path / "cpu.cfs_period_us").write_text(str(period_us))
            (self.path / "cpu.cfs_quota_us").write_text(str(quota_us))
        else:
            (self.path / "cpu.max").write_text(f"{quota_us} {period_us}")

    def limit_reads(self, device, each_second):
        number = os.stat(device).st_rdev
        disk = f"{os.major(number)}:{os.minor(number)}"
        if self.version_1:
            (self.path / "blkio.throttle.read_iops_device").write_text(f"{disk} {each_second}")
        else:
            (self.path / "io.max").write_text(f"{disk} riops={each_second}")

    def crowd_writers(self, folder, bytes_a_second):
        """Only in version 2. Under memory.max, a writer whose pages are all dirty may be killed."""
        number = os.stat(folder).st_dev
        (self.path / "io.max").write_text(
            f"{os.major(number)}:{os.minor(number)} wbps={bytes_a_second}")
        (self.path / "memory.high").write_text("64M")

    def limit_memory(self, size):
        (self.path / ("memory.limit_in_bytes" if self.version_1 else "memory.max")).write_text(size)


@contextlib.contextmanager
def cgroup(controller, name):
    group = Cgroup(controller, name)
    try:
        group.path.mkdir()
    except OSError as error:
        raise Unavailable(f"cannot make a cgroup: {error}")
    try:
        if not group.version_1 and not (group.path / f"{controller}.max").exists():
            raise Unavailable(f"the cgroup controller '{controller}' is not enabled")
        yield group
    finally:
        eventually(lambda: not (group.path / "cgroup.procs").read_text())
        group.path.rmdir()
