"""Which packages a build asks for on each system, and what it says when one is lacking."""
import os
import re
import shutil
import subprocess

import pytest

from product import ROOT, whywait

# Stands for sudo, id and every package manager. It has the packages in 'have', and cannot get those
# in 'lack'.
MANAGER = r"""#!/bin/bash
cd "${0%/*}"
case "${0##*/} $1" in
"id "*) echo 1000 ;;
"sudo "*) [ ! -e no-sudo ] && exec "$@" ;;
"dpkg-query "* | "rpm -q" | "pacman -T") grep -qxF -- "${!#}" have && echo ' installed' ;;
"apt-get update") ;;
*)
    echo "${0##*/} $*" >>calls
    ! printf '%s\n' "$@" | grep -qxFf lack && printf '%s\n' "$@" >>have ;;
esac
"""
DEBIAN, UBUNTU = "ID=debian", "ID=ubuntu\nID_LIKE=debian"
ROCKY, ARCH = 'ID="rocky"\nID_LIKE="rhel centos fedora"', "ID=arch"


class System:
    def __init__(self, folder):
        self.folder = folder
        (folder / "manager").write_text(MANAGER)
        (folder / "manager").chmod(0o755)
        for name in "id", "sudo", "dpkg-query", "apt-get", "rpm", "dnf", "pacman":
            (folder / name).symlink_to("manager")

    def run(self, release, *command, have="", lack="", status=0, **environment):
        """Returns what it said."""
        for name, text in ("os-release", release), ("have", have), ("lack", lack), ("calls", ""):
            (self.folder / name).write_text(text + "\n")
        done = subprocess.run(
            [ROOT / command[0], *command[1:]], capture_output=True, text=True,
            env={"PATH": f"{self.folder}:{os.environ['PATH']}",
                 "WHYWAIT_OS_RELEASE": self.folder / "os-release", **environment})
        assert done.returncode == status, done.stderr
        self.calls = (self.folder / "calls").read_text().strip()
        self.has = (self.folder / "have").read_text().split()
        return done.stderr

    def need(self, release, *names, **options):
        return self.run(release, ".packaging/need", *names, **options)


@pytest.fixture
def system(tmp_path):
    return System(tmp_path)


@pytest.mark.parametrize("release, manager, names", [
    (DEBIAN, "apt-get install", "libelf-dev libdw-dev linux-perf"),
    (UBUNTU, "apt-get install", "libelf-dev libdw-dev linux-tools-generic"),
    ('ID=linuxmint\nID_LIKE="ubuntu debian"', "apt-get install", "linux-tools-generic"),
    ("ID=fedora", "dnf install", "elfutils-libelf-devel elfutils-devel perf"),
    (ROCKY, "dnf install", "elfutils-libelf-devel elfutils-devel perf"),
    ("ID=manjaro\nID_LIKE=arch", "pacman -S", "--noconfirm libelf perf"),
])
def test_each_system_installs_what_it_lacks_by_its_own_names(system, release, manager, names):
    said = system.need(release, "libelf-dev", "clang", "libdw-dev", "linux-perf", have="clang")
    assert system.calls.startswith(manager) and system.calls.endswith(names)
    assert "clang" not in system.calls and "Going on" not in said


@pytest.mark.parametrize("release", [UBUNTU, ROCKY, ARCH])
def test_all_that_a_build_needs_has_a_name(system, release):
    assert "Going on" not in system.need(release, "recorder", "bpf", "analyzer")


def test_a_package_that_is_not_to_be_had_holds_up_no_other(system):
    said = system.need(ROCKY, "libigraph-dev", "libjansson-dev", "wrk", lack="igraph-devel")
    assert "jansson-devel" in system.has and "without these packages: igraph-devel\n" in said
    assert "what Debian calls: wrk\n" in said and "CRB and EPEL" in said


def test_on_debian_a_failed_installation_is_an_error(system):
    system.need(DEBIAN, "clang", lack="clang", status=1)


def test_an_unknown_system_gets_a_list(system):
    assert "what Debian calls: libbpf-dev clang\n" in system.need("ID=alpine", "bpf")
    assert not system.calls


def test_without_sudo_or_without_leave_the_packages_are_only_named(system):
    assert "packages: libbpf clang\n" in system.need(ARCH, "bpf", WHYWAIT_INSTALL="no")
    assert not system.calls
    (system.folder / "no-sudo").touch()
    assert "packages: libbpf-dev clang\n" in system.need(DEBIAN, "bpf")
    assert not system.calls


@pytest.mark.parametrize("options, wanted, unwanted", [
    (["--recorder-only"], "clang", "libigraph-dev"), (["--no-bpf"], "libigraph-dev", "clang")])
def test_a_part_that_is_left_out_needs_no_package(system, options, wanted, unwanted):
    system.run(DEBIAN, "run", "build", *options, lack="gcc", status=1)
    assert wanted in system.calls.split() and unwanted not in system.calls.split()


@pytest.mark.parametrize("words", ["build --recorder", "build /opt", "install /a /b",
                                   "demo --recorder-only", "package zip", "package deb --no-bpf"])
def test_misuse_of_run_is_refused(system, words):
    assert "see ./run help" in system.run(DEBIAN, "run", *words.split(), status=2)
    assert not system.calls


def test_the_spec_has_the_version_of_the_programs():
    [version] = re.findall(r"^Version: +(.*)", (ROOT / ".packaging/whywait.spec").read_text(), re.M)
    assert whywait("--version").stdout == f"whywait {version}\n"


@pytest.mark.parametrize("options, refusal", [
    ([], r"ERROR: .*libbpf 1.1 or later.\n.*--no-bpf.* -Dbpf=false"),
    (["-Dbpf=false"], r"ERROR: .*igraph 0.10 or later.\n.*--recorder-only.* -Danalyzer=false"),
    (["-Dbpf=false", "-Danalyzer=false"], None),
])
def test_a_library_that_is_lacking_names_the_option(tmp_path, options, refusal):
    if not shutil.which("meson"):
        pytest.skip("needs meson")
    for name in "libzstd", "zlib", "libelf", "libtraceevent", "libtracefs", "libbpf":
        (tmp_path / f"{name}.pc").write_text(f"Name: {name}\nDescription:\nVersion: 1.0\n")
    done = subprocess.run(["meson", "setup", tmp_path / "build", ROOT, *options], text=True,
                          capture_output=True,
                          env={"PATH": os.environ["PATH"], "PKG_CONFIG_LIBDIR": tmp_path,
                               "CMAKE": "false"})
    assert re.search(refusal, done.stdout) if refusal else done.returncode == 0, done.stdout
