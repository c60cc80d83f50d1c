"""What recording costs."""
import contextlib
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path

from bench.measure import interleave, ratio_interval, spread
from lab import servers
from lab.real_servers import number_in
from lab.servers import output_of
from product import WHYWAIT
from recorder import recorder, running

RECORDERS = {
    "plain": [],
    "whywait": [WHYWAIT, "record", "--backend=bpf", "--"],
    "tracefs": [WHYWAIT, "record", "--backend=tracefs", "--"],
    "no stacks": [WHYWAIT, "record", "--backend=bpf", "--no-stacks", "--"],
    "perf": ["perf", "sched", "record", "-o", "perf.data", "--"],
}


def ping_pong(trips, cpu=0):
    return ["taskset", "-c", cpu, "perf", "bench", "sched", "pipe", "-T", "-l", trips]


def clear_away():
    """One contender's files must not be written back during the next one's turn."""
    shutil.rmtree("whywait.data", ignore_errors=True)
    Path("perf.data").unlink(missing_ok=True)
    os.sync()


def figure_under(name, command, pattern):
    clear_away()
    with contextlib.ExitStack() as stack:
        if name == "offcputime":
            stack.enter_context(
                servers.running(["/usr/sbin/offcputime"], os.devnull, signal.SIGKILL))
            time.sleep(1)
        return number_in(output_of(*RECORDERS.get(name, []), *command), pattern)


def pipe(rounds):
    found = interleave({name: partial(figure_under, name, ping_pong(40000), r"([\d.]+) usecs/op")
                        for name in [*RECORDERS, "offcputime"]}, 6 * rounds)
    plain = statistics.median(found["plain"])
    added = {name: [value - base for value, base in zip(values, found["plain"])]
             for name, values in found.items()}
    for ours, theirs, words in (
            ("whywait", "perf", f"Time added to a round trip of {plain:.2f} us"),
            ("no stacks", "perf", "The same, with `--no-stacks`"),
            ("tracefs", "perf", "The same, with `--backend tracefs`"),
            ("whywait", "offcputime", "The same, by default")):
        peer = "`perf sched record`" if theirs == "perf" else f"`{theirs}`"
        yield (words, spread(added[ours], "us"), f"{peer}: {spread(added[theirs], 'us')}",
               ratio_interval(added[ours], added[theirs]))


def own_mebibytes(process):
    """Its peak, less the buffers that it shares with the kernel."""
    peak = number_in(Path(f"/proc/{process.pid}/status").read_text(), r"VmHWM:\s*(\d+)")
    shared = re.findall(r"(?:\[perf_event\]|bpf-map)\n(?:.*\n)*?Rss:\s*(\d+)",
                        Path(f"/proc/{process.pid}/smaps").read_text())
    return (peak - sum(map(int, shared))) / 1024


def own_stack_share(report):
    """Of the waiting in scope that ended within the recording. Idle threads are all polled."""
    in_scope = {thread["vertex"] for thread in report["threads"] if thread["in_scope"]}
    unknown = {vertex["id"] for vertex in report["vertices"] if vertex["kind"] == "unknown"}
    edges = [edge for edge in report["edges"]
             if edge["from"] in in_scope and edge["to"] not in unknown]
    return (sum(site["sampled"] * site["wait_s"] for edge in edges for site in edge["sites"])
            / sum(edge["wait_s"] for edge in edges))


def flood(_rounds):
    with contextlib.ExitStack() as stack:
        for cpu in os.sched_getaffinity(0):
            stack.enter_context(running(*ping_pong(10 ** 9, cpu), stdout=subprocess.DEVNULL))
        with recorder() as recording:
            time.sleep(3)
            early = own_mebibytes(recording.process)
            time.sleep(27)
            late = own_mebibytes(recording.process)
            recording.finish()
    events, lost = re.search(r"([\d,]+) events, ([\d,]+) lost", recording.said).groups()
    yield "Events lost in 30 s, every core switching flat out", f"{lost} of {events}", "", ""
    yield "The recorder's own memory after those 30 s", f"{late:.1f} MiB", \
        f"after 3 s: {early:.1f} MiB", f"{late / early:.2f}"
    report = json.loads(output_of(WHYWAIT, "report", "--format", "json"))
    flooders = json.loads(output_of(WHYWAIT, "report", "--format=json", "--comm=sched-pipe"))
    yield "Waiting time with its own stack then", f"{own_stack_share(flooders):.1%}", "", ""
    own = {vertex["id"] for vertex in report["vertices"] if vertex["name"].startswith("whywait")}
    cited = [vertex for finding in report["findings"] for vertex in
             finding["knot"] + [limit[end] for limit in finding["limits"]
                                for end in ("vertex", "on")]]
    busy = sum(thread["running_s"] for thread in report["threads"] if thread["vertex"] in own)
    yield "The recorder's own CPU time then", f"{busy / 30:.1%} of a core", "", ""
    yield "Its mentions in the findings", str(sum(vertex in own for vertex in cited)), "", ""
