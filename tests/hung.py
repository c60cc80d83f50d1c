"""Programs that hang, and some that only look so, with what a report must say of each."""
import contextlib
import os
import signal
import subprocess
from typing import NamedTuple

from product import ROOT

SOURCES = ROOT / "tests/programs/hangs"


class Hang(NamedTuple):
    language: str
    case: str
    truth: str
    # Words of the summary; None if the verdict must not be "stopped".
    words: str | None = None
    # Among those listed: a function of the program, what it waits for, and its holder's function.
    waits: tuple = ()
    # How long the lab records it. The recorder reaches only so many newly stuck threads a second.
    seconds: int = 2

    @property
    def name(self):
        return f"{self.language}-{self.case}"

    def command(self, folder):
        """Builds the program in the folder, unless it is there."""
        source, program, build = {
            "c": ("hangs.c", "hangs",
                  ["gcc", "-g", "-D_GNU_SOURCE", "-pthread", "-o", folder / "hangs"]),
            "go": ("hangs.go", "go-hangs", ["go", "build", "-o", folder / "go-hangs"]),
            "java": ("Hangs.java", "Hangs.class", ["javac", "-d", folder]),
            "python": ("hangs.py", "", None),
        }[self.language]
        if build and not (folder / program).exists():
            subprocess.run([*build, SOURCES / source], check=True)
        start = {"java": ["java", "-cp", folder, "Hangs"],
                 "python": ["/usr/bin/python3", SOURCES / source]}
        return [*start.get(self.language, [folder / program]), self.case]

    @contextlib.contextmanager
    def running(self, folder):
        with subprocess.Popen(self.command(folder), start_new_session=True) as process:
            try:
                yield process
            finally:
                os.killpg(process.pid, signal.SIGKILL)

    def is_told_by(self, report):
        stuck = report.first["stuck"]

        def function(entry):
            return (entry["own_frame"] or {}).get("function")

        waits = {(function(entry), entry["waits_for"],
                  None if entry["holder"] is None else function(stuck[entry["holder"]]))
                 for entry in stuck}
        if self.words:
            is_right = report.verdict == "stopped" and self.words in report.first["summary"]
        else:
            is_right = all(finding["verdict"] != "stopped" for finding in report.findings)
        return is_right and waits >= set(self.waits)


HANGS = [
    Hang("c", "cycle", "two threads hold each other's mutexes", "This is a deadlock",
         (("debit", "lock", "credit"), ("credit", "lock", "debit"))),
    Hang("c", "robust", "two threads hold each other's robust mutexes", "a deadlock",
         (("debit", "lock", "credit"), ("credit", "lock", "debit"))),
    Hang("c", "twice", "a thread takes its mutex again", "holds itself",
         (("audit", "lock", "audit"),)),
    Hang("c", "exited", "the holder has exited", "holder is gone", (("audit", "lock", None),)),
    Hang("c", "joins", "the holder joins the waiter", "This is a deadlock",
         (("audit", "lock", "joins"), ("joins", "thread", "audit"))),
    Hang("c", "leaked", "the holder forgot to unlock", "does not let go",
         (("audit", "lock", "leaked"),)),
    Hang("c", "refresh", "an rwlock's writer reads a socket", "holder is itself blocked",
         (("look_up", "lock", "refresh"),)),
    Hang("c", "file-lock", "an idle parent has the file lock", "holder is itself blocked",
         (("file_lock", "lock", "main"),)),
    Hang("c", "full-pipe", "a parent waits for its child before it reads", "This is a deadlock",
         (("flood", "reader", "full_pipe"), ("full_pipe", "child", "flood"))),
    Hang("c", "full-socket", "the server never reads", "not being read",
         (("flood", "reader", "main"),)),
    Hang("c", "unread", "the server never accepts", "lay unread", (("ask", "unread", "main"),)),
    Hang("c", "suspended", "a parent waits for a child that a signal stopped", "by a signal",
         (("suspended", "suspended", None), ("suspended", "child", "suspended"))),
    Hang("c", "unanswered", "a call has no answer, as a subscription has none",
         waits=(("ask", "answer", "main"),)),
    Hang("c", "timed", "a cycle of locks that a timeout will end", "looks like a deadlock",
         (("try_for_a_while", "lock", "try_for_a_while"),)),
    Hang("c", "shared-pipe", "two writers wait for their parent, and not for each other",
         "not being read", (("flood", "reader", "main"),)),
    Hang("c", "byte-ranges", "two holders of other bytes wait for their parent's",
         "holder is itself blocked", (("lock_byte", "lock", "main"),)),
    Hang("c", "crowd", "forty others wait for file locks too", "holder is itself blocked",
         (("lock_byte", "lock", "main"), ("file_lock", "lock", "main")), seconds=6),
    Hang("c", "accept-lock", "idle workers take turns to listen"),
    Hang("python", "results", "a parent joins its workers before it reads their queue",
         "a deadlock", (("results", "child", None),)),
    Hang("python", "cycle", "two threads hold each other's locks", "looks like a deadlock",
         (("transfer", "lock", None),)),
    Hang("python", "pool", "a pool's tasks wait for tasks behind them", "worker of a pool",
         (("render", "task", None),)),
    Hang("python", "idle", "threads wait at events, queues and conditions"),
    Hang("go", "cycle", "two goroutines hold each other's mutexes", "looks like a deadlock",
         (("main.transfer", "lock", None),)),
    Hang("go", "queue", "a long queue at a mutex moves slowly"),
    Hang("go", "idle", "goroutines wait to send and to receive"),
    Hang("java", "cycle", "two threads hold each other's monitors", "This is a deadlock",
         (("Hangs.transfer", "lock", "Hangs.transfer"),)),
    Hang("java", "locks", "two threads hold each other's ReentrantLocks", "This is a deadlock",
         (("Hangs.reserve", "lock", "Hangs.reserve"),)),
    Hang("java", "classes", "two classes initialise each other", "classes to be initialised",
         (("Hangs$Codec.<clinit>", "lock", None),)),
    Hang("java", "pool", "a pool's tasks wait for tasks behind them", "worker of a pool",
         (("Hangs.render", "task", None),)),
    Hang("java", "idle", "pools have nothing to do"),
]
