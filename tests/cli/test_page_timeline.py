"""The page's timeline: zooming down to single waits, and who woke whom."""
import re

import pytest

from browser import DOWN, ENTER, LEFT, PAGE_DOWN, RIGHT
from forge_sockets import Host, event_loop
from product import FIXTURES
from story import hub, pipeline

WITH_CONTROL = 2


def view_of(text):
    return [int(word) / 1e6 for word in text.split("_")]


def test_keys_zoom_to_single_waits_and_follow_the_waker(page):
    page.open(pipeline())
    assert "summarised" in page.text("#detail") and not page.all(".arrow")
    timeline = page.one("#timeline")
    timeline.send_keys("+++")
    page.until(lambda: view_of(page.settled("time")) == pytest.approx([70.4, 129.6], abs=0.1))
    zoomed = page.settled("time")
    assert len(page.all(".arrow")) == 5
    timeline.send_keys(DOWN + DOWN + RIGHT)
    assert page.text("#moment") == "0.102000 s: fast [100] waited for 8.0 ms; woken by slow [101]"
    timeline.send_keys(LEFT)
    assert page.text("#moment") == "0.100000 s: fast [100] ran for 2.0 ms"
    timeline.send_keys(RIGHT + ENTER)
    assert "slow [101] ran" in page.text("#moment") and "It woke" in page.text("#wait")
    timeline.send_keys(PAGE_DOWN)
    assert view_of(page.settled("time", zoomed))[0] == pytest.approx(100, abs=0.01)


def test_the_mouse_zooms_at_the_pointer_pans_and_chooses(page):
    from selenium.webdriver import ActionChains
    page.open(pipeline())
    timeline = page.one("#timeline")
    page.script("arguments[0].scrollIntoView({block: 'center'})", timeline)

    def pointed_at():
        ActionChains(page.browser).move_to_element_with_offset(timeline, 201, 40).perform()
        ActionChains(page.browser).move_by_offset(-1, 0).perform()
        return float(page.text("#moment").split()[0]) * 1000
    ms = pointed_at()
    box = page.script("return arguments[0].getBoundingClientRect()", timeline)
    for _ in range(6):
        page.browser.execute_cdp_cmd("Input.dispatchMouseEvent", {
            "type": "mouseWheel", "x": box["x"] + box["width"] / 2 + 200, "y": box["y"] + 70,
            "deltaX": 0, "deltaY": -100, "modifiers": WITH_CONTROL})
    page.until(lambda: page.all(".arrow"))
    assert ms - 8 <= pointed_at() <= ms
    page.follow("time=100000000_120000000&in=timeline-section")
    timeline = page.one("#timeline")
    ActionChains(page.browser).drag_and_drop_by_offset(timeline, 100, 0).perform()
    page.until(lambda: page.script("return location.hash.includes('time=97')"))
    assert not page.text("#wait")
    ActionChains(page.browser).move_to_element_with_offset(timeline, -100, 32).click().perform()
    assert page.text("#moment").startswith("0.102000 s: fast [100] waited")


def test_two_fingers_zoom(page):
    page.be_phone()
    page.open(pipeline())
    page.follow("in=timeline-section")
    y = page.script("return arguments[0].getBoundingClientRect().y", page.one("#timeline")) + 70
    for kind, apart in ("touchStart", 20), ("touchMove", 50), ("touchMove", 80), ("touchEnd", 0):
        points = [{"x": 187 + side * apart, "y": y, "id": side + 1} for side in (-1, 1) if apart]
        page.browser.execute_cdp_cmd("Input.dispatchTouchEvent",
                                     {"type": kind, "touchPoints": points})
    page.until(lambda: view_of(page.settled("time")) == pytest.approx([75, 125], abs=1))


def test_a_message_from_another_host_names_its_sender(page):
    page.open(FIXTURES / "hosts/sleep")
    chart = page.data()["chart"]
    lane, row = next((number, lane[1]) for number, lane in enumerate(chart["detail"]["lanes"])
                     if chart["rows"][lane[1]]["name"] == "web:web-*")
    page.follow(f"time=1000000000_1400000000&at={row}_{lane}_1200000000")
    for _ in range(12):
        if re.search("woken by a message that db:db-. ", page.text("#moment")):
            break
        page.one("#timeline").send_keys(RIGHT)
    assert "call_next_tier" in page.text("#wait .stack")
    arrow = page.one(".arrow.chosen")
    assert float(arrow.get_dom_attribute("x1")) < float(arrow.get_dom_attribute("x2"))
    assert "may be off by" in page.text("#timeline-section .clocks")


def test_a_large_group_is_folded(page):
    page.open(hub([f"worker#{i}" for i in range(20)], 200))
    page.follow("time=0_50000000")
    assert len(page.all(".thread")) == 8 and "12 threads are summed up" in page.text("#detail")
    assert page.all(".group")[1].find_elements("css selector", ".running")
    page.one("#timeline").send_keys(DOWN + DOWN + ENTER)
    assert len(page.all(".thread")) == 20


def test_too_many_waits_keep_their_detail_around_the_change_of_phase(page, tmp_path):
    host, change_ms = Host("first", "second"), 3037.3
    for step in range(60000):
        ms = 1 + step / 10
        waiter, waker = ("second", "first") if ms < change_ms else ("first", "second")
        host.wait(ms, ms + 0.09, waiter, waker)
        host.wait(ms + 0.094, ms + 0.098, waker, waiter)
    data = host.save(tmp_path / "data", 6002)
    page.open(data)
    chart = page.data()["chart"]
    assert page.path.stat().st_size < 3e6
    changed_ns = max(phase["from"] for phase in chart["phases"])
    assert changed_ns / 1e6 == pytest.approx(change_ms, abs=0.2)
    page.choose("#landmarks", "The start of phase 2")
    assert "Every recorded wait is shown. Arrows" in page.text("#detail")
    start, end = view_of(page.settled("time"))
    assert start < change_ms < end < start + 5
    edge = chart["detail"]["stretches"][0]["to"]
    page.follow(f"time={edge - 500000}_{edge + 500000}")
    assert "The shaded part is summarised" in page.text("#detail")
    assert float(page.one(".summarised").get_dom_attribute("x")) > 600
    page.follow("time=100000000_101000000")
    assert not page.all(".arrow")
    page.open(data, *re.search(r"(--from) (\S+) (--to) (\S+)\.$", page.text("#detail")).groups())
    assert page.data()["chart"]["detail"]["stretches"] == [{"from": 100e6, "to": 101e6}]


def test_a_stall_can_be_gone_to(page, tmp_path):
    page.open(event_loop(Host("server", "client"), [(700, 80, "scan")], 2000)
              .save(tmp_path / "data", 2100))
    assert len(page.all("#timeline .stall")) == 1
    page.choose("#landmarks", "A stall of")
    start, end = view_of(page.settled("time"))
    assert 680 < start < 701 and 780 < end < 800


def test_a_wait_that_the_window_cuts_has_no_length_and_no_waker(page):
    page.open(pipeline(), "--from", "0.015", "--to", "0.095")
    page.follow("time=15000000_25000000&at=1_0_16000000")
    assert page.text("#moment").endswith("waited for at least 5.0 ms; woken by slow [101]")
    assert "\u22655.0 ms" in page.text("#timeline")
    page.follow("time=91000000_95000000&at=1_0_94000000")
    assert page.text("#moment").endswith("at least 3.0 ms; it goes on past the end of this report")
    assert not page.all(".arrow")


def test_lost_time_is_not_shown_as_if_nothing_waited(page):
    page.open(FIXTURES / "v2/lost")
    page.follow("time=250000000_600000000")
    assert "Nothing is known of the dotted parts" in page.text("#detail")


def test_a_disk_has_the_path_and_wakes_its_waiters_with_its_last_work(page):
    page.open(FIXTURES / "slow-disk")
    page.follow("time=500000000_560000000")
    on_path = page.script("""return [...document.querySelectorAll('.group')].map(line =>
        [line.textContent, line.querySelector('.on-path')?.getBBox().width])""")
    assert on_path[0][0] == "nvme0n1 (disk)" and on_path[0][1] > 900
    page.open(FIXTURES / "paper")
    page.follow("time=65369797_76680264&at=3_1_71025030")
    assert page.text("#moment").endswith("woken by nvme1n1")
    page.click("Go to its waker")
    assert "nvme1n1 was busy" in page.text("#moment") and "workload" in page.text("#wait")


def test_the_network_between_hosts_shows_when_it_is_waited_for(page):
    page.open(FIXTURES / "hosts/slow-link")
    page.follow("at=0_-1_2000000000")
    assert "web<->db: waited for 100%; 100% of the critical path" in page.text("#moment")
