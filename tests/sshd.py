"""A real sshd on loopback that stands for several hosts. Its accounts, sudoers and keys exist only
in a mount namespace of its own."""
import contextlib
import ctypes
import os
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

from product import BIN
from recorder import eventually, running

PASSWORD = "open sesame"
USERS = {"root": 0, "chief": 0, "sshd": 60000, "sudoer": 60001, "plain": 60002,
         "admin": 60003}
ENTER = """
mount --bind passwd /etc/passwd && mount --bind sudoers /etc/sudoers || exit
mount -t tmpfs -o mode=755 none /run && mkdir /run/sshd || exit
for installed in /usr/bin/whywait-record /usr/local/bin/whywait-record; do
    [ ! -e $installed ] || mount --bind /dev/null $installed
done
exec /usr/sbin/sshd -D -f "$PWD/sshd_config" -E "$PWD/log"
"""
SERVER = """
ListenAddress 127.0.0.1:{port}
HostKey {folder}/key
AuthorizedKeysFile {folder}/key.pub
ForceCommand . {folder}/login
PidFile none
StrictModes no
UsePAM no
PermitRootLogin yes
AcceptEnv ROLE
"""
LOGIN = """
export PATH={folder}/remote:/bin TMPDIR={folder}/tmp {options}
[ -z "$ROLE" ] || . {folder}/$ROLE.sh
exec sh -c "$SSH_ORIGINAL_COMMAND"
"""
CLIENT = """
Host *
    HostName 127.0.0.1
    Port {port}
    User chief
    IdentityFile {folder}/key
    IdentityAgent none
    UserKnownHostsFile {folder}/known_hosts
    HostKeyAlias test
    KexAlgorithms curve25519-sha256
"""
# ssh takes its configuration from the account's home, whatever $HOME says.
WRAPPER = """#!/bin/sh
printf '%s\\n' $$ "$@" > {folder}/calls/$$
exec {ssh} -F {folder}/ssh_config "$@"
"""


def hashed(password):
    crypt = ctypes.CDLL("libcrypt.so.1").crypt
    crypt.restype = ctypes.c_char_p
    return crypt(password.encode(), b"$6$salt").decode()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    """Every name leads to it. 'tmp' is where the hosts keep their recordings."""

    def __init__(self, folder):
        self.folder, self.port, self.tmp = folder, free_port(), folder / "tmp"
        self.path = f"{folder}/local:{os.environ['PATH']}"
        for name in "local", "remote", "tmp", "calls":
            (folder / name).mkdir()
        self.tmp.chmod(0o1777)
        recorder = shutil.copy(BIN / "whywait-record", folder / "remote")
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / "key"], check=True)
        self.write("known_hosts", "test " + (folder / "key.pub").read_text())
        self.write("passwd", "".join(f"{name}:{hashed(PASSWORD)}:{uid}:{uid}::/:/bin/sh\n"
                                     for name, uid in USERS.items()))
        self.write("environment", f"TMPDIR={self.tmp}\n")
        self.write("sudoers", 'Defaults !fqdn, !syslog, env_keep="*SAN_OPTIONS"\n'
                   f"Defaults env_file={folder}/environment\n"
                   "admin ALL=(root) NOPASSWD: ALL\n"
                   f"sudoer ALL=(root) NOPASSWD: {recorder} --remote\n", 0o440)
        options = [f"{name}={shlex.quote(value)}" for name, value in os.environ.items()
                   if name.endswith("SAN_OPTIONS")]
        self.write("login", LOGIN.format(folder=folder, options=" ".join(options)))
        self.write("sshd_config", SERVER.format(folder=folder, port=self.port))
        self.write("local/ssh", WRAPPER.format(folder=folder, ssh=shutil.which("ssh")), 0o755)

    def write(self, name, text, mode=0o644):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(mode)

    def reset(self):
        for name in "tmp", "calls":
            subprocess.run(["find", self.folder / name, "-mindepth", "1", "-delete"], check=True)
        self.write("ssh_config", CLIENT.format(folder=self.folder, port=self.port))

    def configure(self, host, setting):
        self.write("ssh_config",
                   f"Host {host}\n    {setting}\n" + (self.folder / "ssh_config").read_text())

    def on_login(self, host, script):
        self.write(f"{host}.sh", script)
        self.configure(host, f"SetEnv ROLE={host}")

    def calls(self):
        """For each host that ssh was run for, the pid and then the arguments."""
        calls = [path.read_text().splitlines() for path in (self.folder / "calls").iterdir()]
        return {call[-2]: call for call in calls}


@contextlib.contextmanager
def sshd(folder):
    server, log = Server(folder), folder / "log"
    with running("unshare", "-m", "sh", "-c", ENTER, cwd=folder) as process:
        server.root = Path(f"/proc/{process.pid}/root")
        eventually(lambda: log.exists() and "listening" in log.read_text())
        yield server
