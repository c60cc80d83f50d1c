"""Reads and writes what BPF records, from docs/format.md alone."""
import re
import struct

from foreign import output_of
from forge import Fields, Forgery, decompress, fields, file_of, ns, sections, zstd_stored

EVENTS, SOURCE, DROPPED = 21, 22, 23
SWITCH, WAKING, LOSS, THREAD, FILE = 1, 2, 25, 26, 28
NOTHING, AT_FUTEX, AT_FILE = range(3)
SINCE, NOT_SINCE = 1, 2
CALLS = ["read", "futex", "fsync"]


def unpack(payload):
    """Returns the section's two times, its steps and its events."""
    section = Fields(payload)
    parts = section.numbers(2)
    for _ in range(2):
        size = section.number()
        parts.append(decompress(section.string(), size))
    return parts


def all_bytes_of(folder):
    """With what is compressed unpacked: each type of section is one zstd stream."""
    data = b""
    for path in folder.iterdir():
        content = path.read_bytes()
        data += content
        streams = {}
        for kind, payload in sections(content) if content.startswith(b"WHYWAIT") else ():
            if kind == EVENTS:
                data += unpack(payload)[3]
            skipped = {12: 3, 13: 2, 14: 2, 16: 2}.get(kind)
            if skipped:
                head = re.match(rb"(?:[\x80-\xff]*[\0-\x7f]){%d}" % skipped, payload)
                streams[kind] = streams.get(kind, b"") + payload[head.end():]
        for stream in filter(None, streams.values()):
            data += output_of("sh", "-c", "zstdcat; true", input=stream)
    return data


def events_section(complete_ns, first_ns, steps, events):
    return EVENTS, fields(complete_ns, first_ns, len(steps), zstd_stored(steps), len(events),
                          zstd_stored(events))


def event(kind, tid, small=0, first=0, second=0, wide=0, text=b"", context=0):
    units = -(-len(text) // 24)
    return (struct.pack("<BBHIIIQ", kind, context | units << 4, small, tid, first, second, wide)
            + text.ljust(24 * units, b"\0"))


class PackedForgery(Forgery):
    def __init__(self, cpus=2, facts=1):
        super().__init__(cpus=cpus)
        self.meta[1:] = [(SOURCE, fields(1, facts, len(CALLS), *CALLS))]

    def add(self, ms, cpu, *head, **rest):
        self.pages[cpu].append(events_section(0, ns(ms), b"\0", event(*head, **rest)))

    def switch(self, ms, cpu, old, state, new, call=None, key=0, at=(NOTHING, 0), mode=SINCE):
        number = CALLS.index(call) + 1 if call else 0
        self.add(ms, cpu, SWITCH, old, small=state | at[0] << 9 | mode << 12,
                 first=new | number << 22, second=key, wide=at[1])

    def waking(self, ms, cpu, waker, tid):
        self.add(ms, cpu, WAKING, waker, first=tid)

    def file_of_cpu(self, pages, end_ms):
        return file_of([*pages, events_section(ns(end_ms), 0, b"", b"")], version=2)
