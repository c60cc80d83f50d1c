"""Does what each line of its input names, and then answers with a line.

Its threads sleep where they wait and compute where they stall, so only one trigger has cause.
"""
import os
import socket
import sys
import threading
import time

SLOW_S = float(sys.argv[1])


def compute(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass


def nap_often():
    for _ in range(30):
        time.sleep(0.002)


def in_thread(work, *arguments):
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def connect(family=socket.AF_INET):
    listener = socket.socket(family)
    listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else f"\0slow-{os.getpid()}")
    listener.listen()
    client = socket.socket(family)
    client.connect(listener.getsockname())
    return listener, client


def answer(server, client, seconds=0):
    server.recv(100)
    time.sleep(seconds)
    server.send(b"answer")
    client.recv(100)


def slow_answer(family=socket.AF_INET):
    listener, client = connect(family)
    server, _ = listener.accept()
    client.send(b"ask")
    # The thread is gone by the time that the recorder asks whose it was.
    in_thread(answer, server, client, SLOW_S).join()
    return listener.getsockname()[1]


def slow_unix_answer():
    slow_answer(socket.AF_UNIX)


def late_accept():
    listener, client = connect()
    client.send(b"ask")
    time.sleep(SLOW_S)
    answer(listener.accept()[0], client)
    return listener.getsockname()[1]


def idle_client(family, first_message):
    listener, client = connect(family)
    server, _ = listener.accept()
    client.send(b"ask")
    answer(server, client)
    if first_message:
        client.send(first_message)
        server.recv(100)
    time.sleep(SLOW_S)
    client.send(b"ask")
    answer(server, client)


def compute_between_naps(seconds):
    nap_often()
    compute(seconds)
    time.sleep(0.01)


def stall():
    """A new thread each time, since one that mostly computes does not stall."""
    thread = in_thread(compute_between_naps, SLOW_S)
    thread.join()
    return thread.native_id


def endless_stall():
    return in_thread(compute_between_naps, 1e6).native_id


def nothing_slow():
    threads = [in_thread(idle_client, family, message)
               for family in (socket.AF_INET, socket.AF_UNIX) for message in (b"", b"notice")]
    threads.append(in_thread(lambda: (nap_often(), time.sleep(SLOW_S), nap_often())))
    # A process, since threads would take turns at the interpreter and so sleep often.
    if not (child := os.fork()):
        compute(SLOW_S)
        os._exit(0)
    os.waitpid(child, 0)
    for thread in threads:
        thread.join()


for line in sys.stdin:
    print(globals()[line.strip()](), flush=True)
