"""The formats for other viewers, each read by something that is not ours."""
import collections
import gzip
import itertools
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from forge import Forgery
from forge_foreign import handovers
from product import FIXTURES, Report, whywait
from story import HOSTILE_NAMES, pipeline

LOOP = FIXTURES / "lab/event-loop"


def folded(*arguments, **options):
    lines = whywait("report", *arguments, "--format", "folded", **options).stdout.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}


def pprof(path, *options):
    if not shutil.which("go"):
        pytest.skip("needs go tool pprof")
    done = subprocess.run(["go", "tool", "pprof", *options, path], capture_output=True, text=True,
                          check=True, env={**os.environ, "HOME": str(path.parent)})
    return done.stdout


def decode(data):
    """protoc's reading without a schema, so that the published field numbers are what counts."""
    stack = [collections.defaultdict(list)]
    for line in subprocess.check_output(["protoc", "--decode_raw"], input=data).decode() \
            .splitlines():
        number, _, value = line.strip().partition(" ")
        if value == "{":
            stack.append(collections.defaultdict(list))
            stack[-2][int(number)].append(stack[-1])
        elif number == "}":
            stack.pop()
        else:
            stack[-1][int(number[:-1])].append(value[1:-1] if value[0] == '"' else int(value, 0))
    return stack[0]


class Perfetto:
    """Slices by the name of their track, and arrows as pairs of track and time."""

    def __init__(self, path):
        self.names, self.tracks, self.starts, self.arrows = {}, {}, {}, []
        self.slices, self.latest = collections.defaultdict(list), {}
        self.details, self.stacks = {}, collections.defaultdict(set)
        for packet in decode(path.read_bytes())[1]:
            assert packet[10] == [1]
            for track in packet[60]:
                self.tracks[track[1][0]] = (track[2] or (track[4] and track[4][0][5]) or [None])[0]
            for data in packet[12]:
                self.names.update({entry[1][0]: entry[2][0] for entry in data[2]})
                self.details.update({entry[1][0]: entry[2][0] for entry in data[29]})
            for event in packet[11]:
                assert packet[8][0] >= self.latest.get(event[11][0], 0) or event[9] == [3]
                if event[9] != [3]:
                    self.latest[event[11][0]] = packet[8][0]
                self.add(event, self.tracks[event[11][0]], packet[8][0])

    def add(self, event, track, ns):
        slices = self.slices[track]
        if event[9] == [1]:
            slices.append([self.names[event[10][0]], ns])
        elif event[9] == [2]:
            slices[-1].append(ns)
        self.stacks[track].update(self.details[detail[17][0]] for detail in event[4])
        self.starts.update({arrow: (track, ns) for arrow in event[47]})
        self.arrows += [(self.starts.pop(arrow), (track, ns)) for arrow in event[48]]

    def totals(self, track):
        sums = collections.Counter()
        for name, start, end in self.slices[track]:
            sums[name] += (end - start) / 1e6
        return sums


def test_svg_is_the_graph(tmp_path):
    whywait("report", FIXTURES / "paper", "-o", tmp_path / "graph.svg")
    words = set(ElementTree.parse(tmp_path / "graph.svg").getroot().itertext())
    assert {"B", "nvme1n1"} <= words
    said = whywait("report", FIXTURES / "paper", "--format", "svg", status=1,
                   env={**os.environ, "PATH": "/nowhere"})
    assert "graphviz" in said.stderr and not said.stdout


def test_folded_stacks_of_the_path_and_of_all_waits():
    assert folded("-", input=str(pipeline())) == {"slow;[on the CPU]": 200000}
    assert folded("-", "--profile", "waits", input=str(pipeline())) == \
        {"fast;[waiting for slow]": 160000}


def test_the_paths_stacks_add_up_to_the_reports_shares():
    stacks, report = folded(LOOP), Report(LOOP)
    limit = report.first["limits"][0]
    asleep = {stack: time for stack, time in stacks.items() if stack.endswith("on a timer]")}
    assert sum(asleep.values()) / sum(stacks.values()) == pytest.approx(limit["share"], abs=0.01)
    assert f";{limit['stack'][0]}_[k];" in max(asleep, key=asleep.get)


def test_folded_stacks_that_share_frames_stand_together():
    stacks = list(folded(FIXTURES / "hosts/tail"))
    groups = [group for group, _ in itertools.groupby(stack.split(";")[0] for stack in stacks)]
    assert len(stacks) > len(groups) == len(set(groups)) > 2


def flame_graph(*arguments, **options):
    """The microseconds of each name in flamegraph.pl's picture."""
    program = shutil.which("flamegraph.pl") or \
        shutil.which("flamegraph.pl", path="/usr/share/perl5/Devel/NYTProf")
    if not program:
        pytest.skip("needs flamegraph.pl, which Debian has in libdevel-nytprof-perl")
    stacks = whywait("report", *arguments, "--format", "folded", **options).stdout
    done = subprocess.run([program, "--countname", "us"], input=stacks, capture_output=True,
                          text=True, check=True)
    assert not done.stderr
    widths = collections.Counter()
    for title in ElementTree.fromstring(done.stdout).iterfind(".//{*}title"):
        name, time = re.fullmatch(r"(.*) \(([\d,]+) us, [\d.]+%\)", title.text).groups()
        widths[name] += int(time.replace(",", ""))
    return widths


def test_a_flame_graph_is_as_wide_as_the_report_says():
    widths, report = flame_graph(FIXTURES / "hosts/tail"), Report(FIXTURES / "hosts/tail")
    assert widths["find_row"] / widths["all"] == \
        pytest.approx(report.first["limits"][0]["share"], abs=0.02)
    assert widths["db:db-*"] > widths["db:checkpointer"] > widths["web:web-*"] > 0


@pytest.mark.parametrize("name, shown", [("a;b", r"a\x3bb"), ("worker 12", "worker 12"),
                                         ("\x1b&\udcff", r"\x1b&\xff")])
def test_a_name_is_one_frame_of_a_flame_graph(name, shown):
    assert flame_graph("-", input=str(pipeline(slow=name))) == \
        {"all": 200000, shown: 200000, "[on the CPU]": 200000}


def test_pprof_has_both_profiles(tmp_path):
    path = tmp_path / "profile.pb.gz"
    whywait("report", "-", "-o", path, input=str(pipeline()))
    assert re.search(r"200ms +100% +slow\n", pprof(path, "-top"))
    assert re.search(r"160ms +100% +fast\n", pprof(path, "-top", "-sample_index=waits"))
    whywait("report", LOOP, "-o", path, "--profile", "waits")
    listing = pprof(path, "-top", "-nodefraction=0")
    assert "Type: waits" in listing and Report(LOOP).first["limits"][0]["stack"][0] in listing


def test_perfetto_has_states_arrows_and_the_path(tmp_path):
    whywait("report", "-", "-o", tmp_path / "t.pftrace", input=str(pipeline().end(205)))
    trace = Perfetto(tmp_path / "t.pftrace")
    assert trace.totals("fast") == {"running": 45, "waiting for slow": 160}
    assert trace.totals("Critical path")["slow on the CPU"] >= 200
    assert trace.arrows == [(("slow", ms * 10 ** 6), ("fast", ms * 10 ** 6))
                            for ms in range(10, 201, 10)]


@pytest.mark.parametrize("name", ["paper", "slow-disk", "lab/phases", "lab/core-bound"])
def test_perfettos_slices_never_overlap(name, tmp_path):
    whywait("report", FIXTURES / name, "-o", tmp_path / "t.perfetto")
    trace = Perfetto(tmp_path / "t.perfetto")
    assert trace.slices["Critical path"] and trace.arrows and not trace.starts


def test_perfetto_has_every_finding_on_the_reports_clock(tmp_path):
    whywait("report", FIXTURES / "lab/deadlock", "-o", tmp_path / "t.pftrace")
    slices = Perfetto(tmp_path / "t.pftrace").slices
    (stopped, since_ns, _), (limited, _, _) = slices["Findings"]
    assert stopped.startswith("1. debit and credit stopped") and limited.startswith("2. The limit")
    assert f"from {since_ns / 1e9:.2f} s to the end" in stopped
    assert slices["Analysed"][0][1] == 0


def test_perfetto_keeps_threads_of_one_id_apart(tmp_path):
    whywait("report", FIXTURES / "hosts/slow-link", "-o", tmp_path / "t.pftrace")
    tracks = Perfetto(tmp_path / "t.pftrace").slices.keys()
    assert tracks >= {"web-1", "db-1 (tid 244)"} or tracks >= {"db-1", "web-1 (tid 244)"}


def test_perfetto_has_the_stacks_of_waits(tmp_path):
    whywait("report", FIXTURES / "hosts/tail", "-o", tmp_path / "t.pftrace")
    stacks = Perfetto(tmp_path / "t.pftrace").stacks["checkpointer"]
    assert any(stack.startswith("clock_nanosleep < nanosleep < write_checkpoint < ")
               for stack in stacks)


@pytest.mark.parametrize("name", HOSTILE_NAMES)
def test_names_stay_text(name, tmp_path):
    story, shown = str(pipeline(slow=name)), HOSTILE_NAMES[name]
    assert list(folded("-", input=story)) == [shown.replace(";", "\\x3b") + ";[on the CPU]"]
    svg = whywait("report", "-", "--format", "svg", input=story).stdout
    assert shown in list(ElementTree.fromstring(svg).itertext())
    for file, unpack in ("p.pprof", gzip.decompress), ("t.pftrace", bytes):
        whywait("report", "-", "-o", tmp_path / file, input=story)
        assert shown.encode() in unpack((tmp_path / file).read_bytes())


@pytest.mark.parametrize("character, shown", [
    ("\ufffe", r"\xef\xbf\xbe"), ("\uffff", r"\xef\xbf\xbf"), ("\ufdd0", r"\xef\xb7\x90"),
    ("\U0010ffff", r"\xf4\x8f\xbf\xbf"), ("\udced\udca0\udc80", r"\xed\xa0\x80"),
    ("\x01", r"\x01"), ("\U0001f600", "\U0001f600")])
def test_no_character_breaks_a_picture(character, shown, tmp_path):
    story = str(pipeline(slow=f"a{character}b"))
    svg = whywait("report", "-", "--format", "svg", input=story).stdout
    assert f"a{shown}b" in list(ElementTree.fromstring(svg).itertext())
    for file in "p.png", "p.pdf", "p.html":
        assert not whywait("report", "-", "-o", tmp_path / file, input=story).stderr
    assert not re.search("[\ufffe\uffff]", (tmp_path / "p.html").read_text())


@pytest.mark.parametrize("name", "text json dot svg html folded pprof perfetto".split())
def test_every_format_tells_of_a_loss_and_the_buffer_size_to_use(name, tmp_path):
    forgery = handovers(Forgery())
    forgery.resume(0)
    forgery.switch(220, 0, 5, 1, 0, lost=7)
    whywait("report", forgery.save(tmp_path / "r", 230), "--format", name, "-o", tmp_path / "out")
    data = (tmp_path / "out").read_bytes()
    data = gzip.decompress(data) if name == "pprof" else data.replace(b"&#45;", b"-")
    assert b"events were lost" in data and b"--buffer-size" in data and b"16M" in data
