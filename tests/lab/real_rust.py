"""A tokio server whose handlers block. The answer must name the user's function."""
import os
import shutil
from pathlib import Path

from lab import servers
from lab.case import Judgement, Unavailable
from lab.real_programs import PROGRAMS
from lab.real_web import Web, free_port
from lab.servers import output_of, require
from product import whywait

REGISTRY = Path("/usr/share/cargo/registry")
OFFLINE = f"""
    [source.crates-io]
    replace-with = "debian"
    [source.debian]
    directory = "{REGISTRY}"
"""


class Tokio(Web):
    ways = ("attach",)
    clients = 16
    culprits = ("tokio-*",)
    resource = "timer"
    action = function = verdict = None
    rustc_flags = ""

    def server(self):
        require("cargo", "wrk")
        if not any(REGISTRY.glob("tokio-1.*")):
            raise Unavailable("librust-tokio-dev is not installed")
        crate = shutil.copytree(PROGRAMS / "tokio_shop", self.folder / "shop")
        (crate / ".cargo").mkdir()
        (crate / ".cargo/config.toml").write_text(OFFLINE)
        output_of("cargo", "build", "--release", "--offline", "--target-dir=target", cwd=crate,
                  env=os.environ | {"RUSTFLAGS": self.rustc_flags})
        self.port = free_port()
        return servers.serving(self.folder, [crate / "target/release/shop", self.port],
                               servers.listening(self.port))

    def client(self, seconds, eased=False):
        return self.wrk(seconds, path=f"/{self.action}/{5 if eased else 10}")

    def record(self, way, output):
        """The binary is gone by the time that the recording is judged."""
        super().record(way, output)
        whywait("bundle", output)

    def judge(self, report):
        limit = self.first_if_true(report)
        named = limit and limit["own_frame"] and limit["own_frame"]["function"]
        return Judgement(report.verdict == self.verdict and named == self.function, limit)


class TokioMutex(Tokio):
    name = "tokio-mutex"
    truth = "serialised by a std Mutex, which Stock::reserve holds across a sleep"
    action, function, verdict = "reserve", "shop::Stock::reserve", "serialised"


class TokioBlocking(Tokio):
    name = "tokio-blocking"
    truth = "the sleep in the async function quote, which blocks all four workers"
    action, function, verdict = "quote", "shop::quote", "limited"
    rustc_flags = "-Csymbol-mangling-version=v0"


CASES = [TokioMutex(), TokioBlocking()]
