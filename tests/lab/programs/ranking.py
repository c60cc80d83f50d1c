"""A WSGI application: each request has the Redis in the folder above run a long script."""
import functools
import socket


@functools.cache
def redis():
    connection = socket.socket(socket.AF_UNIX)
    connection.connect("../socket")
    return connection


def application(_, respond):
    redis().sendall(b'eval "for i = 1, 400000 do end" 0\r\n')
    redis().recv(64)
    respond("200 OK", [("Content-Length", "0")])
    return []
