"""Files come from a debuginfod server on the loopback interface, if DEBUGINFOD_URLS names one."""
import contextlib
import ctypes
import http.client
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from product import Report, whywait
from recorder import eventually, running
from test_symbols import WHOLE, are_offsets, build, names, record, run, split_off_debug_file

CLONE_NEWNET = 0x40000000
PORT = 8002


@pytest.fixture
def use_server(here, monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("DEBUGINFOD_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(here / "cache"))
    return lambda port: monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{port}")


@pytest.fixture
def port():
    """It refuses connections, unless the test listens."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound


def build_id(path):
    return run("readelf", "-n", path).split("Build ID: ")[1].split()[0]


def publish():
    build()
    split_off_debug_file(Path("served/program.debug"))
    shutil.copy("program", "served")


@contextlib.contextmanager
def debuginfod(use_server):
    """It cannot be told where to listen, so it gets a network with only a loopback interface."""
    if not shutil.which("debuginfod"):
        pytest.skip("needs debuginfod")
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as outside:
        assert libc.unshare(CLONE_NEWNET) == 0
        try:
            run("ip", "link", "set", "lo", "up")
            with running("debuginfod", "-F", "-d", ":memory:", "-p", PORT, "served",
                         stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
                eventually(lambda: serves("debuginfo") and serves("executable"))
                use_server(PORT)
                yield
        finally:
            assert libc.setns(outside.fileno(), CLONE_NEWNET) == 0


def serves(kind):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", PORT)) as connection:
        try:
            connection.request("GET", f"/buildid/{build_id('served/program')}/{kind}")
            return connection.getresponse().status == 200
        except ConnectionError:
            return False


def test_a_debug_file_is_fetched_once_and_only_on_request(here, data, use_server):
    publish()
    record()
    assert are_offsets(names(Report(data))) and not Path("cache").exists()
    with debuginfod(use_server):
        announcement = f"fetching the debug file of '{here}/program'"
        assert announcement in whywait("report").stderr
        assert announcement not in whywait("report").stderr
        report = Report(data)
    assert names(report) == WHOLE and "fetch_failed" not in report.warnings
    assert not Path("cache", build_id("program"), "executable").exists()


def test_a_bundle_holds_the_fetched_binary_and_debug_file(here, data, use_server, monkeypatch):
    publish()
    record()
    os.unlink("program")
    with debuginfod(use_server):
        assert f"fetching '{here}/program'" in whywait("bundle").stderr
    monkeypatch.delenv("DEBUGINFOD_URLS")
    shutil.rmtree("cache")
    assert names(Report(data)) == WHOLE


def test_a_fetched_file_must_have_the_build_id(data, use_server, port):
    publish()
    record()
    cached = Path("cache", build_id("program"))
    cached.mkdir(parents=True)
    shutil.copy("served/program.debug", cached / "debuginfo")
    use_server(port.getsockname()[1])
    assert names(Report(data)) == WHOLE
    build("-O1")
    shutil.copy("program", cached / "debuginfo")
    shutil.copy("program", cached / "executable")
    report = Report(data)
    assert are_offsets(names(report)) and "changed_binary" in report.warnings
    shutil.copy("served/program", cached / "executable")
    report = Report(data)
    assert are_offsets(names(report)) and "changed_binary" not in report.warnings


def test_an_idle_stranger_is_neither_fetched_nor_complained_of(here, data, use_server):
    publish()
    Path("idle.c").write_text("#include <unistd.h>\nint main(void) { return pause(); }\n")
    run("cc", "-s", "-Wl,--build-id", "idle.c", "-o", "stranger")
    with running("./stranger"):
        record()
    assert "stranger+0x" in whywait("dump", "--stacks").stdout
    with debuginfod(use_server):
        said = whywait("bundle").stderr
    assert [line for line in said.splitlines() if "/stranger" in line] == [
        f"whywait: added '{here}/stranger'"]
    assert Path("cache", build_id("program")).exists()
    assert not Path("cache", build_id("stranger")).exists()


@pytest.mark.parametrize("listens", [False, True], ids=["refusing", "silent"])
def test_a_server_that_is_down_costs_one_warning(data, use_server, port, monkeypatch, listens):
    publish()
    record()
    if listens:
        port.listen()
    use_server(port.getsockname()[1])
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
    report = Report(data, with_text=False)
    assert are_offsets(names(report)) and report.warnings.count("fetch_failed") == 1
    said = whywait("bundle").stderr
    assert said.count("fetching") <= 1 and said.count("could not be fetched") == 1
