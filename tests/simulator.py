"""Schedules threads on a few CPUs and a disk, and writes the kernel's trace of that.

A thread is a generator. It yields a number to compute for that many microseconds, or what one of
the machine's calls returns. A call that does not block takes a microsecond.
"""
import heapq
import itertools
from collections import deque

from story import HARDIRQ, TASK, Story

SLICE_US, WAKE_UP_US = 3000, 5


class Semaphore:
    def __init__(self, count=0):
        self.count, self.waiters = count, deque()


class Machine(Story):
    """Machines with different numbers share no thread, CPU or disk, so their lines can be mixed."""

    def __init__(self, cpus, number=0):
        super().__init__()
        self.now, self.number, self.disk_free_at = 0, number, 0
        self.holders = dict.fromkeys(range(8 * number, 8 * number + cpus))
        self.idle, self.runnable = deque(self.holders), deque()
        self.bodies, self.owed, self.cpus, self.agenda = {}, {}, {}, []
        self.serials = itertools.count()

    def cpu(self, name):
        return self.cpus[name]

    def at(self, us, action, *arguments):
        heapq.heappush(self.agenda, (us, next(self.serials), action, arguments))

    def note(self, cpu, event, flags=TASK):
        self.log(self.now / 1000, self.holders[cpu], event, flags, cpu)

    def start(self, comm, body, beside=None):
        """A new process, or a thread in the process of beside. Returns its unique name."""
        name = f"{comm}#{len(self.tids)}"
        self.tids[name] = 10000 * (self.number + 1) + len(self.tids)
        self.pids[name] = self.pids[beside] if beside else self.tids[name]
        self.bodies[name], self.owed[name] = body, 0
        self.enqueue(name)
        return name

    def enqueue(self, name):
        if self.idle:
            self.cpus[name] = self.idle.popleft()
            self.at(self.now + WAKE_UP_US, self.hand_over, self.cpus[name], "R", name)
        else:
            self.cpus.setdefault(name, min(self.holders))
            self.runnable.append(name)

    def hand_over(self, cpu, state, name):
        self.switch(self.now / 1000, self.holders[cpu], state, name, cpu)
        self.holders[cpu] = name
        if name:
            self.cpus[name] = cpu
            self.at(self.now + 1, self.proceed, name, self.now + SLICE_US)
        else:
            self.idle.append(cpu)

    def leave(self, name, state):
        self.hand_over(self.cpus[name], state, self.runnable.popleft() if self.runnable else None)

    def proceed(self, name, slice_end):
        if self.now >= slice_end and self.runnable:
            self.runnable.append(name)
            return self.leave(name, "R")
        if self.now >= slice_end:
            slice_end = self.now + SLICE_US
        if not self.owed[name]:
            action = next(self.bodies[name], lambda _: "Z")
            state = callable(action) and action(name)
            if state:
                return self.leave(name, state)
            self.owed[name] = 1 if callable(action) else max(round(action), 1)
        spent = min(self.owed[name], slice_end - self.now)
        self.owed[name] -= spent
        self.at(self.now + spent, self.proceed, name, slice_end)

    def wake(self, cpu, name, flags=TASK, event="sched_waking"):
        self.note(cpu, f"{event}: comm={self.comm(name)} pid={self.tids[name]} prio=120 "
                       f"target_cpu={self.cpus[name]:03}", flags)

    def interrupt(self, name, entries, leaving):
        cpu = self.cpus[name]
        for event in entries:
            self.note(cpu, event, HARDIRQ)
        self.wake(cpu, name, HARDIRQ)
        self.note(cpu, leaving, HARDIRQ)
        self.enqueue(name)

    def take(self, semaphore):
        def call(name):
            if not semaphore.count:
                semaphore.waiters.append(name)
                return "S"
            semaphore.count -= 1
        return call

    def give(self, semaphore):
        def call(name):
            if semaphore.waiters:
                self.wake(self.cpus[name], semaphore.waiters[0])
                self.enqueue(semaphore.waiters.popleft())
            else:
                semaphore.count += 1
        return call

    def sleep_until(self, us):
        def call(name):
            if round(us) > self.now:
                self.at(round(us), self.interrupt, name,
                        ["hrtimer_expire_entry: hrtimer=1 function=hrtimer_wakeup"],
                        "hrtimer_expire_exit: hrtimer=1")
                return "S"
        return call

    def write(self, us):
        """The disk serves one request at a time."""
        def call(name):
            disk, where = f"8,{16 * self.number} WS", f"{8 * next(self.serials)} + 8"
            self.note(self.cpus[name], f"block_bio_queue: {disk} {where} [x]")
            self.note(self.cpus[name], f"block_rq_issue: {disk} 4096 () {where} [x]")
            self.disk_free_at = max(self.disk_free_at, self.now) + round(us)
            self.at(self.disk_free_at, self.interrupt, name,
                    ["irq_handler_entry: irq=24 name=nvme0q1",
                     f"block_rq_complete: {disk} () {where} [0]"],
                    "irq_handler_exit: irq=24 ret=handled")
            return "D"
        return call

    def fork(self, comm, body):
        def call(name):
            child = self.start(comm, body)
            self.note(self.cpus[name], f"task_newtask: pid={self.tids[child]} "
                                       f"comm={self.comm(name)} clone_flags=0 oom_score_adj=0")
            self.wake(self.cpus[name], child, event="sched_wakeup_new")
        return call

    def simulate(self, ms):
        while self.agenda and self.agenda[0][0] < 1000 * ms:
            self.now, _, action, arguments = heapq.heappop(self.agenda)
            action(*arguments)
        return self.end(ms)
