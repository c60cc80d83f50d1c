"""Runs the installed programs, and reads their reports by name instead of by number."""
import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(os.environ.get("WHYWAIT_BIN", ROOT / "build/release"))
FIXTURES = Path(os.environ.get("WHYWAIT_FIXTURES", ROOT / "fixtures"))
WHYWAIT = BIN / "whywait"
WORKLOAD = BIN / "workload" if (BIN / "workload").exists() else BIN / "tests/workload"
STATES = ("running_s", "runnable_s", "blocked_s", "unknown_s")
# Distributions set this to a public server, which no test may ask.
os.environ.pop("DEBUGINFOD_URLS", None)


def whywait(*arguments, status=0, before=(), **options):
    """Returns the finished process; status=None accepts any exit status."""
    done = subprocess.run([*before, WHYWAIT, *map(str, arguments)], capture_output=True,
                          timeout=120, encoding="utf-8", errors="surrogateescape", **options)
    assert status is None or done.returncode == status, done.stderr
    return done


class Report:
    def __init__(self, source, *options, with_text=True, before=()):
        """source is a path, or trace text. The text report costs a second analysis."""
        text = None if isinstance(source, Path) else str(source)
        arguments = ("report", source if text is None else "-", *options)
        self.json = json.loads(
            whywait(*arguments, "--format", "json", input=text, before=before).stdout)
        self.text = whywait(*arguments, input=text, before=before).stdout if with_text else None
        self.vertices = {vertex["id"]: vertex for vertex in self.json["vertices"]}
        self.recording = self.json["recording"]
        self.findings = self.json["findings"]
        self.first = self.findings[0]
        self.verdict = self.first["verdict"]
        self.warnings = [warning["code"] for warning in self.json["warnings"]]
        for thread in self.json["threads"]:
            life = thread["to_s"] - thread["from_s"]
            assert abs(sum(thread[state] for state in STATES) - life) < 1e-8, thread

    def __repr__(self):
        return "\n" + (self.text or self.first["summary"])

    def name(self, vertex):
        return vertex and self.vertices[vertex]["name"]

    def vertex(self, name):
        [vertex] = [vertex for vertex in self.vertices.values() if vertex["name"] == name]
        return vertex

    def threads(self, name):
        return [thread for thread in self.json["threads"] if thread["name"] == name]

    def thread(self, name):
        """On a live machine, someone else's thread may have the same name."""
        found = self.threads(name)
        [thread] = [thread for thread in found if thread["in_scope"]] or found
        return thread

    def ends(self, edge):
        return self.name(edge["from"]), self.name(edge["to"])

    @property
    def edges(self):
        return {self.ends(edge): edge for edge in self.json["edges"]}

    def wakers(self, name):
        """What ended this group's waits, leaving out those still open at the end."""
        return {to for source, to in self.edges if source == name and to != "unknown"}

    @property
    def knot(self):
        return {self.name(vertex) for vertex in self.first["knot"]}

    def item(self, limit):
        return self.name(limit["vertex"]), limit["resource"], self.name(limit["on"])

    @property
    def top(self):
        return self.item(self.first["limits"][0])

    def share(self, *item):
        return sum(limit["share"] for limit in self.first["limits"] if self.item(limit) == item)

    @property
    def in_scope(self):
        return {thread["name"] for thread in self.json["threads"] if thread["in_scope"]}
