"""Usage: stalls.py CASE. In each case the kernel holds it up, or it talks over sockets."""
import contextlib
import os
import socket
import sys
import threading
import time

PAYLOAD = b"SECRETPAYLOAD" * 10


def lock():
    """A write holds its file's lock while it waits for the disk."""
    def write():
        for _ in range(20):
            os.pwrite(fd, bytes(1 << 20), 0)
    fd = os.open("SECRETFILE", os.O_CREAT | os.O_WRONLY | os.O_DSYNC)
    for _ in range(4):
        threading.Thread(target=write).start()


def dirty():
    with open("dirty", "wb", buffering=0) as file:
        for _ in range(64):
            file.write(bytes(1 << 20))


def reread():
    """More than its cgroup may hold."""
    with open("sparse", "w+b", buffering=0) as file:
        file.truncate(128 << 20)
        while file.read(1 << 20):
            pass


def spin():
    while time.process_time() < 0.2:
        pass


def converse(listener):
    with listener, socket.socket(listener.family) as client:
        listener.listen()
        client.connect(listener.getsockname())
        with listener.accept()[0] as server:
            threading.Timer(0.1, client.send, [PAYLOAD]).start()
            server.send(server.recv(100))
            client.recv(200)


def talk():
    tcp, unix = socket.create_server(("127.83.69.67", 0)), socket.socket(socket.AF_UNIX)
    unix.bind("SECRETSOCKET")
    print(tcp.getsockname()[1])
    converse(tcp)
    converse(unix)


def overflow():
    """The queue holds one connection, so the second attempt is dropped, and sent again."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as listener, \
            contextlib.ExitStack() as clients:
        print(listener.getsockname()[1])
        clients.enter_context(socket.create_connection(listener.getsockname()))
        threading.Timer(0.3, listener.accept).start()
        clients.enter_context(socket.create_connection(listener.getsockname()))
        time.sleep(0.1)


globals()[sys.argv[1]]()
