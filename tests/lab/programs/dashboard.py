"""Usage: dashboard.py FOLDER PORT DATABASE. Draws three panels, each in an open transaction."""
import sys
import time

import psycopg2

DRAWING_S = 0.15
PAUSE_S = 0.9

folder, port, name = sys.argv[1:]
panels = [psycopg2.connect(host=folder, port=port, dbname=name, user="postgres") for _ in range(3)]
while True:
    time.sleep(PAUSE_S)
    for panel in panels:
        panel.cursor().execute("select sum(balance) from accounts")
    time.sleep(DRAWING_S)
    for panel in panels:
        panel.commit()
