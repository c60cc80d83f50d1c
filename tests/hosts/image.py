"""The kernel and the initramfs that all guests boot, and the keys for their sshd."""
import os
import shutil
import subprocess
from pathlib import Path

from product import BIN, ROOT, WORKLOAD

# The cloud kernels lack 9p.
KERNEL_PACKAGE = os.environ.get("WHYWAIT_KERNEL") or "linux-image-amd64"
MODULES = ("virtio_pci", "virtio_net", "9pnet_virtio", "9p", "crc32c_generic", "nvme", "ext4",
           "sch_netem", "nft_chain_nat", "nft_nat", "nft_masq")
FOLDERS = ("busybox", "modules", "proc", "sys", "dev", "tmp", "data", "usr", "root", "run/sshd",
           "etc/ssh", "var/tmp", "var/log/nginx", "var/lib/nginx")
USERS = """root:*:0:0::/root:/bin/sh
sshd:*:100:65534::/run/sshd:/bin/false
postgres:*:101:65534::/data:/bin/sh
nobody:*:65534:65534::/:/bin/false
"""
SSHD_CONFIG = """HostKey /etc/ssh/key
AuthorizedKeysFile /etc/ssh/user.pub
PasswordAuthentication no
StrictModes no
MaxSessions 50
SetEnv PATH={programs}:/usr/sbin:/usr/bin:/busybox
"""


def output_of(*command, **options):
    path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE,
                          env=os.environ | {"PATH": path}, **options).stdout


class Image:
    def __init__(self, folder):
        self.kernel_root = ROOT / "build/kernels" / KERNEL_PACKAGE
        if not self.kernel_root.exists():
            output_of(ROOT / "tests/guest/unpack", "amd64", self.kernel_root, KERNEL_PACKAGE)
        [self.kernel] = self.kernel_root.glob("boot/vmlinuz-*")
        self.initramfs, self.key = folder / "initramfs", folder / "key"
        self.known_hosts = folder / "known_hosts"
        root = folder / "root"
        for name in FOLDERS:
            (root / name).mkdir(parents=True)
        for name in ("bin", "sbin", "lib", "lib64"):
            (root / name).symlink_to(f"usr/{name}")
        self.add_modules(root / "modules")
        self.add_programs(root, folder / "bin")
        self.add_accounts(root / "etc", folder / "bin")
        names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
        self.initramfs.write_bytes(output_of("cpio", "-o", "-H", "newc", "-R", "0:0", "--quiet",
                                             cwd=root, input=names.encode()))

    def add_modules(self, folder):
        """With what each needs, numbered in the order of loading."""
        version = self.kernel.name.removeprefix("vmlinuz-")
        if not (self.kernel_root / "lib/modules" / version / "modules.dep").exists():
            output_of("depmod", "-b", self.kernel_root, version)
        lines = output_of("modprobe", "-a", "-d", self.kernel_root, "-S", version,
                          "--show-depends", *MODULES, text=True).splitlines()
        files = dict.fromkeys(line.split()[1] for line in lines if line.startswith("insmod"))
        for number, file in enumerate(files, 100):
            (folder / f"{number}.ko").write_bytes(output_of("xz", "-dcf", file))

    @staticmethod
    def add_programs(root, programs):
        """They have the same path inside and outside, so that their symbols are found."""
        programs.mkdir()
        for program in (BIN / "whywait", BIN / "whywait-record", WORKLOAD):
            shutil.copy(program, programs)
        shutil.copytree(programs, root / programs.relative_to("/"))
        shutil.copy(shutil.which("busybox"), root / "busybox")
        shutil.copy(Path(__file__).with_name("init"), root)
        shutil.copy("/etc/ld.so.cache", root / "etc")

    def add_accounts(self, etc, programs):
        for key in (self.key, etc / "ssh/key"):
            output_of("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key)
        shutil.copy(self.key.with_suffix(".pub"), etc / "ssh/user.pub")
        self.known_hosts.write_text("guest " + (etc / "ssh/key.pub").read_text())
        (etc / "ssh/sshd_config").write_text(SSHD_CONFIG.format(programs=programs))
        (etc / "passwd").write_text(USERS)
        (etc / "group").write_text("root:x:0:\nnogroup:x:65534:\n")
        (etc / "hosts").write_text("127.0.0.1 localhost\n")
