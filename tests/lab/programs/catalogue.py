"""A WSGI application that reads prices from PostgreSQL, in the way that the path names."""
import contextlib
import functools
import os

import psycopg2

ITEMS = list(range(1, 1000, 20))


def connect():
    connection = psycopg2.connect(host=os.environ["DATABASE"], user="postgres")
    connection.autocommit = True
    return connection


kept_connection = functools.cache(connect)


def prices(connection, condition, value):
    with connection.cursor() as cursor:
        cursor.execute(f"select price from items where id = {condition}", [value])
        return cursor.fetchall()


def each():
    return [prices(kept_connection(), "%s", item) for item in ITEMS]


def together():
    return prices(kept_connection(), "any(%s)", ITEMS)


def fresh():
    with contextlib.closing(connect()) as connection:
        return prices(connection, "%s", 1)


def kept():
    return prices(kept_connection(), "%s", 1)


WAYS = {f"/{way.__name__}": way for way in (each, together, fresh, kept)}


def application(request, respond):
    body = str(WAYS[request["PATH_INFO"]]()).encode()
    respond("200 OK", [("Content-Length", str(len(body)))])
    return [body]
