"""The guests' kernels allow hooks on a function's return, which not every host does."""
import json

from live.conftest import can_trace, data, here  # noqa: F401
from product import Report, whywait

READER = """
import socket, threading
with socket.create_server(("127.0.0.1", 0)) as server:
    client = socket.create_connection(server.getsockname())
    threading.Timer(0.5, client.send, [b"x"]).start()
    server.accept()[0].recv(1)
"""


def test_a_hooked_function_stands_once_in_a_stack(data):  # noqa: F811
    whywait("record", "--backend=bpf", "--", "python3", "-c", READER)
    assert "accepts" in Report(data).recording["facts"]
    lines = whywait("dump", "--stacks", "--format", "json").stdout.splitlines()
    stacks = [[frame["function"] for frame in json.loads(line)["frames"]] for line in lines]
    assert {stack.count("inet_recvmsg") for stack in stacks if "sk_wait_data" in stack} == {1}
