"""A server that waits for a slow name server, in namespaces of the lab's."""
import contextlib

from lab import servers
from lab.case import Judgement, leading_fix
from lab.real_batches import CauseOfFix
from lab.real_programs import PROGRAMS
from lab.real_settings import Twins
from lab.real_web import apache_command
from lab.servers import require


@contextlib.contextmanager
def slow_resolver(folder):
    """Yields the words that run a command where it is the only source of names."""
    require("unshare", "nsenter", "ip", "node")
    (folder / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    # Otherwise /etc/hosts would name the client.
    (folder / "nsswitch.conf").write_text("hosts: dns\n")
    command = ["unshare", "--net", "--mount", "sh", "-ec",
               "ip link set lo up; mount --bind resolv.conf /etc/resolv.conf;"
               'mount --bind nsswitch.conf /etc/nsswitch.conf; exec node "$0"',
               PROGRAMS / "resolver.js"]
    with servers.serving(folder, command, ["test", "-e", folder / "ready"]) as pid:
        yield ["nsenter", f"--target={pid}", "--net", "--mount"]


class ApacheLookups(CauseOfFix, Twins):
    name = "apache-dns"
    truth = "HostnameLookups has Apache ask for each client's name, which takes 20 ms"
    needs = ("/usr/sbin/apache2",)
    culprits = ("apache2",)
    cause = "net.name_lookup"
    clients = 16
    SETTINGS = """
        LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
        LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
        ServerName localhost
        Listen 127.0.0.1:{port}
        User nobody
        Group nogroup
        PidFile pid
        ErrorLog errors
        CustomLog accesses "%h %r %s"
        DocumentRoot .
        HostnameLookups {lookups}
    """

    @contextlib.contextmanager
    def server(self):
        with slow_resolver(self.folder) as self.inside, super().server() as pid:
            yield pid

    def twin(self, folder, port, eased):
        (folder / "settings").write_text(
            self.SETTINGS.format(port=port, lookups="Off" if eased else "On"))
        (folder / "page").write_text("ok")
        # Only root may enter a namespace, so Apache drops its rights by itself.
        return servers.serving(folder, [*self.inside, *apache_command(folder)],
                               self.fetch(port), start_new_session=True)

    def fetch(self, port, *options):
        return [*self.inside, *self.ab(*options, path="/page", port=port)]

    def client(self, seconds, eased=False):
        """Unlike wrk, ab opens a connection for each request, and each costs a lookup."""
        return self.fetch(self.ports[eased], "-c", self.clients, "-t", seconds, "-n", 10 ** 6)

    def judge(self, report):
        return Judgement(super().judge(report).right
                         and self.is_culprit(report, leading_fix(report)["vertex"]))


CASES = [ApacheLookups()]
