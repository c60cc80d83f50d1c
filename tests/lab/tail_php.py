"""PHP's process manager behind nginx: with a session that stays locked, and healthy."""
import contextlib

from lab.real_php import Php
from lab.real_web import free_port
from lab.tail import Tail, first_screen, in_answer, waiting_of
from lab.tail_load import Load


class Site(Tail):
    """nginx closes a connection after 1,000 requests, so a run sends fewer."""

    needs = (*Php.needs, "ab")
    CHILDREN = 24

    def code(self, eased):
        raise NotImplementedError

    @contextlib.contextmanager
    def server(self, eased):
        self.address = free_port()
        with Php().site(self.folder, self.address, self.CHILDREN, self.code(eased)) as manager:
            yield [int((self.folder / "pid").read_text()), manager]


class Session(Site):
    """Each request is from one of five users. The switch closes the session before the call."""

    name = "tail-session"
    truth = "a slow export keeps its PHP session's file locked, and that user's requests wait"
    culprits = Php.culprits
    resource = "timer"
    shown = in_answer(r"\block")
    # The method marks an export, since the site passes no path on.
    load = Load(rate=200, connections=30, side="POST /")
    CODE = """
        session_save_path(__DIR__);
        session_id("user" . random_int(1, 5));
        session_start();
        $_SESSION["seen"] = time();
        if ($_SERVER["REQUEST_METHOD"] == "POST") {{
            {unlock}
            usleep(250000);
        }}
        echo "ok";
    """

    def code(self, eased):
        return self.CODE.format(unlock="session_write_close();" * eased)

    def load_of(self, eased):
        return self.load

    def is_cause(self, report, limit, seen):
        return super().is_cause(report, limit, seen) and waiting_of(limit)["call"] == "flock"


class Calm(Site):
    """The client's random pauses must not pass for stalls.

    Without the sleep, the client's own delays would be much of the p99 that it measures.
    """

    name = "tail-calm"
    truth = "no slow requests and no stalls: each takes PHP 5 ms, and they come at random"
    has_cause = False
    load = Load(rate=200, connections=30, casual=True)

    def code(self, eased):
        return 'usleep(5000); echo json_encode(array_map("md5", range(1, 100)));'

    def is_explained(self, report, service, seen):
        return (not any(each["slow"] for each in report.json["services"])
                and "STALLS" not in first_screen(report))


CASES = [Session(), Calm()]
