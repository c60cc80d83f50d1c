"""The static recorders, in guests of both architectures. './run static' runs this."""
import contextlib
import os
import shutil
import signal
import subprocess

import pytest

from product import BIN, ROOT, Report
from recorder import eventually
from sshd import free_port

BUILD = ROOT / "build"
# On arm64, BPF sees what sockets carry only from Linux 6.3.
GUESTS = {"x86_64": ("amd64", "linux-image-cloud-amd64"),
          "aarch64": ("arm64", "linux-image-6.12-cloud-arm64")}
PIPELINE = "/bin/head -c 4000000 /dev/urandom >/tmp/data; " \
    "while /bin/cat /tmp/data; do :; done | /bin/gzip -9 | /bin/sha256sum"
ALONE = """
test -z "$(find / -xdev -name '*.so*')"
recorder=/usr/bin/whywait-record-{machine}
sh -c '{pipeline}' &
until pidof gzip; do sleep 1; done
for backend in bpf tracefs; do
    $recorder --backend $backend --bundle -p $(pidof cat gzip sha256sum | tr ' ' ,) -d 3 -o $backend
done

mkdir /etc
echo user:x:1000:1000::/home/user:/bin/sh >/etc/passwd
printf 'user:x:1000:\\nstaff:x:50:user\\n' >/etc/group
printf 'passwd: sss\\ngroup: sss\\n' >/etc/nsswitch.conf
cd /tmp
SUDO_UID=1000 SUDO_GID=1000 $recorder -- sh -c 'echo $HOME; grep Groups /proc/self/status' \\
    >/results/known
SUDO_UID=1001 SUDO_GID=1001 $recorder -o other -- true 2>/results/unknown
"""
SERVING = """
mkdir -p /etc /root/.ssh
chmod 755 /
mount -t tmpfs -o noexec none /run
echo root:x:0:0::/root:/bin/sh >/etc/passwd
echo '{key}' >/root/.ssh/authorized_keys
ip address add 10.0.2.15/24 dev eth0
ip link set eth0 up
sh -c '{pipeline}' &
until pidof gzip; do sleep 1; done
mkdir /etc/dropbear
dropbear -R -s
echo guest: listening
until [ -e /tmp/done ]; do sleep 1; done
sleep 1
find /root /run /tmp /var -name 'whywait*' >left
"""
SSH = """#!/bin/sh
exec {ssh} -F none -p {port} -i {folder}/key -oIdentityAgent=none -oBatchMode=yes \\
    -oStrictHostKeyChecking=accept-new -oUserKnownHostsFile={folder}/known_hosts "$@"
"""

pytestmark = pytest.mark.parametrize("machine", GUESTS)


def root_for(machine):
    """Where the guest's busybox and ssh server come from."""
    root = BUILD / f"bare-root-{machine}"
    if not root.exists():
        subprocess.run([ROOT / "tests/guest/unpack", GUESTS[machine][0], root, "busybox-static",
                        "dropbear-bin"], check=True)
    return root


@contextlib.contextmanager
def guest(machine, folder, script, program, **settings):
    """Leaving waits for the script's end, and then its results are in the folder."""
    (folder / "script").write_text(script)
    environment = {**os.environ, "GUEST_BARE": "yes", "GUEST_CPUS": "1", "GUEST_SECONDS": "600",
                   "GUEST_ROOT": str(root_for(machine)), "GUEST_PROGRAMS": str(program), **settings}
    with subprocess.Popen([ROOT / "tests/guest/boot", BIN, GUESTS[machine][1], folder / "script",
                           folder], env=environment, start_new_session=True) as boot:
        try:
            yield boot
            assert boot.wait() == 0
        finally:
            if boot.poll() is None:
                os.killpg(boot.pid, signal.SIGTERM)


def check_answer(recording, backend):
    report = Report(recording)
    assert report.recording["backend"] == backend and report.recording["complete"]
    assert report.verdict == "limited" and report.top[0].endswith("gzip"), report
    assert report.top[1] == "cpu" and report.first["limits"][0]["stack"], report


def test_it_records_where_there_is_only_busybox(machine, tmp_path):
    with guest(machine, tmp_path, ALONE.format(machine=machine, pipeline=PIPELINE),
               BUILD / f"static/whywait-record-{machine}"):
        pass
    for backend in "bpf", "tracefs":
        check_answer(tmp_path / backend, backend)
    assert (tmp_path / "known").read_text().split() == ["/home/user", "Groups:", "50", "1000"]
    assert "no account is found for user 1001" in (tmp_path / "unknown").read_text()


def test_it_is_copied_to_a_host_that_lacks_one(machine, tmp_path, monkeypatch):
    port, console = free_port(), tmp_path / "console.log"
    shutil.copytree(BUILD / "static", tmp_path / "lib/whywait")
    (tmp_path / "bin").mkdir()
    recorder = shutil.copy(BIN / "whywait-record", tmp_path / "bin")
    if machine == os.uname().machine:
        # A static recorder needs no other file for a host like its own.
        os.replace(tmp_path / f"lib/whywait/whywait-record-{machine}", recorder)
    (tmp_path / "bin/ssh").write_text(SSH.format(ssh=shutil.which("ssh"), port=port,
                                                 folder=tmp_path))
    (tmp_path / "bin/ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-C", "", "-f", tmp_path / "key"],
                   check=True)
    script = SERVING.format(key=(tmp_path / "key.pub").read_text().strip(), pipeline=PIPELINE)
    with guest(machine, tmp_path, script, root_for(machine) / "usr/sbin/dropbear",
               GUEST_SSH_PORT=str(port)) as boot:
        eventually(lambda: boot.poll() is not None or
                   console.exists() and b"\nguest: listening" in console.read_bytes(), 600)
        done = subprocess.run([recorder, "--hosts", "root@127.0.0.1", "--copy-recorder", "--comm",
                               "gzip", "-d", "3", "-o", tmp_path / "data"], text=True,
                              capture_output=True)
        assert done.returncode == 0, done.stderr
        assert "using a copy of whywait-record in /root/" in done.stderr
        subprocess.run(["ssh", "root@127.0.0.1", "touch /tmp/done"], check=True)
    check_answer(tmp_path / "data/127.0.0.1", "bpf")
    assert (tmp_path / "left").read_text() == ""
