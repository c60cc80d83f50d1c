import os
import shutil
import tempfile
from pathlib import Path

import pytest

from product import whywait


@pytest.fixture(scope="session", autouse=True)
def can_trace():
    if os.geteuid() != 0:
        pytest.skip("recording needs root")
    if os.readlink("/proc/self/ns/pid") != "pid:[4026531836]":
        pytest.skip("recording is not possible inside a container")
    check = whywait("check", status=None)
    if "cannot mount tracefs" in check.stdout or "cannot make a tracing instance" in check.stdout:
        pytest.skip("root is not allowed to trace here")


@pytest.fixture(scope="session", autouse=True)
def quiet_disk():
    """The kernel would write back what a build has left in the middle of some recording."""
    os.sync()


@pytest.fixture
def here(monkeypatch):
    """A current folder on a real disk. Recordings of this machine do not outlive their test."""
    folder = Path(tempfile.mkdtemp(dir="/var/tmp")).resolve()
    folder.chmod(0o777)
    monkeypatch.chdir(folder)
    monkeypatch.delenv("SUDO_UID", raising=False)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def data(here):
    return here / "whywait.data"
