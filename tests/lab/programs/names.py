"""A name server on loopback that takes 20 ms to say 127.0.0.1. It runs the command, and ends."""
import socket
import subprocess
import sys
import threading
import time

ANSWER = bytes.fromhex("c00c 0001 0001 00000000 0004 7f000001")


def serve(server):
    while True:
        question, client = server.recvfrom(512)
        time.sleep(0.02)
        header = question[:2] + bytes.fromhex("8180 0001 0001 0000 0000")
        server.sendto(header + question[12:] + ANSWER, client)


server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
threading.Thread(target=serve, args=[server], daemon=True).start()
sys.exit(subprocess.call(sys.argv[1:]))
