"""A shop with one problem, which the mode chooses. Usage: market.py PORT MODE EASED BACKEND_URL"""
import asyncio
import collections
import contextlib
import multiprocessing
import os
import queue
import signal
import sys
import threading
import time
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, build_opener

PORT, MODE, EASED, BACKEND = int(sys.argv[1]), sys.argv[2], sys.argv[3] == "1", sys.argv[4]
WORKERS = 16

client = build_opener(ProxyHandler({}))
stock_lock = threading.Lock()
reservations = collections.Counter()
receipts, audits = queue.Queue(), queue.Queue()
recent_pages = collections.deque(maxlen=100)
products = [[price] for price in range(600_000 if MODE == "gc-tail" else 0)]
scorers = None


def query_warehouse():
    return client.open(f"{BACKEND}/stock").read()


def reserve_stock():
    item = query_warehouse() if EASED else None
    with stock_lock:
        item = item or query_warehouse()
        reservations[item] += 1
        return reservations[item]


def score_products():
    score = 1
    for i in range(60_000):
        score = (score * 31 + i) % 1_000_003
    return score


def update_ranking():
    return scorers.apply(score_products) if EASED else score_products()


def mail_receipt():
    return len(client.open(f"{BACKEND}/mail").read())


def consume_receipts():
    while True:
        receipts.get().set_result(mail_receipt())


def place_order():
    done = Future()
    receipts.put(done)
    return done.result()


def fetch_rates():
    return len(client.open(f"{BACKEND}/rates").read())


def build_catalog():
    """Each row points back at its page, so only the collector can free them."""
    page = []
    for product in products[:20 if EASED else 1200]:
        page.append([page, product])
    recent_pages.append(page)
    return len(page)


def check_session(peer):
    return zlib.crc32(repr(peer).encode())


def format_reply(session, result):
    body = f"{session} {result}\n"
    return (f"HTTP/1.1 200 OK\r\nConnection: keep-alive\r\nContent-Length: {len(body)}\r\n\r\n"
            f"{body}").encode()


def write_audits():
    while True:
        print(audits.get())


def report_health():
    while True:
        time.sleep(0.25)
        os.stat(".")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    ACTIONS = {"lock-call": reserve_stock, "lock-compute": update_ranking,
               "one-consumer": place_order, "gc-tail": build_catalog, "healthy": lambda: 1}

    def do_GET(self):
        reply = format_reply(check_session(self.client_address), self.ACTIONS[MODE]())
        self.wfile.write(reply)


class Server(ThreadingHTTPServer):
    request_queue_size = 128


async def serve_quotes(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(EOFError, ConnectionError):
        while await reader.readuntil(b"\r\n\r\n"):
            rates = await asyncio.to_thread(fetch_rates) if EASED else fetch_rates()
            writer.write(format_reply(check_session(writer.get_extra_info("peername")), rates))


async def run_loop():
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(WORKERS))
    await (await asyncio.start_server(serve_quotes, "127.0.0.1", PORT)).serve_forever()


if MODE == "lock-compute" and EASED:
    scorers = multiprocessing.get_context("fork").Pool()
    # An orderly exit takes the pool's processes with it.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
for job in [consume_receipts] * (WORKERS if EASED else 1) + [write_audits] * 4 + [report_health]:
    threading.Thread(target=job, daemon=True).start()
if MODE == "loop":
    asyncio.run(run_loop())
else:
    Server(("127.0.0.1", PORT), Handler).serve_forever()
