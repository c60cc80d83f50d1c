"""Programs with one bad habit each. Usage: habits.py HABIT SECONDS"""
import ctypes
import mmap
import os
import selectors
import signal
import socket
import sys
import time

SET_NAME, SET_DEATH_SIGNAL = 15, 1
STRETCH = int(os.environ.get("WHYWAIT_STRETCH", 1))


def start(name, function, *arguments, count=1):
    for _ in range(count):
        if os.fork() == 0:
            ctypes.CDLL(None).prctl(SET_DEATH_SIGNAL, signal.SIGKILL)
            ctypes.CDLL(None).prctl(SET_NAME, name.encode())
            try:
                function(*arguments)
            finally:
                os._exit(0)


def listen():
    return socket.create_server(("127.0.0.1", 0), backlog=128)


def connect(listener):
    return socket.create_connection(listener.getsockname())


def call(connection, byte=b"q"):
    connection.send(byte)
    return connection.recv(1)


def echo(listener):
    while True:
        with listener.accept()[0] as connection:
            while connection.recv(1):
                connection.send(b"a")


def round_trips():
    def ask(connection):
        while call(connection):
            pass
    listener = listen()
    start("store", echo, listener)
    start("importer", ask, connect(listener))


def connections():
    def ask(listener):
        while True:
            with connect(listener) as connection:
                call(connection)
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, bytes([1] + [0] * 7))

    def answer(listener):
        while True:
            with listener.accept()[0] as connection:
                connection.send(connection.recv(1))
    listener = listen()
    start("store", answer, listener)
    start("importer", ask, listener)


def handoffs():
    def relay(source, target):
        while os.write(target, os.read(source, 1)):
            pass
    there, back = os.pipe(), os.pipe()
    start("feeder", relay, back[0], there[1])
    start("eater", relay, there[0], back[1])
    os.write(there[1], b"x")


def tied():
    def visit(listener):
        while True:
            with connect(listener) as connection:
                for _ in range(2):
                    call(connection)
                    time.sleep(0.02 * STRETCH)
    listener = listen()
    start("web", echo, listener, count=2)
    start("visitor", visit, listener, count=10)


def lend(front, free):
    """A client has a connection from its b to its e."""
    selector, lent, waiting = selectors.EpollSelector(), {}, []
    selector.register(front, selectors.EVENT_READ)
    while True:
        for key, _ in selector.select():
            if key.fileobj is front:
                selector.register(front.accept()[0], selectors.EVENT_READ)
            elif key.fileobj.recv(1) == b"b":
                waiting.append(key.fileobj)
            else:
                key.fileobj.send(call(lent[key.fileobj]))
                free.append(lent.pop(key.fileobj))
        while waiting and free:
            client = waiting.pop(0)
            lent[client] = free.pop(0)
            client.send(call(lent[client]))


def pooler():
    def transact(listener):
        connection = connect(listener)
        while call(connection, b"b"):
            time.sleep(0.01 * STRETCH * STRETCH)
            call(connection, b"e")
    front, back = listen(), listen()
    start("store", echo, back, count=3)
    start("pooler", lend, front, [connect(back) for _ in range(3)])
    start("client", transact, front, count=12)


def rereads():
    def read():
        fd, page = os.open(sys.argv[3], os.O_RDONLY | os.O_DIRECT), mmap.mmap(-1, 1 << 16)
        while True:
            for block in range(16):
                os.preadv(fd, [page], block << 16)
    start("reader", read)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    time.sleep(float(sys.argv[2]))
