"""Writes perf.data and trace.dat, for machines that are not at hand, such as big-endian ones."""
import struct

from forge import EVENTS, PAGE, Forgery, format_of

IP, TID, TIME, CALLCHAIN, CPU, RAW, BRANCHES, IDENTIFIER = 1, 2, 4, 32, 128, 1024, 2048, 65536
TRACEPOINT, CYCLES = 2, 0
USER_CONTEXT = 2 ** 64 - 512


def padded(text):
    return text + bytes(8 - len(text) % 8)


def tracing_data(order, version):
    def sized(size, data):
        return struct.pack(order + size, len(data)) + data
    formats = b"".join(sized("Q", format_of(name).encode()) for name in EVENTS)
    return (b"\x17\x08\x44tracing" + version + b"\0" + bytes([order == ">", 4])
            + struct.pack(order + "I", PAGE)
            + b"header_page\0" + sized("Q", b"field: local_t commit;\toffset:8;\tsize:4;")
            + b"header_event\0" + sized("Q", b"") + struct.pack(order + "II", 0, 1) + b"sched\0"
            + struct.pack(order + "I", len(EVENTS)) + formats + bytes(16))


def handovers(forgery):
    """For 200 ms, thread 5 waits for thread 6 for 8 ms in every 10."""
    forgery.switch(0, 0, 0, 0, 5)
    forgery.switch(0, 1, 0, 0, 6)
    for ms in range(0, 200, 10):
        forgery.switch(ms + 2, 0, 5, 1, 0)
        forgery.waking(ms + 10, 1, 6, 5)
        forgery.switch(ms + 10.01, 0, 0, 0, 5)
    return forgery


class DatForgery(Forgery):
    def as_bytes(self, options=b""):
        head = (tracing_data(self.order, b"6") + struct.pack(self.order + "I", len(self.pages))
                + b"options  \0" + options + bytes(2) + b"flyrecord\0")
        offset, data = len(head) + 16 * len(self.pages), b""
        for pages in self.pages:
            head += struct.pack(self.order + "QQ", offset + len(data), len(pages) * PAGE)
            data += b"".join(pages)
        return head + data


class PerfForgery(Forgery):
    """Events 1 and 2 are the tracepoints of forge.py; 3 counts cycles, with chains and branches."""

    FIELDS = IDENTIFIER | IP | TID | TIME | CPU

    def __init__(self, order="<", attr_size=128):
        super().__init__(order)
        self.attr_size = attr_size
        self.records = []

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def record(self, kind, body, misc=2):
        self.records.append(self.pack("IHH", kind, misc, 8 + len(body)) + body)

    def other(self, kind, body, ms=0, cpu=0):
        self.record(kind, body + self.pack("iiQIIQ", 5, 5, self.ns(ms), cpu, 0, 1))

    @staticmethod
    def ns(ms):
        return round((ms + 1000) * 1e6)

    def sample(self, event, ms, cpu, tid, ip, rest):
        self.record(9, self.pack("QQiiQII", event, ip, tid, tid, self.ns(ms), cpu, 0) + rest)

    def event(self, ms, cpu, record, lost):
        kind, _, tid = struct.unpack_from(self.order + "HHi", record)
        raw = record + bytes(-(len(record) + 4) % 8)
        self.sample(kind, ms, cpu, tid, 0, self.pack("I", len(raw)) + raw)

    def tick(self, ms, tid, chain, branches=()):
        rest = self.pack(f"QQ{len(chain)}Q", len(chain) + 1, USER_CONTEXT, *chain)
        rest += self.pack("Q", len(branches))
        rest += b"".join(self.pack("QQQ", *branch, 0) for branch in branches)
        self.sample(3, ms, 0, tid, chain[0], rest)

    def map(self, pid, start, length, offset, path):
        self.other(1, self.pack("iiQQQ", pid, pid, start, length, offset) + padded(path))

    def attr(self, event):
        fields = self.FIELDS | (CALLCHAIN | BRANCHES if event == 3 else RAW)
        has_trailer = 1 << (63 - 18 if self.order == ">" else 18)
        return self.pack("IIQQQQQ", CYCLES if event == 3 else TRACEPOINT, self.attr_size,
                         event % 3, 1, fields, 0, has_trailer).ljust(self.attr_size, b"\0")

    def as_pipe(self):
        formats = padded(tracing_data(self.order, b"0.6"))
        head = self.pack("QQ", 0x32454c4946524550, 16)
        for event in 1, 2, 3:
            head += (self.pack("IHH", 64, 0, 16 + self.attr_size) + self.attr(event)
                     + self.pack("Q", event))
        return (head + self.pack("IHHI", 66, 0, 12, len(formats)) + formats
                + b"".join(self.records))

    def as_file(self):
        data, formats = b"".join(self.records), tracing_data(self.order, b"0.6")
        ids = self.pack("QQQ", 1, 2, 3)
        attrs = b"".join(self.attr(event) + self.pack("QQ", 96 + 8 * event, 8)
                         for event in (1, 2, 3))
        start = 104 + len(ids) + len(attrs)
        head = self.pack("13Q", 0x32454c4946524550, 104, self.attr_size + 16, 104 + len(ids),
                         len(attrs), start, len(data), 0, 0, 2, 0, 0, 0)
        return (head + ids + attrs + data + self.pack("QQ", start + len(data) + 16, len(formats))
                + formats)


class KilledPerf(PerfForgery):
    """What a killed perf leaves: records in a 64-bit kernel's own layout, and no formats."""

    def __init__(self, ids, has_success=False):
        """ids has the kernel's number for each event that is traced."""
        super().__init__()
        self.ids, self.has_success = ids, has_success

    def trace(self, name, ms, cpu, current, body):
        if name in self.ids:
            self.event(ms, cpu, self.pack("HBBi", self.ids[name], 1, 0, current) + body, 0)

    def switch(self, ms, cpu, old, state, new):
        self.trace("switch", ms, cpu, old, self.pack("16siiq16sii", b"t%d" % old, old, 120, state,
                                                     b"t%d" % new, new, 120))

    def waking(self, ms, cpu, waker, tid):
        """The thread slept on CPU 0, where its sched_wakeup is logged."""
        def task(number, *rest):
            return self.pack(f"16sii{len(rest)}i", b"t%d" % number, number, 120, *rest)
        target = (1, 0) if self.has_success else (0,)
        self.trace("exit", ms - 0.001, cpu, waker, task(waker))
        self.trace("waking", ms, cpu, waker, task(tid, *target))
        self.trace("migrate", ms + 0.001, cpu, waker, task(tid, 0, 0))
        self.trace("wakeup", ms + 0.002, 0, 0, task(tid, *target))

    def as_file(self):
        numbers = list(self.ids.values())
        attrs = b"".join(self.pack("IIQ", TRACEPOINT, self.attr_size, number) + self.attr(1)[16:]
                         + self.pack("QQ", 104 + 8 * i, 8) for i, number in enumerate(numbers))
        ids = self.pack(f"{len(numbers)}Q", *numbers)
        head = self.pack("13Q", 0x32454c4946524550, 104, self.attr_size + 16, 104 + len(ids),
                         len(attrs), 104 + len(ids) + len(attrs), *[0] * 7)
        return head + ids + attrs + b"".join(self.records)
