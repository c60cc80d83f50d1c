"""A server and its client at the ends of a slow link, each in a network namespace of the lab's."""
import contextlib
import subprocess

from lab import servers
from lab.case import Judgement, Unavailable
from lab.real_web import Web, nginx_command
from lab.servers import output_of, require

SERVER, CLIENT = "192.0.2.1", "192.0.2.2"


@contextlib.contextmanager
def namespace(name):
    made = subprocess.run(["ip", "netns", "add", name], capture_output=True, text=True)
    if made.returncode:
        raise Unavailable(made.stderr.strip())
    try:
        yield name
    finally:
        output_of("ip", "netns", "delete", name)


@contextlib.contextmanager
def thin_link(name, rate):
    """Yields the words that run a command at the server's end, and those for the client's."""
    require("ip", "/usr/sbin/tc")
    with namespace(f"{name}-server") as near, namespace(f"{name}-client") as far:
        output_of("ip", "-n", near, "link", "add", "thin0", "type", "veth",
                  "peer", "name", "far0", "netns", far)
        for space, device, address in (near, "thin0", SERVER), (far, "far0", CLIENT):
            output_of("ip", "-n", space, "address", "add", f"{address}/24", "dev", device)
            output_of("ip", "-n", space, "link", "set", device, "up")
        output_of("/usr/sbin/tc", "-n", near, "qdisc", "add", "dev", "thin0", "root",
                  "tbf", "rate", rate, "burst", "64k", "latency", "200ms")
        yield [["ip", "netns", "exec", space] for space in (near, far)]


class NginxThinLink(Web):
    """The switch has the client accept gzip."""

    name = "nginx-thin-link"
    truth = "nginx fills a link of 100 Mbit/s with pages of 100 KB, which it could compress"
    halves = False
    ways = ("attach",)
    seconds = 1
    clients = 16
    URL = f"http://{SERVER}/"

    @contextlib.contextmanager
    def server(self):
        require("ab", "wrk", "/usr/sbin/nginx")
        servers.nginx_settings(self.folder,
                               f"server {{ listen {SERVER}:80; root .; sendfile on; gzip on; }}")
        (self.folder / "index.html").write_text(
            output_of("seq", "--format=<tr><td>product %.0f</td><td>in stock</td></tr>", 2100))
        # Only root may enter a namespace, so nginx drops its rights by itself.
        with (thin_link(self.folder.name, "100mbit") as (at_server, self.at_client),
              servers.serving(self.folder, [*at_server, *nginx_command(self.folder)],
                              [*self.at_client, "ab", self.URL]) as pid):
            yield pid

    def client(self, seconds, eased=False):
        return [*self.at_client, "wrk", "--threads=1", f"--connections={self.clients}",
                f"--duration={seconds}", "--header",
                f"Accept-Encoding: {'gzip' if eased else 'identity'}", self.URL]

    def judge(self, report):
        limit = next(iter(report.first["limits"]), None)
        return Judgement(bool(limit) and limit["resource"] == "network"
                         and "saturated" in report.first["summary"])


CASES = [NginxThinLink()]
