"""Servers that speak HTTP on the loopback interface, loaded by ab or wrk."""
import contextlib
import socket

from lab import servers
from lab.case import Judgement
from lab.real_programs import PROGRAMS
from lab.real_servers import Served, number_in
from lab.servers import output_of, require


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def apache_command(folder):
    return ["/usr/sbin/apache2", "-d", folder, "-f", "settings", "-DFOREGROUND"]


def apache(folder, probe):
    # It signals its whole process group when it stops.
    return servers.serving(folder, apache_command(folder), probe, start_new_session=True,
                           **servers.hand_to_nobody(folder))


def nginx_command(folder):
    return ["/usr/sbin/nginx", "-p", folder, "-c", "settings", "-e", "errors"]


def nginx(folder, probe):
    return servers.serving(folder, nginx_command(folder), probe, **servers.hand_to_nobody(folder))


class Web(Served):
    ways = ("command",)
    clients = 8

    def ab(self, *options, path="/", port=None):
        return ["ab", "-q", "-l", *options, f"http://127.0.0.1:{port or self.port}{path}"]

    def wrk(self, seconds, *options, path="/", port=None):
        return ["wrk", "--threads=1", f"--connections={self.clients}", f"--duration={seconds}",
                *options, f"http://127.0.0.1:{port or self.port}{path}"]

    def request(self, eased):
        """Returns ab's further options, and the path."""
        raise NotImplementedError

    def client(self, seconds, eased=False):
        options, path = self.request(eased)
        return self.ab("-c", self.clients, "-t", seconds, "-n", 10 ** 6, *options, path=path)

    def throughput(self, eased):
        said = output_of(*self.client(self.seconds, eased))
        assert "Non-2xx" not in said, said
        return number_in(said, r"Requests(?: per second|/sec): *([\d.]+)")

    def judge(self, report):
        limit = self.true_limit(report)
        return Judgement(report.verdict in ("limited", "serialised")
                         and [limit] == report.first["limits"][:1], limit)


class ApacheCgi(Web):
    name = "apache-cgi"
    truth = "the sleep in a CGI script, with two workers"
    culprits = ("sleep",)
    resource = "timer"
    SETTINGS = """
        LoadModule mpm_prefork_module /usr/lib/apache2/modules/mod_mpm_prefork.so
        LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
        LoadModule cgi_module /usr/lib/apache2/modules/mod_cgi.so
        ServerName localhost
        Listen 127.0.0.1:{port}
        PidFile pid
        ErrorLog errors
        DocumentRoot .
        SetHandler cgi-script
        Options ExecCGI
        StartServers 2
        MaxRequestWorkers 2
    """

    def server(self):
        require("ab", "/usr/sbin/apache2")
        self.port = free_port()
        (self.folder / "settings").write_text(self.SETTINGS.format(port=self.port))
        (self.folder / "nap").write_text('#!/bin/sh\nsleep "$1"\nprintf "Status: 200\\n\\n"\n')
        (self.folder / "nap").chmod(0o755)
        return apache(self.folder, self.ab(path="/nap?0"))

    def request(self, eased):
        return [], f"/nap?{0.01 if eased else 0.02}"


class NginxNode(Web):
    name = "nginx-node"
    truth = "the Node.js backend computes, behind an nginx proxy"
    culprits = ("node",)
    resource = "cpu"
    SETTINGS = """
        daemon off; pid pid; events {{}}
        http {{
            access_log off;
            client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
            uwsgi_temp_path temp; scgi_temp_path temp;
            server {{ listen 127.0.0.1:{0}; location / {{ proxy_pass http://127.0.0.1:{1}; }} }}
        }}
    """

    @contextlib.contextmanager
    def server(self):
        require("ab", "node", "/usr/sbin/nginx")
        backend = free_port()
        with servers.serving(self.folder, ["node", PROGRAMS / "backend.js", backend],
                             self.ab(path="/1", port=backend)):
            self.port = free_port()
            (self.folder / "settings").write_text(self.SETTINGS.format(self.port, backend))
            with nginx(self.folder, self.ab(path="/1")) as pid:
                yield pid

    def request(self, eased):
        return [], f"/{5000 if eased else 10000}"


class Etcd(Web):
    """The switch is a second server that never syncs, so it removes the item."""

    name = "etcd"
    truth = "the sync of its write-ahead log"
    halves = False
    culprits = ("etcd",)
    resource = "disk"
    clients = 1

    def etcd(self, port, *options):
        url, peer = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{free_port()}"
        command = ["etcd", f"--data-dir={port}", f"--listen-client-urls={url}",
                   f"--advertise-client-urls={url}", f"--listen-peer-urls={peer}",
                   f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}",
                   "--enable-v2", *options]
        return servers.serving(self.folder, command, self.ab(path="/health", port=port))

    @contextlib.contextmanager
    def server(self):
        require("ab", "etcd")
        (self.folder / "value").write_text("value=1")
        self.port = free_port()
        with self.etcd(self.port) as pid:
            yield pid

    def request(self, eased):
        form = "application/x-www-form-urlencoded"
        return ["-k", "-u", self.folder / "value", "-T", form], "/v2/keys/a"

    def throughput(self, eased):
        if not eased:
            return super().throughput(eased)
        syncing, self.port = self.port, free_port()
        with self.etcd(self.port, "--unsafe-no-fsync"):
            rate = super().throughput(eased)
        self.port = syncing
        return rate


CASES = [ApacheCgi(), NginxNode(), Etcd()]
