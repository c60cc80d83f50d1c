"""Runs libFuzzer on each parser. What it learns stays in build/fuzz, as do failing inputs."""
import argparse
import os
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def fuzz(target, seconds):
    from fuzz.subjects import SUBJECTS, damage
    if target not in SUBJECTS:
        from fuzz.seeds import SEEDS
        return run_fuzzer(target, SEEDS[target], seconds, {"WHYWAIT_FUZZ": target})
    with tempfile.TemporaryDirectory() as folder, SUBJECTS[target](Path(folder)) as pid:
        return run_fuzzer(target, lambda _: [damage(random.Random(seed)) for seed in range(50)],
                          seconds, {"WHYWAIT_FUZZ": "runtime", "WHYWAIT_FUZZ_PID": str(pid)})


def run_fuzzer(target, seeds, seconds, environment):
    from product import ROOT
    home = ROOT / "build/fuzz"
    corpus, log = home / "corpus" / target, home / f"{target}.log"
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        for index, seed in enumerate(seeds(Path(folder))):
            (corpus / f"seed-{index}").write_bytes(seed)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch, log.open("w") as output:
        done = subprocess.run(
            [home / "tests/fuzz/fuzz", corpus, f"-max_total_time={seconds}", "-timeout=20",
             "-close_fd_mask=3", "-entropic_scale_per_exec_time=1",
             f"-artifact_prefix={home}/{target}-"],
            stdout=output, stderr=output,
            env={**os.environ, **environment, "WHYWAIT_FUZZ_SCRATCH": scratch, "TMPDIR": scratch})
    outcome = f"FAILED: see {log}" if done.returncode else log.read_text().splitlines()[-1]
    print(f"{target:10} {outcome}", flush=True)
    return done.returncode


def main():
    from fuzz.seeds import SEEDS
    from fuzz.subjects import SUBJECTS
    targets = [*SEEDS, *SUBJECTS]
    parser = argparse.ArgumentParser(prog="./run fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET",
                        help=f"any of {', '.join(targets)} (default: all)")
    parser.add_argument("--seconds", type=int, default=600, help="for each (default 600)")
    options = parser.parse_args()
    if not set(options.targets) <= set(targets):
        parser.error(f"choose from {', '.join(targets)}")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return any([*pool.map(lambda name: fuzz(name, options.seconds),
                              options.targets or targets)])


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    sys.exit(main())
