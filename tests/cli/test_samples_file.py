"""The reader of the samples file, given files that no recorder would write."""
import pytest

from forge import Forgery, chunk, fields, file_of, ns, record, zstd_stored
from product import Report, whywait

CONTEXT, SAMPLES, END = 13, 14, (15, b"")
OBJECT, COPY, MAP, FORK, EXEC, READING, FUNCTION, SAMPLE = range(1, 9)
TID = 100


def sample(*frames, kind=0, rest=(0, b"")):
    return record(SAMPLE, ns(10.001), kind, TID, TID, 0, 0, "", len(frames), *frames, *rest)


GOOD = chunk(SAMPLES, record(FUNCTION, "await_the_forged_thing"), sample(0))


def recording(folder, samples):
    forgery = Forgery()
    forgery.resume(0, (TID, "t100", "R", -5), (200, "t200", "R", -5))
    forgery.switch(1, 0, 0, 0, TID)
    forgery.switch(1, 1, 0, 0, 200)
    forgery.switch(10, 0, TID, 1, 0)
    forgery.waking(90, 1, 200, TID)
    forgery.switch(91, 0, 0, 0, TID)
    data = forgery.save(folder / "data", 100)
    (data / "samples").write_bytes(samples)
    return data


def test_what_a_later_version_adds_is_skipped(tmp_path):
    data = recording(tmp_path, file_of([
        (999, b"a section"),
        chunk(CONTEXT, record(99, "a record"), record(EXEC, ns(0), TID, "a field"),
              record(READING, ns(0), TID, 99, 0, 0, 0)),
        chunk(SAMPLES, record(99), sample(kind=99)), GOOD, END]))
    assert Report(data).warnings == Report(data, "--salvage").warnings


DAMAGE = {
    "not zstd": (SAMPLES, fields(5, b"hello")),
    "longer than it says": (SAMPLES, fields(1, zstd_stored(record(99, "text")))),
    "shorter than it says": (SAMPLES, fields(99, zstd_stored(record(99)))),
    "huge": (CONTEXT, fields(1 << 40, b"")),
    "torn record": chunk(CONTEXT, record(EXEC, ns(0), TID)[:-1]),
    "missing field": chunk(CONTEXT, record(FORK, ns(0), TID)),
    "unknown object": chunk(CONTEXT, record(MAP, ns(0), TID, 4096, 4096, 0, 1)),
    "wrapping map": chunk(CONTEXT, record(MAP, ns(0), TID, 1 << 63, 1 << 63, 0, 0)),
    "copy of nothing": chunk(CONTEXT, record(COPY, 0)),
    "path for a build-id": chunk(CONTEXT, record(OBJECT, "/bin/x", "../x", 1, 1)),
    "unknown function": chunk(SAMPLES, sample(1)),
    "unknown register": chunk(SAMPLES, sample(0, rest=(1 << 17, 0, b""))),
    "stack beyond the record": chunk(SAMPLES, sample(0, rest=(0, 5000))),
}


@pytest.mark.parametrize("damage", [*DAMAGE, "cut short"])
def test_damage_is_located_and_can_be_salvaged(tmp_path, damage):
    rest = [DAMAGE[damage], END] if damage in DAMAGE else []
    data = recording(tmp_path, file_of([GOOD, *rest]))
    said = whywait("report", data, status=None)
    assert said.returncode > 0
    assert f"file samples: byte {len(file_of([GOOD]))}: " in said.stderr
    assert "--salvage" in said.stderr
    assert Report(data, "--salvage").thread("t100")["blocked_s"] > 0


def test_a_killed_recorder_may_leave_a_torn_end(tmp_path):
    data = recording(tmp_path, file_of([GOOD, GOOD])[:-3])
    meta = data / "meta"
    meta.write_bytes(meta.read_bytes()[:-1])
    assert Report(data).thread("t100")["blocked_s"] > 0
