"""Forges recordings of hosts that talk over TCP. Times are true milliseconds, the same for all."""
import json
import random

from forge import fields
from forge_packed import LOSS, SOURCE, SWITCH, WAKING
from forge_sockets import ARRIVAL, ESTABLISHED, READ, SEND, SERVER, SOCKET, STEP_MS, Host
from product import whywait

HOST = 24
SOFTIRQ_ENTRY, SOFTIRQ_EXIT, TIMER_ENTRY, TIMER_EXIT = 10, 11, 14, 15
NET_QUEUE, NET_RECEIVE, RETRANSMIT = 20, 23, 45
IN_SOFTIRQ, NET_RX, AT_SOCKET = 1, 3, 3
HEADER_BYTES, UNACKED_KIB, UNSENT_KIB = 66, 0x8000, 0xc000
CALLS = ["read", "futex", "fsync", "sendto"]


class Machine(Host):
    """Its clock reads offset_ms at true time 0, and runs drift_ppm fast. jump is (when, by how
    much). It records from start_ms to end_ms, but for pauses and losses, each (from, to)."""

    def __init__(self, name, *threads, offset_ms=0, drift_ppm=0, jump=(0, 0), start_ms=0,
                 end_ms=1000, pauses=(), losses=(), boot_id=None, address=None):
        self.name, self.offset_ms, self.drift_ppm, self.jump = name, offset_ms, drift_ppm, jump
        self.start_ms, self.end_ms, self.gaps = start_ms, end_ms, ()
        self.random = random.Random(f"{name} {offset_ms}")
        self.address = address or "10.0.%d.%d" % tuple(self.random.sample(range(1, 255), 2))
        super().__init__(*threads or ["main"])
        self.thread = next(iter(self.tids))
        self.meta[1] = SOURCE, fields(1, 0xffff, len(CALLS), *CALLS)
        boot_id = "%032x" % self.random.getrandbits(128) if boot_id is None else boot_id
        self.meta.insert(2, (HOST, fields(name, boot_id)))
        for from_ms, to_ms in pauses:
            self.pause(self.own(from_ms))
            super().resume(self.own(to_ms))
        for _, to_ms in losses:
            self.log(to_ms, self.thread, LOSS, wide=10)
        if start_ms:
            for thread in self.tids:
                self.run(start_ms, thread)
        self.gaps = (*pauses, *losses)

    def own(self, ms):
        return self.offset_ms + ms * (1 + self.drift_ppm / 1e6) + self.jump[1] * (ms > self.jump[0])

    def resume(self, ms, *tasks):
        super().resume(self.own(self.start_ms),
                       *((*task[:3], self.own(self.start_ms) - 5) for task in tasks))

    def sees(self, ms):
        return self.start_ms <= ms <= self.end_ms and not any(a <= ms <= b for a, b in self.gaps)

    def log(self, ms, name, kind, tid=None, **members):
        if self.sees(ms):
            super().log(self.own(ms), name, kind, tid, **members)

    def interrupt(self, ms, name, kind, **members):
        self.log(ms, name, kind, tid=0, context=IN_SOFTIRQ, **members)

    def save(self, folder):
        self.samples = [(self.own(ms), *rest) for ms, *rest in self.samples]
        return super().save(folder, self.own(self.end_ms))


def pending(unacked, unsent, ms):
    """What a send tells beside its length."""
    if unsent >= 1024 and int(ms) % 2:
        return UNSENT_KIB + min(unsent // 1024, 0x3fff)
    if unacked < UNACKED_KIB - 2:
        return unacked + 2
    return UNACKED_KIB + unacked // 1024 + 1 if unacked < 0x3fff * 1024 else 1


class End:
    """One socket. Its events are made last, when the numbers at each time are known."""

    def __init__(self, machine, thread, sequence, is_server, ports, remote):
        machine.sockets += 1
        self.machine, self.thread, self.id = machine, thread or machine.thread, machine.sockets
        self.first = self.next = sequence
        self.steps = []
        self.description = dict(first=self.id, small=SERVER * is_server,
                                second=ports[1] << 16 | ports[0],
                                text=f"{machine.address}\0{remote}".encode())

    def block(self, ms, call="read"):
        self.machine.log(ms, self.thread, SWITCH, small=1 | AT_SOCKET << 9,
                         first=CALLS.index(call) + 1 << 22, wide=self.id << 32 | 3)

    def receive(self, ms, kind, size=0, wakes=False):
        machine, thread = self.machine, self.thread
        machine.interrupt(ms - STEP_MS, thread, SOFTIRQ_ENTRY, first=NET_RX)
        machine.interrupt(ms - STEP_MS / 2, thread, NET_RECEIVE, first=1,
                          second=size + HEADER_BYTES, text=b"eth0")
        if kind:
            self.steps.append((ms, kind, size))
        if wakes:
            machine.interrupt(ms + STEP_MS, thread, WAKING, first=machine.tids[thread])
            machine.run(ms + 3 * STEP_MS, thread)
        machine.interrupt(ms + 2 * STEP_MS, thread, SOFTIRQ_EXIT, first=NET_RX)

    def fire(self, ms, timer, kind, **members):
        self.machine.interrupt(ms - STEP_MS, self.thread, TIMER_ENTRY, text=timer)
        self.machine.interrupt(ms, self.thread, kind, **members)
        self.machine.interrupt(ms + STEP_MS, self.thread, TIMER_EXIT)

    def log_steps(self, received, tells_acks):
        written = left = acked = self.first
        copied, is_described = received, False
        for ms, kind, size in sorted(self.steps, key=lambda step: step[0]):
            written += size * (kind == "write")
            left += size * (kind == "leave")
            acked += size * (kind == "ack")
            received += size * (kind == ARRIVAL)
            copied += size * (kind == READ)
            if isinstance(kind, str) or not self.machine.sees(ms):
                continue
            log = self.machine.log if kind in (SEND, READ) else self.machine.interrupt
            if not is_described:
                log(ms, self.thread, SOCKET, **self.description)
            is_described, small = True, pending(written - acked, written - left, ms)
            log(ms, self.thread, kind, first=self.id,
                small=small if kind == SEND and tells_acks else 1,
                second=received - copied if kind == ARRIVAL else size,
                wide=written % 2**32 << 32 | (received if kind == ARRIVAL else copied) % 2**32)


class Link:
    """A connection. Each packet takes delay_ms, one figure or (there, back), and up to jitter_ms
    more. With nat, the server sees another address and port. sent lists what truly happened."""

    def __init__(self, client, server, threads=(None, None), port=80, client_port=None,
                 delay_ms=0.1, jitter_ms=0.02, sequences=None, nat=False, tells_acks=True):
        self.random = random.Random(client.random.random())
        self.delays = delay_ms if isinstance(delay_ms, tuple) else (delay_ms, delay_ms)
        self.jitter_ms, self.tells_acks, self.sent = jitter_ms, tells_acks, []
        first, second = sequences or (self.random.getrandbits(32), self.random.getrandbits(32))
        client_port = client_port or 40000 + client.sockets
        self.client = End(client, threads[0], first, False, (client_port, port), server.address)
        self.server = End(server, threads[1], second, True, (port, client_port + 999 * nat),
                          "192.0.2.1" if nat else client.address)

    def other(self, end):
        return self.server if end is self.client else self.client

    def travel(self, ms, end):
        return ms + self.delays[end is self.server] + self.random.random() * self.jitter_ms

    def connect(self, ms):
        """Returns when both ends are established."""
        ms = self.travel(self.travel(ms, self.client), self.server)
        self.client.receive(ms, ESTABLISHED)
        ms = self.travel(ms, self.client)
        self.server.receive(ms, ESTABLISHED)
        return ms

    def send(self, ms, end, size=100, returns_ms=0.005, resent_ms=None, held_ms=None, wakes=False,
             read_ms=0.01, queued_ms=None):
        """Returns when it arrives. The packet is lost and sent again after resent_ms, or is held
        back for held_ms until a delayed ACK comes, or lies in the socket for queued_ms. It is
        read read_ms after it arrives."""
        other, left_ms = self.other(end), ms
        end.steps += [(ms - STEP_MS, "write", size), (ms + returns_ms, SEND, size)]
        packet = dict(first=1, second=size + HEADER_BYTES, text=b"eth0")
        if held_ms:
            other.fire(ms + held_ms, b"tcp_delack_timer", NET_QUEUE, second=HEADER_BYTES,
                       text=b"eth0")
            left_ms = self.travel(ms + held_ms, other)
        elif queued_ms:
            left_ms += queued_ms
        else:
            end.machine.log(ms, end.thread, NET_QUEUE, **packet)
        end.steps.append((left_ms, "leave", size))
        if resent_ms:
            left_ms += resent_ms
            end.fire(left_ms, b"tcp_write_timer", RETRANSMIT, first=end.id, small=1, second=size,
                     wide=end.next % 2**32)
        end.next += size
        arrived_ms = self.travel(left_ms, end)
        other.receive(arrived_ms, ARRIVAL, size, wakes)
        other.steps.append((arrived_ms + read_ms, READ, size))
        end.steps.append((self.travel(arrived_ms, other), "ack", size))
        self.sent.append((end.machine.name, ms, arrived_ms))
        return arrived_ms

    def trickle(self, ms, end, pieces, every_ms, size=1000):
        """One send, which a narrow link lets through piece by piece."""
        other = self.other(end)
        end.steps += [(ms - STEP_MS, "write", pieces * size), (ms + 0.005, SEND, pieces * size)]
        end.machine.log(ms, end.thread, NET_QUEUE, first=1, second=size + HEADER_BYTES,
                        text=b"eth0")
        end.next += pieces * size
        for piece in range(1, pieces + 1):
            end.steps.append((ms + piece * every_ms, "leave", size))
            arrived_ms = self.travel(ms + piece * every_ms, end)
            other.receive(arrived_ms, ARRIVAL, size, wakes=True)
            other.steps.append((arrived_ms + 0.01, READ, size))
            end.steps.append((self.travel(arrived_ms, other), "ack", size))
            if piece < pieces:
                other.block(arrived_ms + 0.02)

    def close(self, ms, end):
        arrived_ms = self.travel(ms, end)
        self.other(end).receive(arrived_ms, ARRIVAL, 1)
        return arrived_ms

    def calls(self, from_ms=1, to_ms=995, serve_ms=5, think_ms=1, size=100, **options):
        """Each side sleeps until the other's message wakes it."""
        ms = from_ms
        self.server.block(ms - 2 * STEP_MS)
        while ms + serve_ms + sum(self.delays) < to_ms:
            self.client.block(ms + 0.01)
            ms = self.send(ms, self.client, size, wakes=True, **options) + serve_ms
            self.server.block(ms + 0.01)
            ms = self.send(ms, self.server, size, wakes=True, **options) + think_ms
        return self


class Cluster:
    def __init__(self):
        self.machines, self.links = [], []

    def machine(self, *names, **options):
        self.machines.append(Machine(*names, **options))
        return self.machines[-1]

    def link(self, client, server, **options):
        self.links.append(Link(client, server, **options))
        return self.links[-1]

    def save(self, folder):
        """Writes what 'record --hosts' does, and returns the paths of the recordings."""
        for link in self.links:
            for end in link.client, link.server:
                end.log_steps(link.other(end).first, link.tells_acks)
        folder.mkdir(exist_ok=True)
        names = [machine.name for machine in self.machines]
        names = [name if names.count(name) == 1 else f"host{i}" for i, name in enumerate(names)]
        (folder / "hosts").write_text("".join(name + "\n" for name in names))
        return [machine.save(folder / name) for machine, name in zip(self.machines, names)]


class Dump:
    """What 'whywait dump' says of several hosts."""

    def __init__(self, *inputs):
        done = whywait("dump", *inputs, "--format", "json")
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        self.hosts = {line["name"]: line for line in lines if line["event"] == "host"}
        self.pairs = [line for line in lines if line["event"] == "pair"]
        self.messages = [line for line in lines if line["event"] == "message"]
        self.warnings = done.stderr

    def shared_ms(self, machine, ms):
        """Where it puts a true time of that machine."""
        host = self.hosts[machine.name]
        own_ms = machine.own(ms) - machine.own(machine.start_ms)
        return host["offset_s"] * 1e3 + own_ms * (1 + host["drift_ppm"] / 1e6)
