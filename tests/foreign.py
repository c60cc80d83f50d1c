"""Traces of other tools, for the tests."""
import json
import re
import subprocess

import pytest

from product import FIXTURES, ROOT, whywait

SHARED = ROOT.parent / "shared/traces"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="other people's traces are not here")


def shared_traces(pattern=""):
    """Each file with its row in the README: its switches, and what it is."""
    text = (SHARED / "README.md").read_text() if SHARED.exists() else ""
    return [pytest.param(SHARED / name, switches, words, id=name) for name, switches, words
            in re.findall(r"^\| (\S+\.\w+) \| (\d+|-) \| (.*?) \|", text, re.M) if pattern in name]


def output_of(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, check=True,
                          **options).stdout


def saved(folder, data, name="trace"):
    (folder / name).write_bytes(data)
    return folder / name


def unpacked(folder, name):
    return saved(folder, output_of("zstdcat", FIXTURES / f"foreign/{name}.zst"), name)


def dumped(path):
    return [json.loads(line)
            for line in whywait("dump", path, "--format", "json").stdout.splitlines()]


def perf_report(path, *options):
    return output_of("perf", "report", "--force", "--stdio", "-i", path,
                     *options).decode().partition("(Tip")[0]


def shape_of(report):
    """What must be the same in every form of one run."""
    return (report.verdict, report.top, report.recording["events"]["switch"],
            pytest.approx(report.first["limits"][0]["share"], abs=0.01))
