"""Small valid inputs for each fuzz target to start from."""
import gzip
import io
import struct
import subprocess
import tarfile
import zipfile

import forge
import forge_packed
from forge_foreign import DatForgery, PerfForgery, handovers
from forge_hosts import Cluster
from product import FIXTURES, ROOT, whywait
from story import pipeline

PACKED_SECTIONS = {12: 2, 13: 1, 14: 1, 16: 1}  # How many numbers come before the data.


def unzstd(data):
    return subprocess.run(["zstd", "-dc"], input=data, capture_output=True).stdout


def text(_):
    story = pipeline("disk", "sleeper")
    for ms in range(0, 100, 20):
        story.request(ms + 1, ms + 9, "disk")
        story.sleep(ms + 1, ms + 15, "sleeper")
    story.create(50, "slow", "child")
    story.log(60, "slow", "net_dev_queue: dev=lo skbaddr=00000000aabbccdd len=66")
    story.log(60, "slow", "netif_rx: dev=lo skbaddr=00000000aabbccdd len=52")
    story.log(61, "slow", "softirq_entry: vec=3 [action=NET_RX]", "d.s2.")
    story.log(61, "slow", "netif_receive_skb: dev=lo skbaddr=00000000aabbccdd len=52", "d.s2.")
    story.log(70, "child", "sched_process_exec: filename=/bin/x pid=104 old_pid=104")
    whole, short = str(story), "".join(str(story).splitlines(True)[:16])
    script = ("  a  10/11 [000] 1.000100: sched:sched_switch: a:11 [120] S ==> b:12 [120]\n"
              "\tffffffff81000000 schedule+0x1 ([kernel.kallsyms])\n\t  4010 main+0x2 (/bin/a)\n\n"
              "  b  10/12 [000] 1.010200: sched:sched_waking: comm=a pid=11 prio=1 target_cpu=0\n")
    return [whole.encode(), (short + "CPU:1 [LOST 5 EVENTS]\n" + short).encode(),
            short.encode("utf-16"), gzip.compress(short.encode(), mtime=0), script.encode() * 5,
            forge.zstd_stored(short.encode()),
            f'<html><script class="trace-data" type="x">\n{short}</script>'.encode()]


def foreign(name):
    return unzstd((FIXTURES / f"foreign/{name}.zst").read_bytes())


def dat(_):
    return [*(handovers(DatForgery(order)).as_bytes() for order in "<>"), foreign("slow-disk.dat")]


def perf(_):
    seeds = []
    for order in "<>":
        forgery = handovers(PerfForgery(order))
        forgery.map(5, 0x1000, 0x1000, 0, b"/bin/a")
        forgery.other(3, forgery.pack("ii", 5, 5) + b"name\0\0\0\0")
        forgery.other(7, forgery.pack("iiiiQ", 6, 5, 6, 5, 1))
        forgery.other(2, forgery.pack("QQ", 1, 3), ms=190)
        forgery.tick(5, 5, [0x1100, 0x1200], [(0x1100, 0x1300)])
        seeds += [forgery.as_file(), forgery.as_pipe()]
    packed, forgery.records = forge.zstd_stored(b"".join(forgery.records)), []
    forgery.record(81, packed)
    return [*seeds, forgery.as_pipe(), foreign("pipeline.data")]


def proto(folder):
    seeds = []
    for seed in perf(folder)[::2]:
        (folder / "seed").write_bytes(seed)
        whywait("convert", folder / "seed", "--to", "proto", "-o", folder / "converted")
        seeds.append((folder / "converted").read_bytes())
    return seeds


def without_numbers(payload, count):
    for _ in range(count):
        payload = payload[next(at for at, byte in enumerate(payload) if byte < 0x80) + 1:]
    return payload


def parts_of(recording, most_bytes, names=("meta", "cpu0", "cpu1", "samples", "marks"), first=0):
    """In the form that traces.c describes. With no End section, files may stop anywhere."""
    parts = b""
    for index, name in enumerate(names, first):
        path, streams = recording / name, {}
        for kind, payload in forge.sections(path.read_bytes() if path.exists() else b""):
            if kind == forge_packed.EVENTS:
                _, first_ns, times, events = forge_packed.unpack(payload)
                if times and len(parts) < (1 + index) * most_bytes:
                    parts += forge.fields(index, kind, 1, forge.fields(first_ns, times) + events)
            elif kind in PACKED_SECTIONS:
                packed = without_numbers(payload, PACKED_SECTIONS[kind] + 1)
                streams[kind] = streams.get(kind, b"") + packed
            elif kind not in (11, 15, 17):
                parts += forge.fields(index, kind, 0, payload)
        for kind, packed in streams.items():
            parts += forge.fields(index, kind, 1, unzstd(packed)[:most_bytes])
    return parts


def recording(folder):
    forged = handovers(forge.Forgery())
    forged.resume(0, (5, "a", "R", 0), (6, "b", "R", 0))
    forged.steal(0, 200, 80, 120)
    whywait("convert", FIXTURES / "lab/event-loop", "--scrub", "-o", folder / "scrubbed")
    real = [FIXTURES / name for name in ("paper", "loopback", "lab/spin-lock", "lab/retries")]
    return [parts_of(path, 40 << 10)
            for path in (forged.save(folder / "forged", 210), folder / "scrubbed", *real)]


def packed(folder):
    """What BPF records. Its sections are times and events together."""
    forged = handovers(forge_packed.PackedForgery())
    forged.resume(0, (5, "a", "R", 0), (6, "b", "R", 0))
    for kind in range(48):
        forged.add(200 + kind / 10, 1, kind, 6, first=5, second=1 << 16 | 80, wide=7 << 32 | 3,
                   text=b"one\0two")
    real = [ROOT / "fixtures/v2" / name for name in ("facts", "stacks", "lost", "scrubbed")]
    return [parts_of(path, 40 << 10) for path in (forged.save(folder / "forged", 210), *real)]


def hosts(folder):
    cluster = Cluster()
    a, b, c = (cluster.machine(name, offset_ms=index * 99, drift_ppm=index * 200, end_ms=120)
               for index, name in enumerate("abc"))
    cluster.link(a, b, sequences=(2**32 - 150, 7)).calls(-10, 40)
    cluster.link(c, a).calls(5, 30, size=2**31, resent_ms=3)
    link = cluster.link(b, c)
    link.calls(link.connect(50) + 1, 90, held_ms=2).close(100, link.client)
    parts = b"".join(parts_of(path, 40 << 10, ("meta", "cpu0"), 2 * index)
                     for index, path in enumerate(cluster.save(folder / "hosts")))
    lists = b"a\nb\nc\n", b"\xef\xbb\xbf# x\r\n./b/\r\n../a\r\nc", "a\nb".encode("utf-16")
    return [text + b"|" + parts + b"\0" * padding for text in lists for padding in range(3)]


def archive(folder):
    forged = handovers(forge.Forgery())
    forged.resume(0)
    files = sorted(forged.save(folder / "packed", 210).iterdir())
    tar, zipped = io.BytesIO(), io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w", format=tarfile.GNU_FORMAT) as out:
        for path in files:
            entry = tarfile.TarInfo(f"r/{path.name}")
            entry.size = path.stat().st_size
            out.addfile(entry, io.BytesIO(path.read_bytes()))
    with zipfile.ZipFile(zipped, "w") as out:
        for path in files:
            out.writestr(zipfile.ZipInfo(f"a/r/{path.name}"), path.read_bytes())
    return [tar.getvalue(), gzip.compress(tar.getvalue(), mtime=0), zipped.getvalue()]


def binary(folder):
    seeds = []
    for flags in ["-O2", "-g", "-gdwarf-4"], ["-O1", "-g"], ["-O0", "-s"]:
        subprocess.run(["cc", *flags, "-pthread", "-Wl,-z,noseparate-code", "-o",
                        folder / "program", ROOT / "tests/programs/refuse.c"], check=True)
        seeds.append((folder / "program").read_bytes())
    return [*seeds, (ROOT / "fixtures/arm64/ledger").read_bytes()]


def settings(_):
    return [whywait("latency", "--list-causes").stdout.encode()[:3000], b"1000 20 Shop::buy\n",
            b"_ZN3foo3barIiEEvT_.cold.1@@V2", b"_ZN4core3ptr4drop17h0123456789abcdefE",
            b"record -d 0.5 -p 1,2 --ring 64M --max-size=1G -o x -- ls -l",
            b"report --from 1 --to 2 --what-if a:cpu=0.5 --link-speed eth0=10 --min-edge 2"]


def marks(_):
    slots = b"".join(struct.pack("<QqiI40s", number, number, 1, number, b"name")
                     for number in range(7))
    return [b"".join(struct.pack("<Iiq48xQ56x", 1, 1, 0, count) + slots for count in (3, 9))]


SEEDS = {maker.__name__: maker for maker in (text, dat, perf, proto, recording, packed, archive,
                                             hosts, binary, settings, marks)}
