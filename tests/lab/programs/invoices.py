"""A WSGI application with one way to reach PostgreSQL for each path: /WAY/POOL_SIZE/MILLISECONDS"""
import functools
import os
import queue
import threading
import time

import psycopg2

lock = threading.Lock()
own = threading.local()


def connect():
    connection = psycopg2.connect(host=os.environ["DATABASE"], user="postgres")
    connection.autocommit = True
    return connection.cursor()


def own_cursor():
    if not hasattr(own, "cursor"):
        own.cursor = connect()
    return own.cursor


@functools.cache
def pool_of(size):
    pool = queue.Queue()
    for _ in range(size):
        pool.put(connect())
    return pool


def query(_, seconds):
    own_cursor().execute("select pg_sleep(%s)", [seconds])


def pooled(size, seconds):
    with lock:
        pool = pool_of(size)
    cursor = pool.get()
    cursor.execute("select pg_sleep(%s)", [seconds])
    pool.put(cursor)


def locked(_, seconds):
    with lock:
        query(_, seconds)


def hot_row(_, seconds):
    own_cursor().execute("select pg_advisory_xact_lock(1), pg_sleep(%s)", [seconds])


def heavy_query(rows, _):
    own_cursor().execute("select count(*) from generate_series(1, %s)", [rows])


def compute(_, seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


WAYS = {way.__name__: way for way in (query, pooled, locked, hot_row, heavy_query, compute)}


def application(request, respond):
    _, way, size, milliseconds = request["PATH_INFO"].split("/")
    WAYS[way](int(size), float(milliseconds) / 1000)
    respond("200 OK", [("Content-Length", "0")])
    return []
