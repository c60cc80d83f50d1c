"""What a release read in its frozen fixtures. To write that down for a new folder of them:

    WHYWAIT_BIN=RELEASED_BUILD python3 tests/released.py fixtures/vN
"""
import hashlib
import json
import re
import sys
from collections import Counter
from pathlib import Path

from product import whywait


def inputs_in(folder):
    return sorted(path for path in folder.iterdir() if path.is_dir() or path.suffix == ".zst")


def json_of(*arguments):
    return json.loads(whywait(*arguments, "--format", "json").stdout)


def events_of(path):
    return list(map(json.loads, whywait("dump", path, "--format", "json").stdout.splitlines()))


def own_stacks(report):
    """Those of 'relay', which begins at 'start'. Other binaries differ from machine to machine."""
    return sorted({f"{site['call']}: {' '.join(site['stack'][-3:])}"
                   for edge in report["edges"] for site in edge["sites"]
                   if site["stack"] and re.fullmatch(r"start|function-\d+", site["stack"][-1])})


def contents_of(path):
    """What is in the file, as opposed to what is concluded from it."""
    report, events = json_of("report", path), events_of(path)
    recording = report["recording"]
    moments = sorted(f"{event['time_s']:.9f} {event['cpu']} {event['tid']} {event['event']}"
                     for event in events)
    return {
        "recording": {key: recording[key] for key in ("duration_s", "observed_s", "cpus", "kernel",
                                                      "complete")},
        "totals": {key: recording["events"][key] for key in ("total", "switch", "lost",
                                                             "lost_by_cpu")},
        "events": dict(sorted(Counter(event["event"] for event in events).items())),
        "moments_sha256": hashlib.sha256("\n".join(moments).encode()).hexdigest(),
        "progress": {point["name"]: point["count"] for point in report["progress"]},
        "threads": len(report["threads"]),
        "devices": {vertex["name"]: [vertex["operations"], vertex["bytes"]]
                    for vertex in report["vertices"] if vertex.get("operations")},
        "stacks": own_stacks(report),
    }


def members_of(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from members_of(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from members_of(inner, path + "[]")


def all_members(folder):
    """Each as a path, such as report.findings[].verdict."""
    outputs = [("diff", json_of("diff", folder / "marks", folder / "marks")),
               ("diff", json_of("diff", folder / "stacks", folder / "plain"))]
    for path in inputs_in(folder):
        outputs += [("report", json_of("report", path)), ("latency", json_of("latency", path)),
                    ("dump", events_of(path))]
    return {member for command, output in outputs for member in members_of(output, command)}


if __name__ == "__main__":
    frozen = Path(sys.argv[1])
    contents = {path.name: contents_of(path) for path in inputs_in(frozen)}
    (frozen / "contents.json").write_text(json.dumps(contents, indent=1) + "\n")
    (frozen / "members.txt").write_text("\n".join(sorted(all_members(frozen))) + "\n")
