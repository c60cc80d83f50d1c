"""Caches that keep nothing, before a slow origin."""
import re

from lab.case import Judgement
from lab.real_calls import Caller
from lab.real_workers import FixOfFirst


class Varnish(Caller):
    needs = ("/usr/sbin/varnishd", "node")
    delay_ms = 20
    SETTINGS = """
        vcl 4.1;
        backend origin {{ .host = "127.0.0.1"; .port = "{api}"; }}
        {rules}
    """

    def rules(self, eased):
        raise NotImplementedError

    def command(self, port, api, eased):
        settings = self.folder / f"{port}.vcl"
        settings.write_text(self.SETTINGS.format(api=api, rules=self.rules(eased)))
        return ["/usr/sbin/varnishd", "-F", "-j", "none", "-T", "none", "-s", "malloc,64m",
                "-n", self.folder / str(port), "-a", f"127.0.0.1:{port}", "-f", settings]


class VarnishCookie(Varnish):
    """The twin drops the cookie."""

    name = "varnish-cookie"
    truth = "a cookie makes Varnish pass each request on, to an origin that takes 20 ms"
    culprits = ("node",)
    resource = "timer"
    wrk_options = ("--header", "Cookie: analytics=1")

    def rules(self, eased):
        return "sub vcl_recv { unset req.http.Cookie; }" * eased

    def judge(self, report):
        right, limit = super().judge(report)
        return Judgement(right and any("calls" in fix["text"] and "cache" in fix["text"]
                                       for fix in report.first["fixes"]), limit)


class VarnishWaitingList(FixOfFirst, Varnish):
    """The twin remembers that the page cannot be cached, and so fetches it side by side."""

    name = "varnish-waiting-list"
    truth = "a ttl of 0 makes the requests for one page wait in Varnish for each other's fetch"
    culprits = ("cache-worker",)
    kind = "narrow_lock"
    clients = 16
    # The user has no lock to let go of.
    ADVICE = re.compile(r"(like|same|identical) (request|page|URL)|coalesc|waiting list")

    def rules(self, eased):
        keep = "set beresp.ttl = 2m; set beresp.uncacheable = true;" if eased else \
            "set beresp.ttl = 0s; set beresp.grace = 0s;"
        return f"sub vcl_backend_response {{ {keep} return (deliver); }}"

    def judge(self, report):
        return Judgement(super().judge(report).right
                         and "node" in map(report.name, report.first["chain"])
                         and bool(self.ADVICE.search(report.first["advice"])))


CASES = [VarnishCookie(), VarnishWaitingList()]
