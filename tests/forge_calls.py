"""Runs programs that call each other over TCP, and forges what their hosts would record.

A program is a generator. It yields a number of milliseconds to compute, ("send", end), or
("read", end, ...), which gives the end that was read.
"""
import bisect
import heapq
import itertools

from forge_hosts import IN_SOFTIRQ, NET_QUEUE, Cluster, Machine
from forge_packed import SWITCH, WAKING
from forge_sockets import ARRIVAL, READ, SEND, STEP_MS

SIZE, END_MS = 100, 1000


class BusyMachine(Machine):
    """A packet may interrupt a thread that runs. One from this machine comes in its sender."""

    def __init__(self, *names, **options):
        self.switches, self.interrupts, self.senders = {}, [], {}
        super().__init__(*names, **options)

    def log(self, ms, name, kind, tid=None, **members):
        if kind == SWITCH:
            bisect.insort(self.switches.setdefault(name, []), (ms, tid == 0))
        super().log(ms, name, kind, tid, **members)

    def interrupt(self, ms, name, kind, **members):
        if kind == ARRIVAL and members["first"] in self.senders:
            self.log(ms, self.senders[members["first"]], kind, **members)
        else:
            self.interrupts.append((ms, name, kind, members))

    def save(self, folder):
        for ms, name, kind, members in self.interrupts:
            switches = self.switches[name]
            runs = switches[bisect.bisect(switches, (ms, True)) - 1][1]
            self.log(ms, name, kind, None if runs else 0, context=IN_SOFTIRQ, **members)
        return super().save(folder)


class Scene(Cluster):
    """The programs count their jobs in done."""

    def __init__(self):
        super().__init__()
        self.now, self.done, self.agenda, self.order = 0, 0, [], itertools.count()
        self.link_of, self.unread, self.waiting = {}, {}, {}

    def machine(self, *names):
        self.machines.append(BusyMachine(*names, offset_ms=1e5 * len(self.machines)))
        return self.machines[-1]

    def connect(self, client, caller, server, callee, delay_ms):
        link = self.link(client, server, threads=(caller, callee), delay_ms=delay_ms, jitter_ms=0)
        for end in link.client, link.server:
            self.link_of[end], self.unread[end] = link, []
            if client is server:
                client.senders[end.id] = link.other(end).thread
        return link

    def at(self, ms, *call):
        heapq.heappush(self.agenda, (ms, next(self.order), call))

    def start(self, program):
        self.at(1, self.step, program)

    def step(self, program, value=None):
        action = program.send(value)
        if not isinstance(action, tuple):
            self.at(self.now + action, self.step, program)
        elif action[0] == "send":
            self.send(action[1])
            self.at(self.now + 10 * STEP_MS, self.step, program)
        elif ready := [end for end in action[1:] if self.unread[end]]:
            self.read(program, min(ready, key=self.unread.get))
        else:
            action[1].block(self.now)
            self.waiting.update({end: (program, action[1:]) for end in action[1:]})

    def send(self, end):
        link, ms = self.link_of[end], self.now + 2 * STEP_MS
        other = link.other(end)
        end.steps += [(ms - STEP_MS, "write", SIZE), (ms, "leave", SIZE),
                      (ms + 5 * STEP_MS, SEND, SIZE),
                      (link.travel(link.travel(ms, end), other), "ack", SIZE)]
        if other.machine is not end.machine:
            end.machine.log(ms, end.thread, NET_QUEUE, first=1, second=SIZE, text=b"eth0")
        self.at(link.travel(ms, end), self.arrive, other)

    def arrive(self, end):
        program, ends = self.waiting.get(end, (None, ()))
        machine = end.machine
        self.unread[end].append(self.now)
        if end.id not in machine.senders:
            end.receive(self.now, ARRIVAL, SIZE, wakes=bool(program))
        else:
            end.steps.append((self.now, ARRIVAL, SIZE))
            if program:
                machine.log(self.now + STEP_MS, machine.senders[end.id], WAKING,
                            first=machine.tids[end.thread])
                machine.run(self.now + 3 * STEP_MS, end.thread)
        for each in ends:
            del self.waiting[each]
        if program:
            self.at(self.now + 5 * STEP_MS, self.read, program, end)

    def read(self, program, end):
        self.unread[end].pop(0)
        end.steps.append((self.now + STEP_MS, READ, SIZE))
        self.at(self.now + 3 * STEP_MS, self.step, program, end)

    def play(self):
        while self.agenda[0][0] < END_MS - 1:
            self.now, _, (function, *arguments) = heapq.heappop(self.agenda)
            function(*arguments)
        return self
