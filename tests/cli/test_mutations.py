"""Every parser, on the inputs that once broke it and on seeded mutations of good ones."""
import gzip
import os
import random
import subprocess

import pytest

from fuzz.seeds import SEEDS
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


@pytest.mark.parametrize("target", SEEDS)
def test_no_input_crashes_or_leaks(target, tmp_path):
    dice, seeds = random.Random(target), SEEDS[target](tmp_path)
    faults = sorted((ROOT / "tests/fuzz/faults").glob(f"{target}-*.gz"))
    inputs = [*seeds, *(gzip.decompress(path.read_bytes()) for path in faults),
              *(mutated(dice.choice(seeds), dice) for _ in range(100))]
    for index, data in enumerate(inputs):
        (tmp_path / str(index)).write_bytes(data)
    (tmp_path / "scratch").mkdir()
    done = subprocess.run([REPLAY, *(tmp_path / str(index) for index in range(len(inputs)))],
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=120,
                          env={**os.environ, "WHYWAIT_FUZZ": target,
                               "WHYWAIT_FUZZ_SCRATCH": str(tmp_path / "scratch")})
    assert done.returncode == 0, done.stderr[-5000:].decode(errors="replace")
