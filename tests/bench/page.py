"""How large the HTML report gets, and how soon a browser has drawn it."""
from functools import partial
from pathlib import Path

from bench.analysis import MILLION, generate, record_requests, redis_with_keys
from bench.measure import interleave, size_of, spread
from browser import start_browser
from lab.servers import output_of
from product import WHYWAIT

AFTER_THE_FIRST_FRAME = \
    "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))"


def seconds_to_open(browser, path):
    browser.get("about:blank")
    browser.get(path.as_uri())
    return browser.execute_async_script(AFTER_THE_FIRST_FRAME) / 1000


def pages(rounds):
    with redis_with_keys():
        events = {"Redis with stalls": record_requests("Redis with stalls", 3 * MILLION // 2)}
    for name, shape in (("a convoy of 2,000 threads", ("convoy", 2000)),
                        ("100,000 short-lived threads", ("churn", 100000))):
        events[name] = generate(name, *shape, 8, 10 * MILLION)
    paths = {name: Path(f"{number}.html").resolve() for number, name in enumerate(events)}
    for name, path in paths.items():
        output_of(WHYWAIT, "report", name, "-o", path)
    with start_browser() as browser:
        times = interleave({name: partial(seconds_to_open, browser, path)
                            for name, path in paths.items()}, rounds)
    for name, path in paths.items():
        yield (f"The HTML page of {events[name] / MILLION:.0f} million events: {name}",
               f"{size_of(path) / MILLION:.1f} MB, open in {spread(times[name], 's')}", "", "")
