"""A WSGI application that takes much longer to load than to answer."""
import decimal
import importlib
import json

# They stand for a framework.
for library in ("asyncio", "email.mime.multipart", "http.client", "logging.handlers", "sqlite3",
                "unittest", "xml.dom.minidom", "zipfile"):
    importlib.import_module(library)


def application(request, respond):
    items = [{"id": item, "price": str(decimal.Decimal(item) / 4)} for item in range(300)]
    body = json.dumps(items).encode()
    respond("200 OK", [("Content-Length", str(len(body)))])
    return [body]
