"""Puts threads into known places, then prints its own view of them as one line of JSON."""
import asyncio
import ctypes
import gc
import json
import os
import queue
import sys
import threading
import time
import traceback

FOREVER = 3600


def start(target, *arguments):
    threading.Thread(target=target, args=arguments, name=target.__name__, daemon=True).start()


def defined_in(file, name, body="call()"):
    """A function that seems to come from that file."""
    names = {"time": time}
    exec(compile(f"def {name}(call):\n    {body}\n", file, "exec"), names)
    return names.pop(name)


def park():
    queue.SimpleQueue().get()


class Cart:
    def __init__(self):
        self.größe()

    def größe(self):
        return [
            0,
            sorted([1], key=lambda _: 待つ()),
        ]


def 待つ():
    threading.Event().wait()


def nested():
    def items():
        yield Cart()
    for _ in items():
        pass


def deep(depth=300):
    return deep(depth - 1) if depth else park()


def origins():
    package = defined_in("/srv/venv/lib/python3/site-packages/shop.py", "packaged")
    lookalike = defined_in("/srv/lib/python%d.%d/os.py" % sys.version_info[:2], "lookalike")
    frozen = defined_in("<frozen shop>", "frozen")
    package(lambda: lookalike(lambda: frozen(park)))


async def query():
    park()


async def handler():
    await query()


def looped():
    asyncio.run(handler())


def driven():
    handler().send(None)


def blocked():
    for target in nested, deep, origins, looped, driven:
        start(target)


def left(number):
    return left_leaf(number) + 1


def left_leaf(number):
    return number * 3


def right(number):
    return right_leaf(number) + 2


def right_leaf(number):
    return number * 5


def numbers():
    yield from range(3)


def spin():
    while True:
        left(1)
        right(2)
        sum(numbers())


def running():
    start(spin)
    start(spin)


def regenerate():
    """Each function is freed before the next is made, which then takes its addresses."""
    def even(function):
        function(None)

    def odd(function):
        function(None)

    def turn(caller, name):
        caller(defined_in(name + ".py", name, "time.sleep(0.03)"))

    while True:
        turn(even, "made_0")
        turn(odd, "made_1")


def reused():
    start(regenerate)


def collect():
    _ = [[] for _ in range(300000)]
    while True:
        gc.collect()


def collecting():
    start(collect)


class Slow:
    def __del__(self):
        start(spin)
        park()


def finalize():
    cycle = Slow()
    cycle.itself = cycle
    del cycle
    gc.collect()


def finalizing():
    gc.disable()
    start(finalize)


def hog():
    ctypes.PyDLL(None).pause()


def hogging():
    """It never gets the GIL back, so it prints first."""
    tell(None)
    start(hog)
    while True:
        pass


def tell(threads):
    print(json.dumps(threads), flush=True)


def stacks():
    """Innermost first, by name, for each thread but this one."""
    frames = sys._current_frames()
    return {thread.name: {"tid": thread.native_id, "frames": [
        [frame.f_code.co_qualname, frame.f_code.co_filename, line]
        for frame, line in traceback.walk_stack(frames[thread.ident])]}
        for thread in threading.enumerate() if thread is not threading.current_thread()}


def are_parked():
    return all(stack["frames"][0][0] in ("park", "Condition.wait") for stack in stacks().values())


def main(case, forks=""):
    if forks and os.fork():
        os.wait()
    globals()[case]()
    seen = None
    while case == "blocked" and not (are_parked() and seen == stacks()):
        seen = stacks()
        time.sleep(0.05)
    tell(seen)
    time.sleep(FOREVER)


if __name__ == "__main__":
    main(*sys.argv[1:])
