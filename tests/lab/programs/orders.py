"""A WSGI application: each request is one query, of as many milliseconds as its path says."""
import functools
import os

import psycopg2


@functools.cache
def cursor():
    connection = psycopg2.connect(host=os.getcwd(), user="postgres")
    connection.autocommit = True
    return connection.cursor()


def application(request, respond):
    cursor().execute("select pg_sleep(%s)", [float(request["PATH_INFO"][1:]) / 1000])
    respond("200 OK", [("Content-Length", "0")])
    return []
