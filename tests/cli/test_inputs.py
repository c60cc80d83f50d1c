"""Recordings from other machines, and inputs that are missing or damaged."""
import random
import shutil

import pytest
from pytest import approx

import forge
from product import FIXTURES, Report, whywait
from story import pipeline


def refusal(*arguments, **options):
    done = whywait("report", *arguments, status=1, **options)
    assert not done.stdout and "whywait: hint: " in done.stderr
    return done.stderr


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(FIXTURES / "slow-link", tmp_path / "copy")


def test_what_is_no_trace_is_refused_with_the_cause(tmp_path):
    assert "'whywait.data': No such file" in refusal(cwd=tmp_path)
    assert "not a recording" in refusal(tmp_path)
    assert "is empty" in refusal("-", input="")
    assert "no events" in refusal("-", input="# tracer: nop\n")
    assert "line 1: 'Dear diary'" in refusal("-", input="Dear diary\n")
    assert "over 64 KiB" in refusal("/dev/zero")
    assert "folder" in refusal(FIXTURES / "mutex/meta")


def test_unreadable_lines_are_counted_and_the_first_is_quoted():
    report = Report("\ufeff$ cat trace\r\n" + str(pipeline()).replace("\n", "\r\n") + "  fast-10")
    assert report.top == ("slow", "cpu", None)
    assert "2 lines" in report.text and "'$ cat trace'" in report.text


def test_damage_is_located_and_what_precedes_it_can_be_salvaged(copy):
    data = bytearray((copy / "cpu1").read_bytes())
    data[len(data) * 3 // 4] ^= 1
    (copy / "cpu1").write_bytes(data)
    assert "file cpu1: byte " in refusal(copy) and "--salvage" in refusal(copy)
    report = Report(copy, "--salvage")
    assert "damaged" in report.warnings and not report.recording["complete"]
    assert 0.5 < report.recording["duration_s"] < Report(FIXTURES / "slow-link").first["to_s"]


def test_a_file_that_is_cut_short_or_missing_is_noticed(copy):
    (copy / "cpu0").write_bytes((copy / "cpu0").read_bytes()[:-5])
    assert "cut short" in refusal(copy)
    (copy / "cpu0").unlink()
    assert "file cpu0" in refusal(copy)


def test_a_newer_format_is_refused_by_number(copy):
    (copy / "meta").write_bytes(b"WHYWAIT\n\x63\0\0\0")
    assert "version 99" in refusal(copy)


def mutate(chance, data):
    data = bytearray(data)
    for _ in range(chance.randint(1, 6) if data else 0):
        data[chance.randrange(len(data))] = chance.choice(b"\0\x7f\xff09- \n")
    return bytes(data)


def survives(*arguments, **options):
    done = whywait("report", *arguments, status=None, **options)
    assert done.returncode == 0 or (done.returncode == 1 and "whywait: error" in done.stderr), \
        done.stderr


@pytest.mark.parametrize("seed", range(40))
def test_mutations_behind_good_checksums_never_crash(seed, tmp_path):
    chance = random.Random(seed)
    folder = (shutil.copytree(FIXTURES / "mutex", tmp_path / "r") if seed % 2 else
              ping_pong(forge.Forgery(), 0, 100, first=True).save(tmp_path / "r", 100))
    file = folder / ("meta" if seed % 4 else "cpu0")
    file.write_bytes(forge.file_of(
        (kind, mutate(chance, payload) if chance.random() < 0.1 else payload)
        for kind, payload in forge.sections(file.read_bytes())))
    survives(folder)
    lines = str(pipeline("other")).encode().splitlines(keepends=True)
    text = b"".join(mutate(chance, line) if chance.random() < 0.2 else line
                    for line in lines if chance.random() < 0.9)
    survives("-", input=text.decode(errors="surrogateescape"))


def ping_pong(forgery, start, end, first=False, lost=0):
    """t10 waits for t11, 8 ms in every 10."""
    if first:
        forgery.resume(start, (10, "t10", "R", -5), (11, "t11", "R", -5), (12, "sleeper", "S", -5))
    for ms in range(start, end, 10):
        forgery.switch(ms + 1, 0, 10, 1, 0, lost if ms == start else 0)
        forgery.waking(ms + 9, 1, 11, 10)
        forgery.switch(ms + 9.001, 0, 0, 0, 10)
    return forgery


@pytest.mark.parametrize("order", "<>")
def test_offsets_and_byte_order_come_from_the_recording(order, tmp_path):
    report = Report(ping_pong(forge.Forgery(order), 0, 100, first=True).save(tmp_path / "r", 100))
    assert report.edges["t10", "t11"]["wait_s"] == approx(0.080)
    assert report.thread("sleeper")["blocked_s"] == approx(0.100)
    assert report.top == ("t11", "cpu", None)


def test_a_pause_is_unknown_time_and_lives_may_end_or_begin_in_it(tmp_path):
    forgery = ping_pong(forge.Forgery(), 0, 100, first=True)
    forgery.switch(101, 0, 10, 1, 0)
    forgery.pause(102)
    forgery.resume(900, (10, "t10", "R", -5), (11, "t11", "R", -5), (12, "newcomer", "S", 500))
    report = Report(ping_pong(forgery, 900, 1000).save(tmp_path / "r", 1000))
    assert report.recording["duration_s"] == approx(1)
    assert report.edges["t10", "t11"]["wait_s"] == approx(0.160)
    assert report.thread("t10")["unknown_s"] == approx(0.798)
    assert report.thread("sleeper")["to_s"] == approx(0.102)
    assert report.thread("newcomer")["blocked_s"] == approx(0.100)


def test_stolen_time_is_told_for_the_window_that_it_fell_in(tmp_path):
    forgery = ping_pong(forge.Forgery(), 0, 2000, first=True)
    forgery.steal(0, 1000, 0, 1000)
    forgery.steal(1000, 2000, 400, 600)
    path = forgery.save(tmp_path / "r", 2000)
    assert "withheld 20%" in Report(path).text and "withheld 40%" in Report(path, "--from", 1).text
    assert "stolen_time" not in Report(path, "--to", 1).warnings


def test_a_loss_on_one_cpu_is_unknown_time_on_all(tmp_path):
    forgery = ping_pong(forge.Forgery(), 0, 100, first=True)
    forgery.waking(120, 1, 11, 12)
    report = Report(ping_pong(forgery, 150, 300, lost=7).save(tmp_path / "r", 300))
    assert report.recording["events"]["lost_by_cpu"] == [7, 0]
    assert report.thread("t11")["unknown_s"] == approx(0.052, abs=1e-5)
    assert report.wakers("t12") == set() and "--buffer-size" in report.text
