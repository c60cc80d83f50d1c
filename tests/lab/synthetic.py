"""Small programs that hold their own limit. They suit a machine with two or more CPUs."""
from lab.workload import Workload, words_of

EITHER = ("limited", "serialised")


class Barrier(Workload):
    def evidence(self, report):
        """Naming the whole pool would not find the straggler."""
        vertex = report.first["limits"][0]["vertex"]
        return [thread["name"] for thread in report.json["threads"]
                if thread["vertex"] == vertex] == ["solver-4"]


class Herd(Workload):
    def evidence(self, report):
        """The cost is spread over waking, switching and the lock, so no one item is the answer."""
        return any("worker" in note and "false" in note for note in report.first["notes"])


class Phases(Workload):
    def evidence(self, report):
        return report.first["phase"] == 2 and any(
            finding["phase"] == 1 and report.item(finding["limits"][0])[:2] == ("loader", "timer")
            for finding in report.findings)


class Deadlock(Workload):
    def evidence(self, report):
        return all(name in words_of(report.first) for name in self.culprits)


CASES = [
    Workload("second-wall", "compress computes, with upload close behind", ["compress"], "cpu"),
    # The stages mirror each other, so the prediction for either stands for both.
    Workload("equal-stages", "either stage, and easing one gains nothing",
             ["decode", "encode"], "cpu"),
    Workload("convoy", "16 workers queue for a mutex whose holder sleeps",
             ["worker-*"], "timer", ["serialised"], argument="16"),
    Workload("rwlock", "the holder of the write lock sleeps", ["worker-*"], "timer",
             ["serialised"]),
    Barrier("barrier", "one of four solvers computes longest", ["solver*"], "cpu", EITHER),
    Workload("per-request", "the short-lived handlers sleep", ["handler*"], "timer"),
    Workload("serial-bound", "the serial step between forks", ["planner"], "cpu"),
    Workload("core-bound", "the forked tasks compute", ["task*"], "cpu"),
    Workload("processes", "the middle process computes", ["transform"], "cpu"),
    Workload("event-loop", "the loop sleeps on each request", ["event-loop"], "timer"),
    Herd("herd", "each job wakes 48 workers, and 47 in vain", ["worker-*"], None, EITHER,
         halves=False),
    Workload("retries", "the server computes, while the client's timeouts expire",
             ["server"], "cpu"),
    Workload("sleepy-pool", "the pool sleeps; the busy thread is unrelated",
             ["fetcher-*"], "timer"),
    Workload("compaction", "a rare long compaction", ["compactor"], "cpu"),
    Phases("phases", "first the loader sleeps; then the sorter computes, for longer",
           ["sorter"], "cpu"),
    Deadlock("deadlock", "two threads hold each other's locks", ["debit", "credit"], None,
             ["stopped"], halves=False),
    Workload("spin-lock", "the holder of an annotated spin lock sleeps", ["updater-*"], "timer",
             ["serialised"]),
    Workload("paced", "the producer keeps a rate; there is nothing to fix",
             verdicts=["unsaturated"], halves=False),
]
