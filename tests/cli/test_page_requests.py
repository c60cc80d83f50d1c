"""The page's latencies and waterfalls."""
import re

import pytest

from forge_sockets import Host, event_loop, requests_of
from product import FIXTURES


@pytest.fixture
def scanned(tmp_path):
    scans = [(100, 30, "scan"), (900, 50, "<b>sweep"), (1500, 30, "scan")]
    return event_loop(Host("server", "client"), scans, 2000).save(tmp_path / "data", 2100)


def test_the_plots_have_every_request(page, scanned):
    page.open(scanned)
    bars = [title.get_attribute("textContent") for title in page.all("#histogram title")]
    assert sum(int(bar.split()[0]) for bar in bars) == 1000
    assert bars[-1].replace("\u00a0", " ").endswith("to 50 ms")
    plot = page.data()["services"]["all"][0]["plot"]
    assert sum(column[0] for column in plot["columns"]) == 1000
    slowest = max(range(len(plot["columns"])), key=lambda i: plot["columns"][i][3])
    assert slowest == 901e6 // plot["column"]


def test_any_slow_request_has_a_waterfall(page, scanned):
    page.open(scanned)
    slow = page.data()["services"]["all"][0]["slow"]
    assert slow > 40 and len(page.all("#request option")) == slow
    assert "every slow one" in page.text("#sample")
    assert "<b>sweep" in page.text("#step .stack")
    page.choose("#request", "21\u00a0ms at 0.111")
    assert "While it lay unread" in page.text(".leg") and "scan" in page.text("#step .stack")
    page.one("#request-timeline").click()
    start, end = (int(word) / 1e6 for word in page.settled("time").split("_"))
    assert 105 < start < 111 and 131 < end < 137 and page.all("#timeline .request")


def test_a_dot_chooses_its_request(page, scanned):
    from selenium.webdriver import ActionChains
    page.open(scanned)
    page.follow("in=requests-section")
    plot = page.one("#over-time svg")
    ActionChains(page.browser).move_to_element_with_offset(plot, 160, -80).click().perform()
    assert " at 1.5" in page.text("#request option:checked")


def test_a_waterfall_crosses_hosts_with_the_stack_of_each(page):
    page.open(FIXTURES / "hosts/tail")
    page.click("Show the worst, step by step", "#cause-1-1")
    request = requests_of(FIXTURES / "hosts/tail")["requests"][0]
    held = max(request["steps"], key=lambda step: step["time_s"])
    row = page.one('.leg[aria-pressed="true"]')
    assert row.text.startswith("db:checkpointer")
    bar = row.find_element("css selector", ".blocked").get_dom_attribute("style")
    left, width, _ = (float(percent) / 100 for percent in re.findall("([0-9.]+)%", bar))
    assert request["from_s"] + left * request["time_s"] == pytest.approx(held["from_s"], abs=0.001)
    assert width == pytest.approx(held["time_s"] / request["time_s"], abs=0.002)
    stacks = [stack.text for stack in page.all("#step .stack")]
    functions = "call_next_tier", "pthread_mutex_lock", "write_checkpoint"
    assert all(function in stack for function, stack in zip(functions, stacks, strict=True))
    assert page.all(".leg .wire")
    page.all(".leg")[-1].click()
    assert "find_row" in page.all("#step .stack")[-1].text
    page.choose("#service", "db:db")
    assert "p99 480 ms" in page.text("#latencies")


def test_too_many_slow_requests_leave_the_worst_of_each_stall(page, tmp_path):
    scans = [(100 + 75 * i, 15 if i else 8, "scan") for i in range(75)]
    host = event_loop(Host("server", "client"), scans, 5800, every_ms=0.25)
    page.open(host.save(tmp_path / "data", 5900))
    data = page.data()
    shown, slow = len(data["requests"]), data["services"]["all"][0]["slow"]
    assert 1000 < shown < slow and f"{shown:,} of the {slow:,} slow ones" in page.text("#sample")
    assert any(request["from"] < 101e6 for request in data["requests"])
    assert page.path.stat().st_size < 2.5e6
