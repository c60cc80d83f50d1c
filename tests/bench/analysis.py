"""What a recording takes on disk, and what analysing it costs."""
import statistics
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bench.measure import interleave, ratio, size_of, spread, timed
from bench.recording import RECORDERS, ping_pong
from lab import servers
from lab.servers import output_of
from product import BIN, WHYWAIT, Report

MILLION = 10 ** 6


def against_perf(rounds):
    for name in "whywait", "perf":
        output_of(*RECORDERS[name], *ping_pong(MILLION))
    ours, theirs = size_of("whywait.data"), size_of("perf.data")
    yield ("Bytes on disk for a million round trips", f"{ours / 2 ** 20:.1f} MiB",
           f"perf.data: {theirs / 2 ** 20:.0f} MiB", f"1/{theirs / ours:.0f}")
    times = interleave({"ours": lambda: timed(WHYWAIT, "report")[0],
                        "theirs": lambda: timed("perf", "sched", "latency")[0]}, rounds)
    yield ("A full `report` of that", spread(times["ours"], "s"),
           f"`perf sched latency`: {spread(times['theirs'], 's')}",
           f"{ratio(times['theirs'], times['ours'])} times as fast")


def record_requests(name, count):
    """400 clients queue behind a KEYS three times a second. Returns the number of events."""
    client = servers.redis_client(Path.cwd())
    with servers.running([*client, "-r", -1, "-i", 0.3, "keys", "none:*"], "keys.log"):
        output_of(WHYWAIT, "record", "-o", name, "--", "redis-benchmark", *client[1:], "-q",
                  "-t", "get", "-c", 400, "-n", count)
    report = Report(Path(name), with_text=False)
    assert report.json["services"][0]["count"] >= count and report.json["services"][0]["slow"]
    return report.recording["events"]["total"]


@contextmanager
def redis_with_keys():
    with servers.redis(Path.cwd(), "--appendonly", "no", "--enable-debug-command", "local"):
        output_of(*servers.redis_client(Path.cwd()), "debug", "populate", MILLION // 2)
        yield


def requests(rounds):
    with redis_with_keys():
        events = {name: record_requests(name, count)
                  for name, count in (("few", MILLION // 5), ("many", MILLION))}
    times = interleave({name: partial(nanoseconds_an_event, name, count)
                        for name, count in events.items()}, rounds)
    yield ("Time an event, with a million requests", spread(times["many"], "ns", 0),
           f"200,000 requests: {spread(times['few'], 'ns', 0)}", ratio(times["many"], times["few"]))
    peak = timed(WHYWAIT, "report", "many")[1]
    yield ("The analyzer's peak memory then",
           f"{peak / 2 ** 20:.0f} MiB, {peak / events['many']:.1f} bytes an event", "", "")


def nanoseconds_an_event(folder, events):
    return 1e9 * timed(WHYWAIT, "report", folder)[0] / events


def generate(name, *shape):
    return int(output_of(BIN / "tests/generate", name, *shape))


def scale(rounds):
    shapes = {
        "base": ("convoy", 8, 8, 2 * MILLION),
        "ten times the events": ("convoy", 8, 8, 20 * MILLION),
        "a convoy of 2,000 threads": ("convoy", 2000, 8, 2 * MILLION),
        "100,000 short-lived threads": ("churn", 100000, 8, 2 * MILLION),
        "256 CPUs": ("convoy", 8, 256, 2 * MILLION),
    }
    times = interleave({name: partial(nanoseconds_an_event, name, generate(name, *shape))
                        for name, shape in shapes.items()}, rounds)
    for name in list(shapes)[1:]:
        yield (f"Time an event, with {name}", spread(times[name], "ns", 0),
               f"2 million events, 8 threads, 8 CPUs: {spread(times['base'], 'ns', 0)}",
               ratio(times[name], times["base"]))
    events = generate("long", "convoy", 8, 8, 100 * MILLION)
    peak = timed(WHYWAIT, "report", "long")[1]
    yield ("The analyzer's peak memory at 100 million events",
           f"{peak / 2 ** 20:.0f} MiB, {peak / events:.1f} bytes an event",
           "", "")


def hosts(rounds):
    """Each request passes through all hosts, which have a million events each."""
    events = {count: generate(f"hosts{count}", "hosts", count, 8, MILLION) for count in (10, 100)}
    runs = interleave({count: partial(timed, WHYWAIT, "report", f"hosts{count}")
                       for count in events}, rounds)
    times = {count: [1e9 * seconds / events[count] for seconds, _ in runs[count]] for count in runs}
    sizes = {count: [peak / events[count] for _, peak in runs[count]] for count in runs}
    yield ("Time an event, with 100 hosts of a million events", spread(times[100], "ns", 0),
           f"10 hosts: {spread(times[10], 'ns', 0)}", ratio(times[100], times[10]))
    peaks = {count: f"{size * events[count] / 2 ** 20:.0f} MiB, {size:.1f} bytes an event"
             for count in runs for size in [statistics.median(sizes[count])]}
    yield ("The analyzer's peak memory then", peaks[100], f"10 hosts: {peaks[10]}",
           ratio(sizes[100], sizes[10]))
