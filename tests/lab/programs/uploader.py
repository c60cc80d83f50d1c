"""Usage: uploader.py LOG. Reads a log, and stops reading while it uploads each batch."""
import sys
import time

BATCH_LINES = 300
UPLOAD_S = 0.3

with open(sys.argv[1], "rb") as log:
    for number, _ in enumerate(log, 1):
        if number % BATCH_LINES == 0:
            time.sleep(UPLOAD_S)
