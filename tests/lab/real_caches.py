"""A cache that keeps nothing, before a slow origin."""
from lab.case import Judgement
from lab.real_calls import Caller


class VarnishCookie(Caller):
    """The twin drops the cookie."""

    name = "varnish-cookie"
    truth = "a cookie makes Varnish pass each request on, to an origin that takes 20 ms"
    needs = ("/usr/sbin/varnishd", "node")
    culprits = ("node",)
    resource = "timer"
    delay_ms = 20
    wrk_options = ("--header", "Cookie: analytics=1")
    SETTINGS = """
        vcl 4.1;
        backend origin {{ .host = "127.0.0.1"; .port = "{api}"; }}
        sub vcl_recv {{ {drop} }}
    """

    def command(self, port, api, eased):
        settings = self.folder / f"{port}.vcl"
        settings.write_text(self.SETTINGS.format(api=api, drop="unset req.http.Cookie;" * eased))
        return ["/usr/sbin/varnishd", "-F", "-j", "none", "-T", "none", "-s", "malloc,64m",
                "-n", self.folder / str(port), "-a", f"127.0.0.1:{port}", "-f", settings]

    def judge(self, report):
        right, limit = super().judge(report)
        return Judgement(right and any("calls" in fix["text"] and "cache" in fix["text"]
                                       for fix in report.first["fixes"]), limit)


CASES = [VarnishCookie()]
