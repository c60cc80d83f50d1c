"""The live processes that the readers of runtimes are fuzzed on, by the name of the target."""
from market import PROGRAM_OF, busy_market, busy_pool
from runtimes import installed

MODES = {"go": "lock-call", "go-channel": "one-consumer", "java": "lock-call",
         "python": "lock-call", "node": "loop", "node-pool": None}


def subject_of(name, runtime):
    if MODES[name]:
        return lambda folder: busy_market(name.split("-")[0], runtime, folder, MODES[name])
    return lambda folder: busy_pool(runtime, folder)


SUBJECTS = {name + ("" if label == "system" else f"@{label}"): subject_of(name, runtime)
            for name in MODES
            for label, runtime in installed(PROGRAM_OF[name.split("-")[0]]).items()}


def damage(dice):
    """A few harms, of eight bytes each. With one byte more, they reach the runtime's tables."""
    return dice.randbytes(8 * dice.choice([1, 2, 8, 32]) + (dice.random() < 0.2))
