"""Two WSGI applications: one takes an even time, and one stops now and then to renew a token."""
import time

TOKEN_LIFE_S = 0.7
RENEWAL_S = 0.04
expiry = 0


def answer(start_response):
    start_response("200 OK", [("Content-Length", "2")])
    return [b"ok"]


def even(_, start_response):
    time.sleep(0.004)
    return answer(start_response)


def renewing(request, start_response):
    """Only the path /renew minds the token."""
    global expiry
    if request["PATH_INFO"] == "/renew" and time.monotonic() > expiry:
        time.sleep(RENEWAL_S)
        expiry = time.monotonic() + TOKEN_LIFE_S
    return answer(start_response)
