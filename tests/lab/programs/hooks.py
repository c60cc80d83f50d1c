"""Usage: hooks.py FOLDER PORT SECONDS wait|skip. Eight workers call a web hook for each job."""
import http.client
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg2

WORKERS = 8

folder, port, seconds, if_locked = sys.argv[1:]
skip = "skip locked" if if_locked == "skip" else ""


def work(end):
    database = psycopg2.connect(host=folder, user="postgres")
    hook = http.client.HTTPConnection("127.0.0.1", int(port))
    done = 0
    while time.monotonic() < end:
        with database, database.cursor() as cursor:
            cursor.execute(f"select id from jobs order by id limit 1 for update {skip}")
            [job] = cursor.fetchone()
            hook.request("GET", "/")
            hook.getresponse().read()
            cursor.execute("delete from jobs where id = %s", [job])
        done += 1
    return done


start = time.monotonic()
with ThreadPoolExecutor(WORKERS) as workers:
    total = sum(workers.map(work, [start + float(seconds)] * WORKERS))
print(total / (time.monotonic() - start))
