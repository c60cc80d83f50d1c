"""Stacks get their names from optimised programs without frame pointers, which have exited."""
import lzma
import os
import re
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from product import ROOT, WHYWAIT, Report, whywait
from recorder import NOBODY, STRETCH, eventually, main_thread_has_exited, running
from runtimes import stacks_in

SOURCE = ROOT / "tests/programs/named_frames.c"
CHAIN = ["napper", "shop::Cart::checkout", "store::ledger::commit"]
WHOLE = ["inlined_nap", *CHAIN, "take_turns"]


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def build(*flags):
    Path("program").unlink(missing_ok=True)
    run("cc", "-O2", "-g", "-fomit-frame-pointer", "-pthread", "-Wl,--build-id", *flags, SOURCE,
        f"-DSTRETCH={STRETCH}", "-o", "program")


def record(*arguments):
    return whywait("record", "--", "./program", *arguments).stdout


def split_off_debug_file(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", "program", path)
    run("strip", "program")


def by_build_id(folder):
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", "program"))[1]
    return folder / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"


def line_of(mark):
    lines = SOURCE.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* line: {mark} */" in line)


def items(report):
    return [item for finding in report.findings for item in finding["limits"] + finding["waits"]]


def own_frames(report):
    """The program's own frames, and generated ones, in its longest sleep."""
    frames = next(item["frames"] for item in items(report) if item["call"] == "clock_nanosleep")
    return [frame for frame in frames
            if not frame["kernel"] and frame["object"] in ("program", None)]


def names(report):
    return [frame["function"] for frame in own_frames(report)
            if frame["function"] not in ("main", "_start", "take_turns_forever")]


def are_offsets(functions):
    return functions and all(re.fullmatch(r"program\+0x[0-9a-f]+", name) for name in functions)


@pytest.mark.parametrize("flags", [
    (), ("-no-pie", "-gdwarf-4", "-gz"), ("-fno-asynchronous-unwind-tables",)], ids=" ".join)
def test_functions_files_lines_and_inlined_frames(data, flags):
    build(*flags)
    record()
    report = Report(data)
    assert names(report) == WHOLE, report
    assert [(Path(frame["file"]).name, frame["line"], frame["inlined"])
            for frame in own_frames(report)[:3]] == [
        (SOURCE.name, line_of("nap"), True),
        (SOURCE.name, line_of("inlined call"), False),
        (SOURCE.name, line_of("plain call"), False)]
    assert "shelf+0x28" in str(report.findings)
    shown = {frame["function"] for item in items(report) if item.get("resource") != "cpu"
             for frame in item["frames"] or []}
    assert {"usleep", "do_nanosleep"} <= shown
    assert not shown & {"__schedule", "schedule", "do_syscall_64"}


def test_through_a_signal_handler(data):
    build()
    record("signal")
    assert names(Report(data)) == ["inlined_nap", *CHAIN, "handler", "raiser", "take_turns"]


def test_generated_code(data):
    build()
    jit_map = Path(record("jit").strip())
    try:
        named = ["inlined_nap", *CHAIN, "JS:*render app.js:7", "take_turns"]
        assert names(Report(data)) == named
        for copy in data.glob("jit-*"):
            copy.unlink()
        assert names(Report(data)) == named

        written = jit_map.stat().st_mtime
        for another_run in (written - 3600, written + 3600):
            os.utime(jit_map, (another_run, another_run))
            report = Report(data)
            assert names(report)[4].startswith("[jit]+0x") and "no_jit_map" in report.warnings
        os.utime(jit_map, (written, written))
        assert "added the JIT map" in whywait("bundle").stderr
    finally:
        jit_map.unlink()
    assert names(Report(data)) == named


def test_stripped_binary_and_its_debug_file_by_build_id(here, data):
    build()
    split_off_debug_file(by_build_id(here / "symbols"))
    record()
    report = Report(data)
    assert are_offsets(names(report)) and "no_symbols" in report.warnings
    start = re.search(r"0*(\w+) t napper", run("nm", by_build_id(here / "symbols")))[1]
    assert names(report)[0] == f"program+0x{start}"
    assert names(Report(data, "--symbols", "symbols")) == WHOLE


def test_debug_link_without_a_build_id(here, data):
    build("-Wl,--build-id=none")
    debug_file = here / ".debug/program.dbg"
    split_off_debug_file(debug_file)
    run("objcopy", f"--add-gnu-debuglink={debug_file}", "program")
    record()
    assert names(Report(data)) == WHOLE
    debug_file.write_bytes(debug_file.read_bytes() + b"changed")
    assert are_offsets(names(Report(data)))
    os.utime("program", (1, 1))
    assert "changed_binary" in Report(data).warnings


def test_another_mount_namespace(here, data):
    build()
    (here / "private").mkdir()
    whywait("record", "--", "unshare", "-m", "sh", "-c",
            "mount -t tmpfs none private && mv program private && private/program")
    assert not list(here.rglob("program"))
    assert names(Report(data)) == WHOLE


def test_attaching_after_the_main_thread_has_exited(here, data):
    """The binary and the JIT's map can be reached only through the thread that lives."""
    build()
    (here / "private").mkdir()
    script = ("mount -t tmpfs none private; mv program private; mount -t tmpfs none /tmp; "
              "exec private/program jit no-main")
    with running("unshare", "-m", "sh", "-ec", script, stdout=subprocess.DEVNULL) as target:
        eventually(lambda: main_thread_has_exited(target))
        whywait("record", "-p", target.pid, "-d", 0.5 * STRETCH)
    assert names(Report(data)) == ["inlined_nap", *CHAIN, "JS:*render app.js:7", "take_turns"]


def test_rebuilt_or_missing_binary_is_not_used(here, data):
    build()
    record()
    (here / "kept").mkdir()
    shutil.copy("program", "kept")
    build("-O1")
    report = Report(data)
    assert are_offsets(names(report)) and "changed_binary" in report.warnings
    assert "build-id" in report.text
    assert "has changed" in whywait("bundle").stderr
    assert names(Report(data, "--symbols", "kept")) == WHOLE

    os.unlink("program")
    os.mkfifo("program")
    report = Report(data)
    assert are_offsets(names(report)) and "missing_binary" in report.warnings
    assert "nowhere" in whywait("report", "--symbols", "nowhere", status=1).stderr


def test_bundle_outlives_the_binary(here, data):
    build()
    split_off_debug_file(by_build_id(here / "symbols"))
    record()
    said = whywait("bundle", "--symbols", "symbols").stderr
    assert f"added '{here}/program'" in said and f"the debug file of '{here}/program'" in said
    assert {stat.S_IMODE(path.stat().st_mode) for path in data.iterdir()} == {0o600}
    os.unlink("program")
    shutil.rmtree("symbols")
    assert "added 0 files" in whywait("bundle").stderr
    moved = Path(shutil.copytree(data, here / "moved", copy_function=shutil.copyfile))
    assert names(Report(moved)) == WHOLE


def test_the_recorder_bundles_a_binary_and_its_debug_file(here, data):
    build()
    split_off_debug_file(by_build_id(here / "debug"))
    sizes = [path.stat().st_size for path in (here / "program", by_build_id(here / "debug"))]
    # The recorder alone sees the debug file, in a mount namespace of its own.
    run("unshare", "-m", "sh", "-c", 'mount --mkdir --bind debug /usr/lib/debug && '
        'exec "$0" record --bundle -- ./program', WHYWAIT)
    Path("program").unlink()
    assert names(Report(data)) == WHOLE
    for kind, size in zip(["object", "debug"], sizes):
        assert size in [path.stat().st_size for path in data.glob(f"{kind}-*")]


def test_bundle_replaces_nothing_and_serves_only_the_owner(here, data):
    build()
    record()
    os.chown(data, NOBODY, NOBODY)
    assert "belongs to another user" in whywait("bundle", status=1).stderr
    os.chown(data, 0, 0)
    whywait("bundle")
    content = Path("program").read_bytes()
    [copy] = [path for path in data.glob("object-*") if path.read_bytes() == content]
    copy.unlink()
    copy.symlink_to(here / "elsewhere")
    assert "move it away" in whywait("bundle", status=1).stderr
    assert not (here / "elsewhere").exists()


def test_a_stripped_go_program_keeps_its_names(here, monkeypatch):
    if not shutil.which("go"):
        pytest.skip("needs Go")
    monkeypatch.setenv("GOCACHE", str(here / "cache"))
    run("go", "build", "-ldflags=-s -w", "-o", "program", ROOT / "tests/programs/napper.go")
    record()
    assert any("main.main" in (item["stack"] or ()) for item in items(Report(Path("whywait.data"))))


def add_mini_debug_info(pack=lzma.compress):
    """As Fedora's find-debuginfo does: only the functions that .dynsym lacks are kept."""
    def functions(*flags):
        lines = run("nm", "--format=posix", "--defined-only", *flags, "program").splitlines()
        return {line.split()[0] for line in lines if line.split()[1] in "Tt"}

    exported = functions("--dynamic")
    Path("kept").write_text("\n".join(functions() - exported) + "\n")
    split_off_debug_file(Path("mini"))
    run("objcopy", "--strip-all", "--remove-section=.comment", "--keep-symbols=kept", "mini")
    Path("mini").write_bytes(pack(Path("mini").read_bytes()))
    run("objcopy", "--add-section", ".gnu_debugdata=mini", "program")


def test_mini_debug_info_adds_to_the_exported_names(data):
    build("-rdynamic")
    add_mini_debug_info()
    record()
    assert names(Report(data)) == [*CHAIN, "take_turns"]


def with_a_flipped_byte(plain):
    packed = bytearray(lzma.compress(plain))
    packed[len(packed) // 2] ^= 1
    return packed


def padded_beyond_the_limit(plain):
    return lzma.compress(plain + bytes(128 << 20), preset=0)


@pytest.mark.parametrize("pack", [
    with_a_flipped_byte, padded_beyond_the_limit,
    pytest.param(lambda plain: lzma.compress(plain)[:-20], id="cut_short"),
    pytest.param(lambda plain: lzma.compress(plain[1:]), id="not_elf")])
def test_damaged_mini_debug_info_leaves_the_exported_names(data, pack):
    build("-rdynamic")
    add_mini_debug_info(pack)
    record()
    report = Report(data, with_text=False)
    assert are_offsets(names(report)[:1]) and "no_symbols" in report.warnings
    assert names(report)[1:3] == CHAIN[1:]


def test_bundle_only_counts_the_binary_of_an_idle_container(here, data):
    """The recorder does not copy it, and outside the container its path holds another file."""
    build()
    shutil.copy("program", "stranger")
    script = "mount --bind /bin/sleep stranger; exec -a sleep ./stranger 600"
    with running("unshare", "-m", "bash", "-ec", script) as stranger:
        process = Path(f"/proc/{stranger.pid}/stat")
        eventually(lambda: "(stranger) S" in process.read_text())
        record()
    said = whywait("bundle").stderr
    assert "/stranger" not in said and "nearly idle programs not found" in said


@pytest.mark.parametrize("flags", [
    (), ("-fno-omit-frame-pointer",), ("-static",)], ids=" ".join)
def test_a_thread_that_was_already_waiting_in_a_leaf_function(data, flags):
    source = ROOT / "tests/programs/leaf_wait.c"
    run("cc", "-O2", "-g", "-fomit-frame-pointer", *flags, source, "-o", "program")
    with running("./program", stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        eventually(lambda: "\nState:\tS" in Path(f"/proc/{target.pid}/status").read_text())
        whywait("record", "-p", target.pid, "-d", 0.3 * STRETCH)
    [sample, *_] = stacks_in(data, target.pid)
    frames = [frame for frame in sample["frames"] if not frame["kernel"]]
    assert [frame["function"] for frame in frames[:4]] == ["syscall", "await_word", "serve", "main"]
    assert "/* line: wait */" in source.read_text().splitlines()[frames[1]["line"] - 1]
