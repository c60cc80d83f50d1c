"""Cuts one host's link while 'whywait record --hosts' runs, and sees what is left."""
import re
import time

from hosts import experiment
from hosts.guest import COMMAND_S, await_true
from hosts.synthetic import ThreeTiers
from product import Report

NAME = "dropped-link"
CUT_AFTER_S = 4
# The console is the only way to hear from a guest that is cut off.
ENDED = "guest: no recorder is left"
WATCH = f"while pidof whywait-record >/dev/null; do sleep 2; done; echo {ENDED} >/dev/console"


def read_until(recorder, words):
    said = ""
    while words not in said:
        line = recorder.stderr.readline()
        if not line:
            raise RuntimeError(f"whywait record ended early:\n{said}")
        said += line


def has_ended(guest):
    try:
        await_true(lambda: ENDED in guest.said(), "the recorder to end", 90)
    except TimeoutError:
        return False
    return True


def record_and_cut(case, rig, output):
    """Returns the recorder's status and last words, and whether the last host's ended by itself."""
    cut_off = rig.guests[-1]
    with (experiment.loaded(case, rig) as pids,
          rig.recorder(case.hosts, pids, output, 3 * CUT_AFTER_S) as recorder):
        read_until(recorder, f"recording {len(case.hosts)} hosts")
        with cut_off.started("sh", "-c", WATCH):
            time.sleep(CUT_AFTER_S)
            with cut_off.unplugged():
                said = recorder.communicate(timeout=COMMAND_S)[1]
                return recorder.returncode, said, has_ended(cut_off)


def hosts_in(*inputs):
    return [host["name"] for host in Report(*inputs, with_text=False).json["hosts"]]


def check(rig):
    """Prints what holds, and returns whether all does."""
    case, output, fetched = ThreeTiers(), rig.folder / NAME, rig.folder / "fetched/db"
    experiment.prepare(case, rig)
    status, said, ended = record_and_cut(case, rig, output)
    print(f"\nWith a dropped link:\n{said}", flush=True)
    place = re.search(r"db: .*its data stays in (\S+) on that host", said)
    if place:
        rig.guests[-1].fetch(place[1], fetched)
    results = {
        "The exit status tells of the failure": status == 1,
        "The other hosts' data is kept, and joins": hosts_in(output) == ["web", "app"],
        "The recorder that was cut off ends by itself": ended,
        "The message says where its data lies": bool(place),
        "That data is complete": bool(place) and Report(fetched).recording["complete"],
        "It joins the others'": bool(place) and hosts_in(output, fetched) == list(case.hosts),
    }
    for claim, holds in results.items():
        print(f"{claim}: {'yes' if holds else 'NO'}")
    return all(results.values())
