"""Small programs that TCP, the kernel or a cgroup holds up. Each answer must name the cause."""
import contextlib
import os
import subprocess
import sys

from lab.case import Judgement, leading_fix
from lab.cgroups import cgroup
from lab.real_programs import PROGRAMS
from lab.servers import CPUS, loop_device
from lab.workload import Workload, words_of
from recorder import running


class Cause(Workload):
    """Right if the leading fix is for this cause, and the answer has each of these words."""

    def __init__(self, name, cause, says, truth, *, program=None, seconds=1):
        super().__init__(name, f"{cause}: {truth}", program=program, halves=False)
        self.cause, self.says, self.seconds = cause, says, seconds

    def judge(self, report):
        fix = leading_fix(report) or {}
        words = f"{words_of(report.first)} {report.first['place']}"
        return Judgement(fix.get("cause") == self.cause
                         and all(phrase in words for phrase in self.says), fix or None)


class OnFile(Cause):
    @contextlib.contextmanager
    def prepared(self, folder):
        self.argument = folder / "data"
        yield


class Unmeasured(Cause):
    def throughput(self, eased):
        return None


class SlowNames(Cause):
    """Its network and its resolv.conf are its own."""

    @contextlib.contextmanager
    def prepared(self, folder):
        self.settings = folder / "resolv.conf"
        self.settings.write_text("nameserver 127.0.0.1\n")
        yield

    @contextlib.contextmanager
    def surroundings(self, eased):
        yield ["unshare", "--net", "--mount", "sh", "-c",
               'ip link set lo up && mount --bind "$0" /etc/resolv.conf && exec "$@"',
               self.settings, sys.executable, PROGRAMS / "names.py"]


class Limited(Cause):
    """The switch leaves the cgroup."""

    controller = None
    eases_itself = False

    def limit(self, folder):
        """Sets the limit. May return a context manager."""
        raise NotImplementedError

    @contextlib.contextmanager
    def prepared(self, folder):
        with (cgroup(self.controller, f"shop-{folder.name}") as self.cgroup,
              self.limit(folder) or contextlib.nullcontext()):
            yield

    @contextlib.contextmanager
    def surroundings(self, eased):
        yield [] if eased else self.cgroup.prefix


class Quota(Limited):
    controller = "cpu"

    def limit(self, folder):
        self.cgroup.limit_cpu(20, period_us=50000)


class QuotaBesideWork(Quota):
    @contextlib.contextmanager
    def surroundings(self, eased):
        with contextlib.ExitStack() as stack:
            for _ in range(CPUS):
                stack.enter_context(running("chrt", "--idle", 0, "yes", stdout=subprocess.DEVNULL))
            yield stack.enter_context(super().surroundings(eased))


class Pinned(Cause):
    eases_itself = False

    @contextlib.contextmanager
    def surroundings(self, eased):
        yield [] if eased else ["taskset", "-c", str(max(os.sched_getaffinity(0)))]


class IoLimit(Limited):
    controller = "io"

    @contextlib.contextmanager
    def limit(self, folder):
        with loop_device(folder) as self.argument:
            self.cgroup.limit_reads(self.argument, 200)
            yield


class MemoryLimit(Limited):
    controller = "memory"

    def limit(self, folder):
        self.argument = folder / "data"
        with open(self.argument, "wb") as data:
            data.write(os.urandom(32 << 20))
            os.fsync(data.fileno())
        self.cgroup.limit_memory("12M")


CASES = [
    Cause("nagle", "tcp.delayed_ack", ["TCP_NODELAY", "server"], "a reply in two writes"),
    Cause("lossy", "tcp.retransmit", ["lost", "server"], "one request in 32 is lost"),
    Cause("backlog", "tcp.accept_queue", ["listen"], "bursts of 16 meet a queue of 4", seconds=3),
    Cause("small-window", "tcp.window", ["SO_RCVBUF"], "a receive buffer of 4 KiB", seconds=2),
    SlowNames("resolver", "net.name_lookup", ["resolve_backend"], "20 ms for each job"),
    Cause("fdtable", "kernel.grace_period", ["open_descriptors", "descriptor"],
          "a shared table of descriptors grows"),
    Cause("watcher", "kernel.grace_period", ["watch_briefly", "inotify"],
          "each job closes an inotify instance"),
    Cause("big-fork", "process.fork", ["launch_job", "posix_spawn"], "a process of 512 MiB forks"),
    Cause("faults", "memory.fault", ["fill_buffer"], "each job touches fresh memory"),
    OnFile("inode", "lock.kernel", ["write_part", "file"], "two threads write to one file"),
    Unmeasured("mmap-lock", "lock.kernel", ["protect_arena", "mprotect"], "two threads protect"),
    Quota("quota-waking", "cgroup.cpu", ["shop-", "0.2"], "two threads are throttled as they wake",
          program="ping-pong"),
    QuotaBesideWork("quota-filled", "cgroup.cpu", ["shop-", "0.2"], "other work fills the CPUs",
                    program="spinner"),
    Pinned("pinned", "cpu.affinity", ["taskset"], "eight tasks share one CPU",
           program="core-bound"),
    IoLimit("io-limit", "cgroup.io", ["shop-", "200"], "200 reads a second", program="lookups"),
    MemoryLimit("memory-limit", "memory.reclaim", ["shop-", "12"], "a mapped file does not fit",
                program="mapped"),
]
