"""perf.data and trace.dat from machines that are not at hand, and with damage."""
import random
import re
import struct

import pytest
from pytest import approx

from foreign import dumped, saved, unpacked
from forge_foreign import DatForgery, PerfForgery, handovers
from product import Report, whywait


def check_handovers(report):
    assert report.top == ("t6", "cpu", None) and report.recording["events"]["switch"] == 42, report
    assert report.edges["t5", "t6"]["wait_s"] == approx(0.16)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("form", [PerfForgery.as_file, PerfForgery.as_pipe])
@pytest.mark.parametrize("attr_size", [64, 200])
def test_perf_data_in_any_order_mode_and_size(tmp_path, order, form, attr_size):
    path = saved(tmp_path, form(handovers(PerfForgery(order, attr_size))))
    check_handovers(Report(path))
    whywait("convert", path, "--to", "proto", "-o", tmp_path / "proto")
    whywait("convert", tmp_path / "proto", "--to", "perf", "-o", tmp_path / "back")
    assert dumped(tmp_path / "back") == dumped(tmp_path / "proto") == dumped(path)
    whywait("convert", path, "--scrub", "--keep-names", "-o", tmp_path / "scrubbed")
    check_handovers(Report(tmp_path / "scrubbed"))


@pytest.mark.parametrize("order", "<>")
def test_trace_dat_in_either_order_with_an_unknown_option(tmp_path, order):
    unknown = struct.pack(order + "HI", 999, 3) + b"new"
    check_handovers(Report(saved(tmp_path, handovers(DatForgery(order)).as_bytes(unknown))))


def test_samples_are_sorted_whatever_the_rounds_claim(tmp_path):
    forgery = handovers(PerfForgery())
    for _ in range(20):
        forgery.record(68, b"")
    random.Random(1).shuffle(forgery.records)
    check_handovers(Report(saved(tmp_path, forgery.as_file())))


def test_a_loss_record_makes_a_gap(tmp_path):
    forgery = handovers(PerfForgery())
    forgery.other(2, forgery.pack("QQ", 1, 7), ms=105, cpu=1)
    report = Report(saved(tmp_path, forgery.as_file()))
    assert report.recording["events"]["lost_by_cpu"] == [0, 7]
    assert report.thread("t5")["unknown_s"] > 0


@pytest.mark.parametrize("order", "<>")
def test_dump_gives_objects_chains_and_branches(tmp_path, order):
    forgery = PerfForgery(order)
    forgery.map(5, 0x7000, 0x1000, 0x200, b"/bin/a\x1b")
    forgery.tick(1, 5, [0x7010, 0x99], [(0x7020, 0x7030)])
    path = saved(tmp_path, forgery.as_file())
    [sample] = dumped(path)
    assert [sample[key] for key in ("pid", "tid", "cpu", "event", "object", "offset")] == \
        [5, 5, 0, "cycles", "/bin/a\x1b", "0x210"]
    assert [frame["offset"] for frame in sample["callchain"]] == ["0x210", None]
    assert sample["branches"][0]["to"]["offset"] == "0x230"
    assert r"branches=/bin/a\x1b+0x220>/bin/a\x1b+0x230" in whywait("dump", path).stdout


@pytest.mark.parametrize("data", [handovers(PerfForgery()).as_file(),
                                  handovers(DatForgery()).as_bytes()], ids=["perf", "trace.dat"])
def test_a_cut_file_gives_its_name_the_offset_and_the_cause(tmp_path, data):
    path = saved(tmp_path, data[:len(data) * 3 // 4])
    said = whywait("report", path, status=1).stderr
    assert re.search(f"'{path}': byte [0-9]+.* cut short", said) and "--salvage" in said
    assert "damaged" in Report(path, "--salvage").warnings


def mutated(data, generator):
    """Most of the structure is near the two ends."""
    data = bytearray(data)
    for _ in range(generator.choice([1, 3, 20])):
        reach = generator.choice([200, 3000, len(data)])
        at = generator.randrange(-reach, reach) % len(data)
        data[at] = generator.choice([0, 1, 0x7f, 0xff, generator.randrange(256)])
    return bytes(data[:generator.choice([None, None, generator.randrange(len(data))])])


def seed(folder, name):
    if "." in name:
        return unpacked(folder, name).read_bytes()
    forgery = handovers(PerfForgery(">"))
    forgery.map(5, 0x7000, 0x1000, 0x200, b"/bin/a")
    forgery.tick(1, 5, [0x7010, 0x99], [(0x7020, 0x7030)])
    whywait("convert", saved(folder, forgery.as_file()), "--to", name, "-o", folder / "seed")
    return (folder / "seed").read_bytes()


@pytest.mark.parametrize("name", ["perf", "proto", "mutex-piped.data", "slow-disk.dat",
                                  "mutex-v6.dat"])
def test_damage_never_crashes(tmp_path, name):
    data, generator = seed(tmp_path, name), random.Random(name)
    for _ in range(25):
        path = saved(tmp_path, mutated(data, generator))
        for command in ["report", "--salvage"], ["convert", "--scrub", "-o", tmp_path / "out"]:
            done = whywait(*command, path, status=None)
            assert done.returncode == 0 or done.returncode == 1 and "error:" in done.stderr, \
                done.stderr
