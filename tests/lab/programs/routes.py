"""A WSGI application that compiles its many routes when it is loaded, and then answers at once."""
import re

ROUTES = [re.compile(rf"/api/v{version}/(?P<kind>[a-z0-9_-]+)/(?P<id>\d+)/?")
          for version in range(2000)]


def application(_, respond):
    respond("200 OK", [("Content-Length", "2")])
    return [b"ok"]
