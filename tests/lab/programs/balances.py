"""Makes an 8 ms query for each request. Usage: balances.py PORT DATABASE_PORT SHARED"""
import sys
import threading
import types

import psycopg2
import uvicorn
from fastapi import FastAPI

port, database_port, shared = map(int, sys.argv[1:])
app = FastAPI()
state = types.SimpleNamespace() if shared else threading.local()


def connection():
    if not hasattr(state, "connection"):
        state.connection = psycopg2.connect(host="127.0.0.1", port=database_port, user="postgres")
        state.connection.autocommit = True
    return state.connection


@app.get("/")
def read_balance():
    with connection().cursor() as cursor:
        cursor.execute("select 100, pg_sleep(0.008)")
        return cursor.fetchone()[0]


uvicorn.run(app, host="127.0.0.1", port=port, access_log=False)
