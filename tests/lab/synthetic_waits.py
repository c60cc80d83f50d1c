"""Small programs with a plain limit, and a wait that is easy to misread."""
import contextlib

from lab.workload import Workload, words_of

BOTH_WAYS = ("command", "attach")


class PingPong(Workload):
    def evidence(self, report):
        """The client does next to nothing, but each of its wake-ups brings it a reply."""
        return "false" not in words_of(report.first)


class OnePlace(Workload):
    def __init__(self, manner, how, verdict="limited"):
        super().__init__(f"place-{manner}", f"one row for one sleep, {how}", ["fetcher*"], "timer",
                         [verdict], program="one-place", argument=manner)

    def evidence(self, report):
        return sum(limit["resource"] == "timer" for limit in report.first["limits"]) == 1


class Appends(Workload):
    CALLS = 1000

    @contextlib.contextmanager
    def prepared(self, folder):
        self.argument = folder / "journal"
        yield

    def evidence(self, report):
        thread = report.thread("appender")
        true_rate = self.CALLS / (thread["to_s"] - thread["from_s"])
        rates = [limit["rate_per_s"] for limit in report.first["limits"]
                 if (limit["call"], limit["resource"]) == ("fdatasync", "disk")]
        return len(rates) == 1 and (rates[0] is None or abs(rates[0] / true_rate - 1) < 0.15)


CASES = [
    Workload("long-queue", "200 workers queue for longer than the recording; the holder computes",
             ["worker-*"], "cpu", ["serialised"], ways=["attach"]),
    Workload("idle-pool", "the holder of a mutex sleeps, beside 200 idle threads",
             ["worker-*"], "timer", ["serialised"], ways=BOTH_WAYS),
    Workload("exit-path", "the jobs sleep; an idle helper is the last of each to die",
             ["job"], "timer", ways=BOTH_WAYS),
    Workload("jitter", "the server sleeps for a random time in each request",
             ["server"], "timer", ways=BOTH_WAYS),
    PingPong("ping-pong", "the server computes, on its client's CPU; no wake-up is false",
             ["server"], "cpu"),
    Appends("appends", "fdatasync, in one row, at its true rate or with none",
            ["appender"], "disk"),
    OnePlace("unrolled", "which the compiler has copied"),
    OnePlace("recursive", "at the bottom of a recursion whose depth varies"),
    OnePlace("afar", "whose callers differ far out"),
    OnePlace("unfair", "under a lock that its holder takes again", "serialised"),
]
