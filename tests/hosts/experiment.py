"""Runs a case. Its folder gets what 'record --hosts' writes, and truth.json."""
import contextlib
import json
import shutil
import time

from hosts.guest import COMMAND_S

TRUTH = "truth.json"
WARM_UP_S = 2
FOR_EVER_S = 3600
MOST_DRIFT = 0.01


@contextlib.contextmanager
def running(case, rig, eased):
    rig.shape(case.netem(eased))
    try:
        with case.servers(rig, eased) as pids:
            yield pids
    finally:
        for guest in rig.guests:
            guest.limit_disk()


def trial(case, rig, eased):
    with running(case, rig, eased):
        guest, command = case.load(rig, case.trial_s)
        return case.figures(guest.run(*command))


def measure(case, rig, pairs):
    """Plain and eased runs take turns, so that a drift in the machine's speed touches both."""
    results = {"plain": [], "eased": []}
    for _ in range(pairs):
        for side, found in results.items():
            found.append(trial(case, rig, side == "eased"))
    return results


@contextlib.contextmanager
def loaded(case, rig):
    """Yields the pids of each host, once the connections are some seconds old."""
    guest, command = case.load(rig, FOR_EVER_S)
    with running(case, rig, False) as pids, guest.started(*command) as load:
        time.sleep(WARM_UP_S)
        # A host with no server is recorded for the sake of its load.
        yield [own or [load.remote_pid] for own in pids]
        if load.poll() is not None:
            raise RuntimeError(f"the load ended early: {load.stdout.read()}")


def record(case, rig, output, seconds):
    with loaded(case, rig) as pids, rig.recorder(case.hosts, pids, output, seconds) as recorder:
        said = recorder.communicate(timeout=COMMAND_S)[1]
    if recorder.returncode:
        raise RuntimeError(f"whywait record failed:\n{said}")


def prepare(case, rig):
    for guest, hostname in zip(rig.guests, case.hostnames or case.hosts):
        guest.run("hostname", hostname)
    rig.translate(case.translated)


def read_clocks(case, rig):
    return {host: guest.read_clock() for host, guest in zip(case.hosts, rig.guests)}


def require_true_clocks(before, after):
    """A guest that boots on a busy machine may misjudge its clock's speed, even tenfold."""
    for host, last in after.items():
        first = before[host]
        speed = (last["own_s"] - first["own_s"]) / (last["true_s"] - first["true_s"])
        if abs(speed - 1) > MOST_DRIFT:
            raise RuntimeError(f"the clock of {host} runs at {speed:.2f} times the true speed; "
                               "run this again on a quiet machine")


def perform(case, rig, kept, pairs, seconds=None):
    """With no pairs, the measurements that were kept before stay."""
    measured = read_truth(kept)["measured"] if (kept / TRUTH).exists() else None
    prepare(case, rig)
    fresh = rig.folder / case.name
    with case.installed(rig):
        if pairs:
            measured = measure(case, rig, pairs)
        clocks = [read_clocks(case, rig)]
        record(case, rig, fresh, seconds or case.recording_s)
        clocks.append(read_clocks(case, rig))
    require_true_clocks(*clocks)
    truth = case.truth._asdict() | {
        "measured": measured, "clocks": clocks, "nat": bool(case.translated),
        "netem": {"plain": case.netem(False), "eased": case.netem(True)}}
    (fresh / TRUTH).write_text(json.dumps(truth, indent=1) + "\n")
    shutil.rmtree(kept, ignore_errors=True)
    kept.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(fresh, kept)


def read_truth(kept):
    return json.loads((kept / TRUTH).read_text())
