"""Every parser, on the inputs that once broke it and on seeded mutations of good ones."""
import gzip
import os
import random
import subprocess

import pytest

from fuzz.seeds import SEEDS
from fuzz.subjects import SUBJECTS, damage
from product import BIN, ROOT

REPLAY = BIN / "replay"
pytestmark = pytest.mark.skipif(not REPLAY.exists(), reason="they run under ./run sanitize")
EDGES = [b"\0" * 8, b"\xff" * 8, b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"9" * 20, b"\n", b"-"]


def mutated(seed, dice):
    data = bytearray(seed)
    for _ in range(dice.choice([1, 1, 2, 8])):
        at, other = dice.randrange(len(data)), dice.randrange(len(data))
        patch = dice.choice([dice.randbytes(1), dice.choice(EDGES), data[other:other + 16]])
        data[at:at + len(patch)] = patch
    return data[:dice.randrange(len(data))] if dice.random() < 0.1 else data


def replay(inputs, folder, **environment):
    for index, data in enumerate(inputs):
        (folder / str(index)).write_bytes(data)
    (folder / "scratch").mkdir()
    done = subprocess.run([REPLAY, *(folder / str(index) for index in range(len(inputs)))],
                          capture_output=True, timeout=120,
                          env={**os.environ, **environment,
                               "WHYWAIT_FUZZ_SCRATCH": str(folder / "scratch")})
    assert done.returncode == 0, done.stderr[-5000:].decode(errors="replace")
    return done.stdout


@pytest.mark.parametrize("target", SEEDS)
def test_no_input_crashes_or_leaks(target, tmp_path):
    dice, seeds = random.Random(target), SEEDS[target](tmp_path)
    faults = sorted((ROOT / "tests/fuzz/faults").glob(f"{target}-*.gz"))
    inputs = [*seeds, *(gzip.decompress(path.read_bytes()) for path in faults),
              *(mutated(dice.choice(seeds), dice) for _ in range(100))]
    replay(inputs, tmp_path, WHYWAIT_FUZZ=target)


@pytest.mark.skipif(os.geteuid() != 0, reason="reading another process needs root")
@pytest.mark.parametrize("subject", SUBJECTS)
def test_no_damage_to_a_runtimes_memory_crashes_or_leaks(subject, tmp_path):
    dice = random.Random(subject)
    with SUBJECTS[subject](tmp_path) as pid:
        said = replay([damage(dice) for _ in range(12)], tmp_path, WHYWAIT_FUZZ="runtime",
                      WHYWAIT_FUZZ_PID=str(pid))
    assert said.count(b"opened") >= 6
