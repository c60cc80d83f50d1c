"""Reads and writes recordings from docs/format.md alone, for what no machine here would record."""
import ctypes
import os
import struct
import zlib

PAGE = 256
COMMON = [("unsigned short", "common_type", 2), ("unsigned char", "common_flags", 1),
          ("unsigned char", "common_preempt_count", 1), ("int", "common_pid", 4)]
# Neither the order nor the kinds are those of any real kernel.
EVENTS = {
    "sched_switch": [("int", "next_pid", 4), ("int", "prev_state", 4), ("int", "prev_pid", 4),
                     ("char", "next_comm[8]", 8), ("char", "prev_comm[8]", 8)],
    "sched_waking": [("int", "pid", 4), ("__data_loc char[]", "comm", 4)],
}
# A forgery has these only if it uses them.
TIMER_EVENTS = {"hrtimer_expire_entry": [], "hrtimer_expire_exit": []}


def fields(*values):
    out = b""
    for value in values:
        data = value.encode() if isinstance(value, str) else value
        number = len(data) if isinstance(data, bytes) else data
        while number >= 0x80:
            out, number = out + bytes([number & 0x7f | 0x80]), number >> 7
        out += bytes([number]) + (data if isinstance(data, bytes) else b"")
    return out


def decompress(data, size):
    zstd = ctypes.CDLL("libzstd.so.1")
    zstd.ZSTD_createDCtx.restype = ctypes.c_void_p
    context = ctypes.c_void_p(zstd.ZSTD_createDCtx())
    packed, plain = ctypes.create_string_buffer(data), ctypes.create_string_buffer(size)
    source = (ctypes.c_size_t * 3)(ctypes.addressof(packed), len(data), 0)
    sink = (ctypes.c_size_t * 3)(ctypes.addressof(plain), size, 0)
    zstd.ZSTD_decompressStream(context, sink, source)
    zstd.ZSTD_freeDCtx(context)
    assert sink[2] == size
    return plain.raw


class Fields:
    def __init__(self, data):
        self.data, self.at = data, 0

    def __bool__(self):
        return self.at < len(self.data)

    def number(self):
        value = shift = 0
        while True:
            byte, self.at = self.data[self.at], self.at + 1
            value, shift = value | (byte & 0x7f) << shift, shift + 7
            if byte < 0x80:
                return value

    def numbers(self, count):
        return [self.number() for _ in range(count)]

    def string(self):
        length = self.number()
        self.at += length
        return self.data[self.at - length:self.at]

    def text(self):
        return os.fsdecode(self.string())


def section(kind, payload):
    head = struct.pack("<II", kind, len(payload))
    return head + struct.pack("<I", zlib.crc32(head + payload)) + payload


def sections(data):
    at = 12
    while at < len(data):
        kind, length = struct.unpack_from("<II", data, at)
        yield kind, data[at + 12:at + 12 + length]
        at += 12 + length


def file_of(parts, version=1):
    head = b"WHYWAIT\n" + struct.pack("<I", version)
    return head + b"".join(section(*part) for part in parts)


def zstd_stored(data):
    return (b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(data)) +
            struct.pack("<I", len(data) << 3 | 1)[:3] + data)


def format_of(name):
    events = EVENTS | TIMER_EVENTS
    text, offset = f"name: {name}\nID: {list(events).index(name) + 1}\nformat:\n", 0
    for group in COMMON, events[name]:
        for kind, field, size in group:
            text += f"\tfield:{kind} {field};\toffset:{offset};\tsize:{size};\tsigned:0;\n"
            offset += size
        text += "\n"
    return text


def ns(ms):
    return round((ms + 1000) * 1e6)


class Forgery:
    """A recording from a 32-bit kernel, with one event to a page. Times are in milliseconds."""

    def __init__(self, order="<", cpus=2):
        self.order = order
        self.pages = [[] for _ in range(cpus)]
        self.meta = [(1, fields("0", "forged", "any", order == ">", 4, PAGE, 1 << 20, 9, cpus,
                                *range(cpus)))]
        self.meta += [(2, fields("sched", format_of(name))) for name in EVENTS]

    def resume(self, ms, *tasks):
        """Each task is (tid, name, state, when it started)."""
        self.meta.append((7, fields(ns(ms))))
        self.meta.append((8, b"".join(fields(tid, tid, 1, ord(state), 0, ns(start), name)
                                      for tid, name, state, start in tasks)))

    def pause(self, ms):
        self.meta.append((9, fields(ns(ms))))

    def steal(self, from_ms, to_ms, stolen_ms, busy_ms):
        self.meta.append((20, fields(ns(from_ms), ns(to_ms), stolen_ms * 10**6, busy_ms * 10**6)))

    def event(self, ms, cpu, record, lost):
        header = len(record) // 4 << (27 if self.order == ">" else 0)
        commit = 4 + len(record) | (3 << 30 if lost else 0)
        page = struct.pack(self.order + "QII", ns(ms), commit, header) + record
        self.pages[cpu].append((page + struct.pack(self.order + "I", lost)).ljust(PAGE, b"\0"))

    def switch(self, ms, cpu, old, state, new, lost=0):
        self.event(ms, cpu, struct.pack(self.order + "HBBiiii8s8s", 1, 0, 0, old, new, state, old,
                                        b"t%d" % new, b"t%d" % old), lost)

    def waking(self, ms, cpu, waker, tid, lost=0, flags=0):
        self.event(ms, cpu, struct.pack(self.order + "HBBiiI8s", 2, flags, 0, waker, tid,
                                        8 << 16 | 16, b"t%d" % tid), lost)

    def time_out(self, ms, cpu, tid):
        formats = [(2, fields("timer", format_of(name))) for name in TIMER_EVENTS]
        if formats[0] not in self.meta:
            self.meta[1:1] = formats
        in_hardirq = 8
        self.event(ms, cpu, struct.pack(self.order + "HBBi", 3, in_hardirq, 0, 0), 0)
        self.waking(ms, cpu, 0, tid, flags=in_hardirq)
        self.event(ms, cpu, struct.pack(self.order + "HBBi", 4, in_hardirq, 0, 0), 0)

    def file_of_cpu(self, pages, end_ms):
        parts = [(12, fields(ns(0), PAGE, zstd_stored(page))) for page in pages]
        return file_of([*parts, (999, b"from a later version"), (12, fields(ns(end_ms), 0, b""))])

    def save(self, folder, end_ms):
        folder.mkdir()
        outcomes = []
        for cpu, pages in enumerate(self.pages):
            outcomes += [(folder / f"cpu{cpu}").write_bytes(self.file_of_cpu(pages, end_ms)), 0]
        ending = [(999, b"from a later version"), (11, fields(ns(end_ms), 0, *outcomes))]
        (folder / "meta").write_bytes(file_of(self.meta + ending))
        return folder


def record(kind, *values):
    return fields(kind, fields(*values))


def chunk(kind, *records):
    data = b"".join(records)
    return kind, fields(len(data), zstd_stored(data))
