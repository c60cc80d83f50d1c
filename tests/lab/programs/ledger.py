"""Usage: ledger.py SECONDS inside|outside. Four processes write to SQLite, and sleep for 3 ms."""
import contextlib
import os
import sqlite3
import sys
import time

seconds, inside = float(sys.argv[1]), sys.argv[2] == "inside"


def connect():
    database = sqlite3.connect("ledger", isolation_level=None)
    database.execute("pragma busy_timeout = 30000")
    database.execute("pragma synchronous = off")
    return contextlib.closing(database)


def write(database):
    database.execute("begin immediate")
    database.execute("insert into entries values (1)")
    if inside:
        time.sleep(0.003)
    database.execute("commit")
    if not inside:
        time.sleep(0.003)


with connect() as database:
    database.executescript("pragma journal_mode = wal; drop table if exists entries;"
                           "create table entries (amount)")
end = time.monotonic() + seconds
for _ in range(4):
    if os.fork() == 0:
        with connect() as database:
            while time.monotonic() < end:
                write(database)
        os._exit(0)
for _ in range(4):
    assert os.wait()[1] == 0
with connect() as database:
    print(database.execute("select count(*) from entries").fetchone()[0] / seconds)
