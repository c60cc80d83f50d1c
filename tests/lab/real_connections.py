"""Programs that lose their time in opening connections."""
import contextlib
import sys

from lab import servers
from lab.case import Judgement
from lab.real_batches import Catalogue, CauseOfFix
from lab.real_programs import PROGRAMS
from lab.real_settings import Twins
from lab.real_web import Web, free_port, nginx
from lab.servers import nginx_settings, output_of, require


class TlsHandshakes(CauseOfFix, Web):
    name = "tls-handshakes"
    truth = "a Python client opens a new TLS connection to nginx for each request"
    cause = "net.connect"
    seconds = 1
    SITE = """
        server {{
            listen 127.0.0.1:{} ssl; ssl_certificate certificate; ssl_certificate_key key;
            return 200 ok;
        }}
    """

    def server(self):
        require("openssl", "/usr/sbin/nginx")
        self.port = free_port()
        output_of("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=lab",
                  "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "certificate",
                  cwd=self.folder, **servers.hand_to_nobody(self.folder))
        nginx_settings(self.folder, self.SITE.format(self.port))
        return nginx(self.folder, self.client(0.01))

    def client(self, seconds, eased=False):
        return [sys.executable, PROGRAMS / "fetcher.py", self.port, seconds,
                self.folder / "certificate", int(eased)]


class ProxyConnects(Twins):
    name = "proxy-connects"
    truth = "nginx opens a new connection to its upstream for each request"
    needs = ("/usr/sbin/nginx",)
    clients = 16
    BACKEND = "server {{ listen 127.0.0.1:{}; return 200 ok; }}"
    PROXY = """
        upstream backend {{ server 127.0.0.1:{backend}; {pool} }}
        server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass http://backend; {keep} }} }}
    """
    KEEP = 'proxy_http_version 1.1; proxy_set_header Connection "";'

    @contextlib.contextmanager
    def twin(self, folder, port, eased):
        backend, behind = free_port(), folder / "backend"
        behind.mkdir()
        nginx_settings(behind, self.BACKEND.format(backend))
        nginx_settings(folder, self.PROXY.format(
            port=port, backend=backend, pool="keepalive 32;" * eased, keep=self.KEEP * eased))
        with nginx(behind, self.ab(port=backend)), nginx(folder, self.ab(port=port)) as pid:
            yield pid

    def judge(self, report):
        return Judgement(any(fix["cause"] == "net.connect" for fix in report.first["fixes"]))


class PostgresConnects(CauseOfFix, Catalogue):
    name = "postgres-connects"
    truth = "each request opens a connection to PostgreSQL, which starts a process for it"
    cause = "process.start"
    says = ("connection",)
    workers = 4
    paths = ("/fresh", "/kept")


class JavaBacklog(CauseOfFix, Twins):
    name = "java-backlog"
    truth = "bursts of 40 connections overflow a backlog of 4, and are tried again after a second"
    needs = ("java", "javac", "node")
    cause = "tcp.accept_queue"
    seconds = 2

    def build(self):
        output_of("javac", "-d", self.folder, PROGRAMS / "Quotes.java")

    def twin(self, folder, port, eased):
        return self.serving(folder, port, "java", "-cp", "..", "Quotes", port, 1024 if eased else 4)

    def client(self, seconds, eased=False):
        return ["node", PROGRAMS / "bursts.js", self.ports[eased], seconds]


CASES = [TlsHandshakes(), ProxyConnects(), PostgresConnects(), JavaBacklog()]
