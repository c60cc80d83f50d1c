"""Front servers whose slow requests are due to the application behind them."""
import contextlib
import shutil
import sys

from lab import servers
from lab.real_programs import PROGRAMS
from lab.real_web import free_port, nginx
from lab.tail import Tail, build_c, in_answer
from lab.tail_load import Load


class Backend(Tail):
    """A connection for each request, on both hops. Only the front is the recording's target.

    The switch asks for a path that needs no token.
    """

    name = "tail-backend"
    truth = "behind haproxy, gunicorn's one worker sleeps now and then to renew a token"
    needs = ("/usr/sbin/haproxy", "gunicorn")
    culprits = ("gunicorn*",)
    resource = "timer"
    shown = "nanosleep"
    load = Load(request="/renew", rate=300, connections=20, fresh=True)

    def build(self):
        shutil.copy(PROGRAMS / "stock.py", self.folder)

    def load_of(self, eased):
        return self.load._replace(request="/") if eased else self.load

    @contextlib.contextmanager
    def server(self, eased):
        backend = free_port()
        with servers.serving(self.folder,
                             ["gunicorn", f"--bind=127.0.0.1:{backend}", "stock:renewing"],
                             servers.listening(backend)):
            self.address = free_port()
            servers.haproxy_settings(self.folder, self.address, backend)
            with servers.serving(self.folder, ["/usr/sbin/haproxy", "-db", "-f", "settings"],
                                 servers.listening(self.address)) as pid:
                yield [pid]


class Tls(Tail):
    """Kept connections on both hops; the second is a Unix socket, with a thread for each.

    The handshakes come before the recording, since by lengths and times they look like requests.
    The switch rebuilds with the table unlocked.
    """

    name = "tail-tls"
    truth = "behind nginx with TLS, a thread rebuilds the application's table under a write lock"
    needs = ("/usr/sbin/nginx", "openssl")
    culprits = ("rebuilder",)
    resource = "cpu"
    function = "rebuild_tariffs"
    load = Load("https", connections=100)
    SITE = """
        keepalive_requests 100000;
        upstream tariffs {{ server unix:{socket}; keepalive 100; }}
        server {{
            listen 127.0.0.1:{port} ssl; ssl_certificate certificate; ssl_certificate_key key;
            location / {{
                proxy_pass http://tariffs; proxy_http_version 1.1; proxy_set_header Connection "";
            }}
        }}
    """

    def build(self):
        build_c(self.folder, "tariffs.c")
        servers.output_of("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj",
                          "/CN=localhost", "-keyout", "key", "-out", "certificate",
                          cwd=self.folder, **servers.hand_to_nobody(self.folder))

    @contextlib.contextmanager
    def server(self, eased):
        self.address = free_port()
        socket = self.folder / f"socket-{self.address}"
        servers.nginx_settings(self.folder, self.SITE.format(socket=socket, port=self.address))
        with (servers.serving(self.folder, ["./tariffs", socket, int(not eased)],
                              ["test", "-S", socket],
                              **servers.hand_to_nobody(self.folder)) as application,
              nginx(self.folder, servers.listening(self.address)) as front):
            yield [front, application]


class Expiry(Tail):
    """The switch lets Varnish serve the stale page while it fetches the new one."""

    name = "tail-expiry"
    truth = "Varnish's one page expires each second, and all requests wait for the slow origin"
    needs = ("/usr/sbin/varnishd", "node")
    culprits = ("node",)
    shown = in_answer(r"\bnode\b")
    load = Load(rate=250, connections=64, casual=True)
    SETTINGS = """
        vcl 4.1;
        backend origin {{ .host = "127.0.0.1"; .port = "{origin}"; }}
        sub vcl_backend_response {{ set beresp.ttl = 1s; set beresp.grace = {grace}s; }}
    """

    @contextlib.contextmanager
    def installed(self):
        self.origin = free_port()
        with servers.serving(self.folder, ["node", PROGRAMS / "distant.js", self.origin, 150],
                             servers.listening(self.origin)) as self.pid:
            yield

    @contextlib.contextmanager
    def server(self, eased):
        self.address = free_port()
        settings = self.folder / "settings"
        settings.write_text(self.SETTINGS.format(origin=self.origin, grace=60 if eased else 0))
        command = ["/usr/sbin/varnishd", "-F", "-j", "none", "-T", "none", "-s", "malloc,32m",
                   "-n", self.folder / str(self.address), "-a", f"127.0.0.1:{self.address}",
                   "-f", settings]
        with servers.serving(self.folder, command, servers.listening(self.address)) as cache:
            yield [cache, self.pid]

    def is_cause(self, report, limit, seen):
        """The origin stands for a distant one, so how it spends the time does not matter."""
        return self.is_culprit(report, limit["vertex"])


class Helper(Tail):
    """The switch runs five helpers. The lookups stay as slow, but few requests need one."""

    name = "tail-helper"
    truth = "requests queue in Squid for its one URL helper, which makes a 150 ms call each second"
    needs = ("/usr/sbin/squid", "node")
    culprits = ("directory", "screener.py", "python*")
    shown = in_answer(r"Try:[^.]*\b(?:more|another|second)\b[^.]*screener")
    load = Load(rate=200, connections=64, side="/new")
    SETTINGS = """
        http_port 127.0.0.1:{port} accel
        cache_peer 127.0.0.1 parent {origin} 0 originserver no-query no-digest no-netdb-exchange
        never_direct allow all
        http_access allow all
        cache deny all
        url_rewrite_program {python} {folder}/screener.py {directory}
        url_rewrite_children {helpers} startup={helpers} queue-size=500
        visible_hostname proxy.test
        dns_nameservers 127.0.0.1
        pinger_enable off
        pid_filename none
        access_log none
        cache_log {folder}/errors
        shutdown_lifetime 0 seconds
    """

    def build(self):
        shutil.copy(PROGRAMS / "screener.py", self.folder)

    def load_of(self, eased):
        return self.load

    @contextlib.contextmanager
    def installed(self):
        self.ports = {}
        with contextlib.ExitStack() as started:
            for name, delay_ms in ("origin", 1), ("directory", 150):
                self.ports[name] = port = free_port()
                command = ["node", f"--title={name}", PROGRAMS / "distant.js", port, delay_ms]
                started.enter_context(
                    servers.serving(self.folder, command, servers.listening(port)))
            yield

    @contextlib.contextmanager
    def server(self, eased):
        self.address = free_port()
        (self.folder / "settings").write_text(self.SETTINGS.format(
            port=self.address, folder=self.folder, python=sys.executable,
            helpers=5 if eased else 1, **self.ports))
        # Its shared memory is called by this name, and must not be another Squid's.
        command = ["/usr/sbin/squid", "-N", "-n", f"lab{self.address}", "-f", "settings"]
        with servers.serving(self.folder, command, servers.listening(self.address),
                             **servers.hand_to_nobody(self.folder)) as pid:
            yield [pid]

    def is_cause(self, report, limit, seen):
        """The helper is the holder, or what it waits for."""
        return self.is_culprit(report, limit["vertex"])


CASES = [Backend(), Tls(), Expiry(), Helper()]
