"""Servers whose lock a janitor holds now and then, and their client. Usage: tails.py SHAPE"""
import ctypes
import os
import selectors
import socket
import sys
import threading
import time

from habits import SET_NAME, listen, start

STRETCH = float(os.environ.get("WHYWAIT_STRETCH", 1))
REQUESTS, CLIENTS, PERIOD_S = 400, 20, 0.003 * STRETCH
HOLD_S, HOLD_EVERY = 0.15 * STRETCH, 100


def sweep(lock, is_due):
    ctypes.CDLL(None).prctl(SET_NAME, b"janitor")
    while is_due.acquire():
        with lock:
            time.sleep(HOLD_S)


def serve(listener):
    """A thread for each connection."""
    lock, is_due, served = threading.Lock(), threading.Semaphore(0), iter(range(sys.maxsize))
    threading.Thread(target=sweep, args=(lock, is_due)).start()

    def answer(connection):
        with connection:
            while connection.recv(64):
                with lock:
                    if next(served) % HOLD_EVERY == HOLD_EVERY // 2:
                        is_due.release()
                connection.send(b"answer")
    while True:
        threading.Thread(target=answer, args=(listener.accept()[0],)).start()


def dial(listener):
    connection = socket.socket(listener.family)
    connection.connect(listener.getsockname())
    return connection


def relay(listener, backend):
    """An event loop, with a connection to the backend for each client."""
    selector = selectors.DefaultSelector()
    selector.register(listener, selectors.EVENT_READ)
    while True:
        for key, _ in selector.select():
            if key.fileobj is listener:
                ends = listener.accept()[0], dial(backend)
                for end, other in ends, ends[::-1]:
                    selector.register(end, selectors.EVENT_READ, other)
            elif data := key.fileobj.recv(64):
                key.data.send(data)
            else:
                selector.unregister(key.fileobj)


def ask(listener, number, began, keeps):
    connection = None
    for index in range(number, REQUESTS, CLIENTS):
        time.sleep(max(began + index * PERIOD_S - time.monotonic(), 0))
        connection = connection if keeps and connection else dial(listener)
        connection.send(b"question")
        assert connection.recv(64) == b"answer"


def main(shape):
    listener = listen()
    if shape == "unix":
        listener = socket.create_server(f"\0whywait-{os.getpid()}", family=socket.AF_UNIX)
    start("store", serve, listener)
    if shape == "proxy":
        listener, backend = listen(), listener
        start("front", relay, listener, backend)
    began = time.monotonic() + 0.1
    clients = [threading.Thread(target=ask, args=(listener, number, began, shape != "unix"))
               for number in range(CLIENTS)]
    for client in clients:
        client.start()
    for client in clients:
        client.join()


if __name__ == "__main__":
    main(sys.argv[1])
