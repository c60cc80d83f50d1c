"""whywait convert."""
import resource
import shutil
import struct
import subprocess

import pytest

from foreign import (dumped, needs_shared, output_of, perf_report, saved, shape_of, shared_traces,
                     unpacked)
from forge_foreign import PerfForgery
from product import BIN, FIXTURES, Report, whywait


def trips(source, folder):
    normal, proto, back = (folder / name for name in ("normal", "proto", "back"))
    whywait("convert", source, "--to", "perf", "-o", normal)
    whywait("convert", source, "--to", "proto", "-o", proto)
    whywait("convert", proto, "--to", "perf", "-o", back)
    assert dumped(normal) == dumped(back) == dumped(source)
    return normal, back


@pytest.mark.parametrize("name", ["pipeline.data", "mutex-piped.data"])
def test_perf_report_prints_the_same_after_each_trip(tmp_path, name):
    source = unpacked(tmp_path, name)
    normal, back = trips(source, tmp_path)
    options = "--sort", "comm,dso,sym"
    assert "%" in perf_report(source, *options)
    assert perf_report(normal, *options) == perf_report(back, *options) == \
        perf_report(source, *options)


@needs_shared
@pytest.mark.parametrize("path, switches, words", shared_traces(".data"))
def test_other_peoples_files_make_the_trips(tmp_path, path, switches, words):
    normal, back = trips(path, tmp_path)
    try:
        before = perf_report(path)
    except subprocess.CalledProcessError:
        before = None
    if before and "refuses" not in words:
        assert perf_report(normal) == perf_report(back) == before


def with_two_mappings(folder):
    forgery = PerfForgery()
    forgery.map(5, 0x7f1234567000, 0x1000, 0x200, b"/home/carol/used")
    forgery.map(5, 0x7f1234569000, 0x1000, 0, b"/home/carol/spare")
    forgery.tick(1, 5, [0x7f1234567010, 0x7ffc11223344], [(0x7f1234567020, 0x7f1234567030)])
    return saved(folder, forgery.as_file())


def test_a_mapping_that_no_sample_uses_is_dropped(tmp_path):
    whywait("convert", with_two_mappings(tmp_path), "-o", tmp_path / "out")
    data = (tmp_path / "out").read_bytes()
    assert b"used" in data and b"spare" not in data


def test_protoc_reads_the_protobuf_with_the_installed_schema(tmp_path):
    whywait("convert", with_two_mappings(tmp_path), "--to", "proto", "-o", tmp_path / "out")
    text = output_of("protoc", "--decode=whywait.PerfData", "-I", BIN.parent / "share/whywait",
                     "perf_data.proto", input=(tmp_path / "out").read_bytes()).decode()
    assert 'path: "/home/carol/used"' in text and f"callchain: {0x7f1234567010}" in text


@pytest.mark.parametrize("options, path", [([], "/scrubbed/object-1"),
                                           (["--keep-names"], "/home/carol/used")])
def test_scrubbing_moves_addresses_and_keeps_offsets(tmp_path, options, path):
    whywait("convert", with_two_mappings(tmp_path), "--scrub", *options, "-o", tmp_path / "out")
    [sample] = dumped(tmp_path / "out")
    assert (sample["object"], sample["offset"]) == (path, "0x210")
    assert sample["branches"][0]["from"]["offset"] == "0x220"
    data = (tmp_path / "out").read_bytes()
    assert struct.pack("<I", 0x7f123456) not in data and struct.pack("<I", 0x7ffc1122) not in data


def test_a_scrubbed_perf_data_has_the_same_findings_under_other_names(tmp_path):
    source = FIXTURES / "foreign/pipeline.data.zst"
    whywait("convert", source, "--scrub", "-o", tmp_path / "out")
    before, after = Report(source), Report(tmp_path / "out")
    assert figures_of(after) == figures_of(before)
    assert not [word for word in (b"compress\0", b"workload", b"housekeeper")
                if word in (tmp_path / "out").read_bytes()]


def figures_of(report):
    return [(finding["verdict"], finding["progress_per_s"], len(finding["knot"]),
             [[limit[key] for key in ("vertex", "resource", "on", "share", "gain", "call")]
              for limit in finding["limits"]]) for finding in report.findings]


@pytest.mark.parametrize("name", ["paper", "slow-link", "lab/spin-lock", "lab/retries"])
def test_a_scrubbed_recording_keeps_its_figures(tmp_path, name):
    whywait("convert", FIXTURES / name, "--scrub", "-o", tmp_path / "out")
    whywait("convert", FIXTURES / name, "--scrub", "--keep-names", "-o", tmp_path / "named")
    before, after = Report(FIXTURES / name), Report(tmp_path / "out")
    assert figures_of(after) == figures_of(before) and "workload" not in after.text
    assert shape_of(Report(tmp_path / "named")) == shape_of(before)


def test_a_recording_is_copied_but_never_over_anything(tmp_path):
    copy = tmp_path / "copy"
    whywait("convert", FIXTURES / "mutex", "-o", copy)
    assert Report(copy).json == Report(FIXTURES / "mutex").json
    assert "exists" in whywait("convert", FIXTURES / "paper", "-o", copy, status=1).stderr
    assert "within it" in whywait("convert", copy, "-o", copy / "inner", status=2).stderr


def test_the_input_is_never_the_output(tmp_path):
    source = with_two_mappings(tmp_path)
    (tmp_path / "link").symlink_to(source)
    for output in source, tmp_path / "link":
        assert "is the input" in whywait("convert", source, "-o", output, status=2).stderr


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))


def test_a_failure_leaves_no_half_output(tmp_path):
    source, earlier = unpacked(tmp_path, "pipeline.data"), saved(tmp_path, b"earlier", "out")
    whywait("convert", source, "-o", earlier, status=1, preexec_fn=small_disk)
    damaged = shutil.copytree(FIXTURES / "mutex", tmp_path / "damaged")
    (damaged / "cpu1").write_bytes((damaged / "cpu1").read_bytes()[:-100])
    whywait("convert", damaged, "--scrub", "-o", tmp_path / "folder", status=1)
    assert set(tmp_path.iterdir()) == {source, earlier, damaged}
    assert earlier.read_bytes() == b"earlier"


@pytest.mark.parametrize("name", ["paper", "foreign/pipeline.data.zst"])
def test_the_kernels_threads_keep_their_names_when_scrubbed(tmp_path, name):
    def kernels(report):
        return {(thread["tid"], thread["name"]) for thread in report.json["threads"]
                if thread["name"].startswith(("kworker/", "ksoftirqd/", "rcu_"))}
    whywait("convert", FIXTURES / name, "--scrub", "-o", tmp_path / "out")
    assert kernels(Report(tmp_path / "out")) == kernels(Report(FIXTURES / name)) != set()
