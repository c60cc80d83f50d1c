"""One guest in QEMU, and the commands that run in it."""
import contextlib
import shlex
import socket
import subprocess
import time

from hosts.image import output_of

BOOT_S = 240
LOGIN_S = 60
COMMAND_S = 240
FAST_IOPS = 5000
SSH_HOST = """Host {alias}
    HostName 127.0.0.1
    Port {port}
    User root
    IdentityFile {key}
    IdentitiesOnly yes
    IdentityAgent none
    HostKeyAlias guest
    UserKnownHostsFile {known_hosts}
    KexAlgorithms curve25519-sha256
    BatchMode yes
"""


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def await_true(check, what, seconds=COMMAND_S):
    deadline = time.monotonic() + seconds
    while not check():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.2)


class Guest:
    """It has one CPU: with more, QEMU now and then hangs as tracing rewrites the kernel's code."""

    def __init__(self, image, folder, date, cables):
        """Each cable is a pair of UDP ports, its own end first. They become eth1 and so on."""
        folder.mkdir()
        self.image, self.folder, self.port = image, folder, free_port()
        self.console = folder / "console.log"
        output_of("mkfs.ext4", "-q", "-O", "^has_journal", "-E", "lazy_itable_init=0",
                  folder / "disk", "512M")
        (folder / "ssh_config").write_text(
            self.ssh_host("guest") + f"    ControlPath {folder}/master\n")
        self.ssh = ["ssh", "-F", str(folder / "ssh_config"), "guest"]
        self.master = None
        self.qemu = subprocess.Popen(self.qemu_command(date, cables), stdin=subprocess.DEVNULL)

    def qemu_command(self, date, cables):
        # The control network reaches nothing, and is reached only from loopback.
        networks = [f"user,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{self.port}-:22"]
        networks += [f"socket,localaddr=127.0.0.1:{own},udp=127.0.0.1:{far}" for own, far in cables]
        command = [
            "qemu-system-x86_64", "-accel", "tcg", "-m", "1G", "-nodefaults", "-display", "none",
            "-no-reboot", "-rtc", f"base={date}", "-serial", f"file:{self.console}",
            "-monitor", f"unix:{self.folder}/monitor,server,nowait",
            "-kernel", self.image.kernel, "-initrd", self.image.initramfs,
            "-append", "console=ttyS0 tsc=reliable quiet panic=-1 mitigations=off ipv6.disable=1 "
            "cryptomgr.notests init_on_alloc=0",
            "-virtfs", "local,path=/usr,mount_tag=usr,security_model=none,readonly=on,"
            "multidevs=remap",
            "-drive", f"file={self.folder}/disk,format=raw,if=none,id=disk,cache=unsafe",
            "-device", "nvme,drive=disk,serial=disk"]
        for number, network in enumerate(networks):
            mac = f"52:54:00:{self.port >> 8:02x}:{self.port & 255:02x}:{number:02x}"
            command += ["-netdev", f"{network},id=n{number}",
                        "-device", f"virtio-net-pci,netdev=n{number},mac={mac},romfile="]
        return command

    def ssh_host(self, alias):
        return SSH_HOST.format(alias=alias, port=self.port, key=self.image.key,
                               known_hosts=self.image.known_hosts)

    def said(self):
        return self.console.read_text(errors="replace") if self.console.exists() else ""

    def is_ready(self):
        said = self.said()
        if self.qemu.poll() is not None:
            raise RuntimeError(f"a guest did not boot:\n{said}")
        return "guest: ready" in said

    def connect(self):
        """All commands share one connection, since each new one takes long under emulation."""
        await_true(self.is_ready, "a guest to boot", BOOT_S)
        await_true(self.try_to_connect, f"the sshd of {self.folder.name}", LOGIN_S)

    def try_to_connect(self):
        """sshd goes into the background before it listens, so the first try may be too early."""
        if not self.master or self.master.poll() is not None:
            self.master = subprocess.Popen([*self.ssh, "-q", "-M", "-N"], stdin=subprocess.DEVNULL)
        return (self.folder / "master").exists()

    def close(self):
        for process in filter(None, (self.master, self.qemu)):
            process.kill()
            process.wait()

    def monitor(self, command):
        with socket.socket(socket.AF_UNIX) as channel:
            channel.settimeout(COMMAND_S)
            channel.connect(str(self.folder / "monitor"))
            channel.sendall(f"{command}\n".encode())
            said = b""
            while said.count(b"(qemu)") < 2:
                more = channel.recv(4096)
                if not more:
                    raise RuntimeError(f"QEMU ended during '{command}'")
                said += more

    def limit_disk(self, iops=FAST_IOPS):
        self.monitor(f"block_set_io_throttle disk 0 0 0 {iops} 0 0")

    @contextlib.contextmanager
    def unplugged(self):
        """The link that ssh uses falls silent, and neither end is told."""
        self.monitor("set_link n0 off")
        try:
            yield
        finally:
            self.monitor("set_link n0 on")

    def shell(self, script, data=b""):
        """Returns the bytes that it prints."""
        done = subprocess.run([*self.ssh, f"set -e\n{script}"], input=data, capture_output=True,
                              timeout=COMMAND_S)
        if done.returncode:
            raise RuntimeError(f"in a guest: {script}\n{done.stderr.decode(errors='replace')}")
        return done.stdout

    def run(self, *command):
        return self.shell(shlex.join(map(str, command))).decode()

    def write(self, path, text):
        self.shell(f"cat >{shlex.quote(path)}", text.encode())

    def fetch(self, remote, local):
        local.mkdir(parents=True)
        output_of("tar", "-x", "--touch", "--no-same-owner", "-C", local,
                  input=self.shell(f"tar -c -C {shlex.quote(remote)} ."))

    def await_listener(self, port):
        listening = f":{port:04X} 00000000:0000 0A"
        await_true(lambda: listening in self.run("cat", "/proc/net/tcp"), f"port {port}")

    @contextlib.contextmanager
    def started(self, *command, stop="TERM"):
        """Yields the ssh process. Its remote_pid is the command's, and stdout has both outputs."""
        script = f"echo $$; exec {shlex.join(map(str, command))} 2>&1"
        with subprocess.Popen([*self.ssh, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              text=True, bufsize=1) as process:
            try:
                process.remote_pid = int(process.stdout.readline())
                yield process
                self.stop(process, stop)
            except BaseException:
                with contextlib.suppress(Exception):
                    self.stop(process, stop)
                raise
            finally:
                process.kill()

    def stop(self, process, signal):
        if process.poll() is None:
            self.shell(f"kill -{signal} {process.remote_pid} || true")
        process.wait(COMMAND_S)

    def read_clock(self):
        """Its monotonic clock against this machine's, from the quickest of many round trips."""
        readings = []
        with self.started("workload", "clock", 0) as clock:
            for _ in range(60):
                before = time.monotonic()
                clock.stdin.write("\n")
                own = int(clock.stdout.readline()) / 1e6
                after = time.monotonic()
                readings.append({"own_s": own, "true_s": (before + after) / 2,
                                 "error_s": (after - before) / 2})
        return min(readings, key=lambda reading: reading["error_s"])
