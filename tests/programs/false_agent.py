"""Speaks recorder/hosts/protocol.h as a host would, but with the fault that it is given."""
import struct
import sys

from forge import fields, file_of, zstd_stored

HELLO, PREPARE, RESUME, FINISH, SEND = 1, 3, 4, 6, 7
PLACE, PROGRESS, FINISHED, FILE, CHUNK, SENT = 9, 10, 11, 12, 13, 14
HEADER = file_of([])
META = [(FILE, "meta", len(HEADER)), (CHUNK, zstd_stored(HEADER))]
TRANSFERS = {
    "climber": [*META, (FILE, "../../escaped", 0)],
    "giant": [*META, (FILE, "cpu0", 1 << 40)],
    "long": [*META, (FILE, "object-1", 1), (CHUNK, zstd_stored(b"ab"))],
    "short": [*META, (FILE, "object-1", 2), (CHUNK, zstd_stored(b"a"))],
    "twice": [*META, *META],
    "newer": [],
}


def send(kind, *values):
    payload = fields(*values)
    sys.stdout.buffer.write(struct.pack("<BI", kind, len(payload)) + payload)
    sys.stdout.buffer.flush()


answers = {
    PREPARE: [(PLACE, "/tmp/$(id)\033[2J", ""), (PROGRESS, 1, 1, 0, 0, 0, 0)],
    RESUME: [(PROGRESS, 0, 1, 0, 0, 0, 0)],
    FINISH: [(FINISHED, 0)],
    SEND: [*TRANSFERS[sys.argv[1]], (SENT,)],
}
sys.stdout.buffer.write(b"\nWHYWAIT AGENT\n")
send(HELLO, 99 if sys.argv[1] == "newer" else 1, 2, "9.9")
while header := sys.stdin.buffer.read(5):
    kind, length = struct.unpack("<BI", header)
    sys.stdin.buffer.read(length)
    for answer in answers.get(kind, []):
        send(*answer)
