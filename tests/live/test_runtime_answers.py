"""The first screen names the user's own function, in a stock server of each language."""
import os
import signal
import time

import pytest

from forge_packed import all_bytes_of
from market import PROGRAM_OF, busy_market
from product import Report, whywait
from recorder import STRETCH, recorder
from runtimes import installed, stacks_in

PROBLEMS = [("go", "lock-call", "queryWarehouse"), ("java", "lock-call", "queryWarehouse"),
            ("python", "loop", "fetch_rates"), ("node", "lock-compute", "scoreProducts")]
REFUSED = () if os.uname().machine == "x86_64" else ("go", "java", "node")


def market(language, mode, folder):
    return busy_market(language, installed(PROGRAM_OF[language])["system"], folder, mode)


@pytest.mark.parametrize("language, mode, function", PROBLEMS)
def test_the_function_is_named_and_a_scrub_removes_it(here, data, language, mode, function):
    with market(language, mode, here) as pid:
        whywait("record", "-p", pid, "-d", 1.5 * STRETCH)
    report = Report(data)
    # The backend is in Node.js, and may be refused too.
    unread = [warning["message"] for warning in report.json["warnings"]
              if warning["code"] in ("unknown_runtime", "unread_runtime")]
    is_refused = any(f"pid {pid} " in message for message in unread)
    assert is_refused == (language in REFUSED) and (REFUSED or not unread), report
    if is_refused:
        entries = stacks_in(data, pid)
        assert entries
        assert not any(frame["language"] for entry in entries for frame in entry["frames"])
        return
    assert function in "\n".join(report.text.splitlines()[:24]), report
    whywait("convert", data, "--scrub", "-o", "shared")
    assert function.encode() in all_bytes_of(data)
    left = all_bytes_of(here / "shared")
    assert function.encode() not in left and b"arket" not in left
    assert any(frame["language"] and frame["own"] for entry in stacks_in(here / "shared", pid)
               for frame in entry["frames"])


def test_no_runtimes_leaves_the_memory_unread(here, data):
    with market("python", "loop", here) as pid:
        whywait("record", "--no-runtimes", "-p", pid, "-d", 0.5 * STRETCH)
    entries = stacks_in(data, pid)
    assert entries and not any(frame["language"] for entry in entries for frame in entry["frames"])


def test_a_saved_ring_has_the_names(here):
    with market("python", "loop", here) as pid, recorder("--ring", "16M", "-p", pid) as started:
        time.sleep(1.5 * STRETCH)
        started.send(signal.SIGUSR1, "whywait: saved")
        started.finish()
    [saved] = here.glob("whywait.data*")
    assert "fetch_rates" in Report(saved).text
