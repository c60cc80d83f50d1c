"""Forges what BPF records of servers on sockets. Each thread has a CPU of its own."""
import json

from forge import fields, file_of, ns, zstd_stored
from forge_packed import SWITCH, WAKING, PackedForgery, event, events_section
from product import whywait

SOCKET, SEND, READ, ARRIVAL, ESTABLISHED = 29, 39, 40, 41, 42
UNIX, SERVER = 1, 4
CPU_SAMPLE = 1
ALL_FACTS = 0xffff
STEP_MS = 0.001


class Host(PackedForgery):
    """Events may be given in any order. Each thread is a process; 'a#2' is a second 'a'."""

    def __init__(self, *names):
        super().__init__(cpus=len(names), facts=ALL_FACTS)
        self.tids = {name: 100 + index for index, name in enumerate(names)}
        self.events, self.samples, self.sockets = [], [], 0
        self.resume(0, *((tid, name.split("#")[0], "R", -5) for name, tid in self.tids.items()))
        for name in names:
            self.run(0, name)

    def log(self, ms, name, kind, tid=None, **members):
        self.events.append((ms, self.tids[name] - 100,
                            event(kind, self.tids[name] if tid is None else tid, **members)))

    def run(self, ms, name):
        self.log(ms, name, SWITCH, tid=0, first=self.tids[name])

    def wait(self, start, end, name, waker):
        self.log(start, name, SWITCH, small=1, first=1 << 22)
        self.log(end, waker, WAKING, first=self.tids[name])
        self.run(end + STEP_MS, name)

    def compute(self, start, end, name, *functions):
        """Adds a CPU sample for each millisecond."""
        self.samples += [(ms + 0.5, self.tids[name], functions)
                         for ms in range(int(start) + 1, int(end) - 1)]

    def save(self, folder, end_ms):
        for ms, cpu, data in sorted(self.events, key=lambda item: item[0]):
            self.pages[cpu].append(events_section(0, ns(ms), b"\0", data))
        super().save(folder, end_ms)
        records, count = b"", 0
        for ms, tid, frames in sorted(self.samples):
            records += b"".join(fields(10, fields(frame, "program", 1, 0)) for frame in frames)
            numbers = range(count, count := count + len(frames))
            records += fields(8, fields(ns(ms), CPU_SAMPLE, tid, tid, 0, 0, "", 0, 0, b"",
                                        len(frames), *numbers, "", 0))
        (folder / "samples").write_bytes(
            file_of([(14, fields(len(records), zstd_stored(records))), (15, b"")]))
        return folder


class Connection:
    """The server's end. Its client is a thread that never waits, and has no socket in the trace."""

    def __init__(self, host, port=80, path=None, sequence=1000):
        host.sockets += 1
        self.host, self.id, self.is_tcp = host, host.sockets, not path
        self.sent = self.received = self.copied = sequence
        host.log(0, "client", SOCKET, first=self.id, small=SERVER | (UNIX if path else 0),
                 second=0 if path else (40000 + self.id) << 16 | port,
                 text=path.encode() if path else b"10.0.0.1\0" + b"10.0.0.2")

    def note(self, ms, name, kind, size, received):
        numbers = self.sent % 2**32 << 32 | received % 2**32
        self.host.log(ms, name, kind, first=self.id, small=self.is_tcp, second=size,
                      wide=numbers if self.is_tcp else 0)

    def establish(self, ms):
        self.note(ms, "client", ESTABLISHED, 0, self.copied)

    def arrive(self, ms, size=100):
        self.received += size
        self.note(ms, "client", ARRIVAL, (self.received - self.copied) * self.is_tcp, self.received)

    def read(self, ms, name="server"):
        size, self.copied = self.received - self.copied, self.received
        self.note(ms, name, READ, size, self.copied)

    def send(self, ms, name="server", size=100):
        self.sent += size
        self.note(ms, name, SEND, size, self.copied)

    def serve(self, arrived, read, answered):
        self.arrive(arrived)
        self.read(read)
        self.send(answered)


def event_loop(host, stalls=(), length_ms=1000, every_ms=2, port=80):
    """A request of 0.1 ms comes every so often. Each stall is (start, length, function)."""
    connections = [Connection(host, port) for _ in range(64)]
    free_ms, pending = 0.001, sorted(stalls)
    for index in range(int(length_ms / every_ms)):
        arrived = 1 + index * every_ms
        if free_ms < arrived:
            host.wait(free_ms, arrived + STEP_MS, "server", "client")
        begun = max(free_ms, arrived + 0.01)
        free_ms = begun + 0.09
        if pending and pending[0][0] <= arrived:
            _, stall_ms, function = pending.pop(0)
            host.compute(begun, begun + stall_ms, "server", function, "loop")
            free_ms += stall_ms
        connections[index % len(connections)].serve(arrived, begun, free_ms)
        free_ms += STEP_MS
    return host


def requests_of(recording, *options):
    return json.loads(whywait("requests", recording, "--format", "json", *options).stdout)
