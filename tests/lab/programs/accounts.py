"""Refreshes its signing keys when they expire. Usage: accounts.py PORT API_PORT IN_THREAD"""
import asyncio
import sys
import time

import requests
import uvicorn
from fastapi import Depends, FastAPI

KEYS_LAST_S = 1
port, api_port, in_thread = map(int, sys.argv[1:])
app = FastAPI()
issuer = requests.Session()
issuer.trust_env = False
cache = {"until": 0, "keys": None}


def fetch_signing_keys():
    cache["keys"] = issuer.get(f"http://127.0.0.1:{api_port}/", timeout=5).text


async def current_user():
    if time.monotonic() > cache["until"]:
        cache["until"] = time.monotonic() + KEYS_LAST_S
        if in_thread and cache["keys"]:
            asyncio.get_running_loop().run_in_executor(None, fetch_signing_keys)
        else:
            fetch_signing_keys()
    return "ann"


@app.get("/")
async def profile(user=Depends(current_user)):
    return {"user": user}


uvicorn.run(app, host="127.0.0.1", port=port, access_log=False)
