"""Usage: billing.py PORT inside|outside. Charges a fifth of the accounts, once a second."""
import sys
import time

import psycopg2

CALL_S = 0.2
PAUSE_S = 0.8

port, inside = sys.argv[1], sys.argv[2] == "inside"
database = psycopg2.connect(host="127.0.0.1", port=port, user="postgres")
while True:
    time.sleep(PAUSE_S)
    database.cursor().execute("update accounts set balance = balance - 1 where id <= 200")
    if not inside:
        database.commit()
    # It stands for a call to the payment provider.
    time.sleep(CALL_S)
    database.commit()
