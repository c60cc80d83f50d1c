"""Hangs, and programs that only look so. To save time, one recording has them all."""
import contextlib
import platform
import shutil
import socket
import struct
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hung import HANGS
from product import Report, whywait
from recorder import STRETCH

TOOLS = {"c": "gcc", "go": "go", "java": "javac", "python": "/usr/bin/python3"}
# The lab has the rest, which need no other fact from the recorder.
CHOSEN = [hang for hang in HANGS if hang.name not in (
    "c-robust", "c-twice", "c-leaked", "c-full-socket", "python-pool", "go-idle", "java-locks",
    "java-pool", "java-classes", "c-crowd")]


def lists_sockets():
    """A guest's kernel may lack the modules. It then answers with a negative number."""
    sock_diag, by_family, dump = 4, 20, 0x301
    with contextlib.suppress(OSError), \
            socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, sock_diag) as link:
        link.send(struct.pack("IHHIIBB54x", 72, by_family, dump, 0, 0, socket.AF_INET,
                              socket.IPPROTO_TCP))
        return struct.unpack_from("i", link.recv(4096), 16) == (0,)
    return False


def obstacle_to(hang):
    if not shutil.which(TOOLS[hang.language]):
        return f"{TOOLS[hang.language]} is not installed"
    if hang.language in ("go", "java") and platform.machine() != "x86_64":
        return "this runtime is read only on x86-64"
    if hang.case in ("unread", "unanswered") and not lists_sockets():
        return "the kernel cannot list its sockets"
    return None


def times_run(pid):
    return {path: path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/schedstat")}


def await_rest(pids):
    """Until they have started up: together they use, or wait for, hardly any CPU."""
    def busy_ns():
        return sum(int(word) for pid in pids for text in times_run(pid).values()
                   for word in text.split()[:2])

    for _ in range(100 * int(STRETCH)):
        with contextlib.suppress(OSError):
            before = busy_ns()
            time.sleep(0.2)
            if busy_ns() - before < 20e6:
                return


def record_together(hangs, data, before=()):
    with contextlib.ExitStack() as running:
        pids = {hang: running.enter_context(hang.running(data.parent)).pid for hang in hangs}
        await_rest(pids.values())
        whywait("record", "-o", data, "-p", ",".join(map(str, pids.values())), "-d", 2 * STRETCH)
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(pids, pool.map(
            lambda pid: Report(data, "-p", pid, with_text=False, before=before), pids.values())))


@pytest.fixture(scope="module")
def reports():
    hangs = [hang for hang in CHOSEN if not obstacle_to(hang)]
    # The recorder's CPU time for seeking holders would not last for all of them under emulation.
    batches = [hangs] if STRETCH == 1 else [[hang] for hang in hangs]
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        return {hang: report for batch in batches
                for hang, report in record_together(batch, Path(folder, batch[0].name)).items()}


@pytest.mark.parametrize("hang", CHOSEN, ids=lambda hang: hang.name)
def test_the_report_tells(hang, reports):
    if hang not in reports:
        pytest.skip(obstacle_to(hang))
    report = reports[hang]
    if hang.case == "unread" and STRETCH > 1 and hang.words not in report.first["summary"]:
        # An emulated machine may have CPU time for only one list of sockets. An age takes two.
        hang = hang._replace(words="not taking requests")
    assert hang.is_told_by(report), (report, [entry["text"] for entry in report.first["stuck"]])
    assert hang.case != "idle" or "Nothing is at work" in report.first["summary"], report


def test_without_the_c_librarys_debug_file(data):
    hangs = [hang for hang in HANGS if hang.name in ("c-timed", "c-robust", "c-refresh", "c-joins")]
    hide = ["unshare", "-m", "sh", "-c",
            'mount --mkdir -t tmpfs none /usr/lib/debug && exec "$@"', "-"]
    for hang, report in record_together(hangs, data, before=hide).items():
        assert hang.is_told_by(report), (hang.name, report)
