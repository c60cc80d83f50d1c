"""The HTML report, driven in a browser."""
import os

import pytest

from browser import DOWN, ENTER, ESCAPE, RIGHT, TAB
from forge_sockets import Host, event_loop
from product import FIXTURES, Report
from story import HOSTILE_NAMES, Story, hub, pipeline


def test_the_answer_comes_first(page):
    page.open(FIXTURES / "paper")
    first = Report(FIXTURES / "paper").first
    assert first["summary"] in page.text(".finding summary")
    assert [fix.text for fix in page.all("#finding-1 .fixes li span")] == \
        [fix["text"] for fix in first["fixes"]]
    top = first["limits"][0]
    assert page.text(".limits tbody tr").split()[-2:] == \
        [f"{top['share']:.0%}", f"\u00d7{top['gain']:.2f}"]
    assert {node.get_attribute("aria-label") for node in page.all(".node.knot")} == \
        {"B, in the knot", "nvme1n1, in the knot"}
    assert "waiting for a CPU" in page.text("#causes")


def test_slow_requests_come_before_the_findings(page, tmp_path):
    scans = [(ms, 50, "<b>scan") for ms in range(100, 2000, 400)]
    data = event_loop(Host("server", "client"), scans, 2000).save(tmp_path / "data", 2100)
    page.open(data)
    text = page.text("#services")
    assert Report(data).json["services"][0]["slow"][0]["summary"] in text
    assert "p99 46 ms" in text and "<b>scan < loop" in text
    assert page.one("#services").location["y"] < page.one("#findings").location["y"]


def test_an_edge_shows_its_stacks_count_and_histogram(page):
    source = FIXTURES / "lab/event-loop"
    page.open(source)
    report = Report(source)
    for (waiter, waker), edge in report.edges.items():
        drawn = page.all(f'.edge[aria-label^="{waiter} waits for {waker}"] text')
        if drawn and report.vertex(waker)["kind"] == "threads":
            drawn[0].click()
            assert f"in {edge['count']:,} wait" in page.text("#details p")
            bars = [bar.text.splitlines() for bar in page.all(".histogram li")]
            assert sum(int(bar[0].replace(",", "")) for bar in bars if bar[1:]) == edge["count"]
            waits_at, wakes_from = (side.text for side in page.all("#details [open] .stack"))
            assert "pipe_read" in waits_at or "futex" in waits_at or "sock" in waits_at
            assert "wake" in wakes_from
            return
    pytest.fail("no edge between threads is drawn")


def test_a_group_shows_its_threads(page):
    page.open(FIXTURES / "mutex")
    page.one('.node[aria-label^="worker-*"] text').click()
    tids = {cell.text for cell in page.all("#details td:nth-child(2)")}
    assert tids == {str(thread["tid"]) for thread in Report(FIXTURES / "mutex").json["threads"]
                    if thread["name"].startswith("worker-")}


def test_the_graph_pans_zooms_and_filters(page):
    from selenium.webdriver import ActionChains
    page.open(FIXTURES / "paper")

    def node():
        return page.script("return document.querySelector('.node').getBoundingClientRect()")
    whole = node()
    page.labelled("Zoom in", "#graph-tools").click()
    zoomed = node()
    assert zoomed["width"] > whole["width"]
    ActionChains(page.browser).drag_and_drop_by_offset(page.one("#graph svg"), 50, 0).perform()
    assert node()["x"] == pytest.approx(zoomed["x"] + 50, abs=1)
    page.one("#graph").send_keys("0")
    assert (node()["x"], node()["width"]) == (whole["x"], whole["width"])
    page.one("#weight").send_keys(RIGHT)
    assert sum(not edge.is_displayed() for edge in page.all(".edge")) == 1


def test_a_flame_graph_zooms_and_searches(page):
    page.open(FIXTURES / "lab/event-loop")
    whole = page.labelled("all:", "#waits-flame").size["width"]
    assert page.labelled("housekeeper:", "#waits-flame").size["width"] < whole / 2
    page.labelled("housekeeper:", "#waits-flame").click()
    assert page.labelled("housekeeper:", "#waits-flame").size["width"] == whole
    page.press(ESCAPE)
    assert page.labelled("housekeeper:", "#waits-flame").size["width"] < whole / 2
    page.one("#waits-flame input").send_keys("HOUSEKEEPER")
    assert [match.text for match in page.all(".match")] == ["housekeeper"]
    assert "Matches" in page.text("#waits-flame output")


def test_it_works_by_keyboard(page):
    page.open(pipeline())
    page.one("#graph").send_keys(TAB)
    page.press(ENTER)
    name = page.browser.switch_to.active_element.get_attribute("aria-label")
    assert page.text("#details h3").split()[0] == name.split(",")[0]
    page.one("#timeline").send_keys(RIGHT)
    assert page.text("#moment").endswith("slow: running 100%; 100% of the critical path")
    page.one("#timeline").send_keys(DOWN + RIGHT * 2)
    assert page.text("#moment").endswith("fast: blocked 100%; 0% of the critical path")
    page.labelled("all:", "#path-flame").send_keys(DOWN)
    assert page.text("#path-flame .readout").startswith("slow: 200")


def test_the_timeline_has_devices_and_phases(page):
    page.open(FIXTURES / "slow-disk")
    page.one("#timeline").send_keys(RIGHT)
    assert "nvme0n1: busy 100%" in page.text("#moment")
    page.open(FIXTURES / "lab/phases")
    assert len(page.all("#timeline .phase")) == 1 and "Phase 2" in page.text("#timeline")


def test_light_and_dark(page):
    page.open(pipeline())
    before = page.one("body").value_of_css_property("background-color")
    page.one("#theme").click()
    assert page.one("body").value_of_css_property("background-color") != before


@pytest.mark.parametrize("name", HOSTILE_NAMES)
def test_names_stay_text(name, page):
    page.open(pipeline(slow=name))
    for place in ".finding summary", "#graph svg", "#timeline", "#details h3", "#path-flame":
        assert HOSTILE_NAMES[name] in page.text(place)
    page.follow("time=0_20000000&at=1_0_5000000")
    assert f"woken by {HOSTILE_NAMES[name]} [101]" in page.text("#moment")
    assert len(page.all("script")) == 2 and not page.all("img")


def test_without_graphviz_the_graph_is_a_list(page):
    assert "graphviz" in page.open(pipeline(), env={**os.environ, "PATH": "/nowhere"})
    page.labelled("slow,", "#graph").click()
    assert "1 thread" in page.text("#details")


def test_a_trace_that_cannot_tell_says_so(page):
    page.open(Story("alone").end(1))
    assert "Too few events" in page.text(".finding") and page.all(".warning")


def test_it_stays_small_with_2000_threads(page):
    page.open(hub([f"t{i}" for i in range(2000)], 50), "--group", "none")
    assert page.path.stat().st_size < 1 << 20 and "1,977 more groups" in page.text("#timeline")


def test_a_deadlock_shows_who_is_stuck_on_what_and_since_when(page):
    story = Story("debit", "credit")
    for ms in range(0, 100, 10):
        story.wait(ms + 1, ms + 5, "debit", "credit")
        story.wait(ms + 6, ms + 10, "credit", "debit")
    story.block(103, "debit")
    story.block(107, "credit")
    page.open(story.end(1000))
    rows = [row.text.replace("\u00a0", " ").splitlines() for row in page.all(".stuck tbody tr")]
    assert [(row[0], *row[-2:]) for row in rows] == \
        [("debit [100]", "0.103 s", "for 897 ms"), ("credit [101]", "0.107 s", "for 893 ms")]
    page.click("Show on the timeline", "#finding-1")
    start, end = map(int, page.settled("time").split("_"))
    assert start < 103e6 and 107e6 < end < 500e6
    assert "Every recorded wait is shown" in page.text("#detail")


@pytest.mark.parametrize("source, verdict, evidence", [
    ("lab/convoy", "SERIALISED", "of the 16 threads of worker-* wait their turn"),
    ("lab/paced", "UNSATURATED", "Each thread of"),
    ("hosts/sleep/web", "OUTSIDE", "which was not recorded"),
    (None, "UNDECIDED", "Context switches 1\nWake-ups 0"),
])
def test_each_verdict_has_its_evidence(page, source, verdict, evidence):
    page.open(FIXTURES / source if source else Story("alone").end(1))
    assert page.text("#finding-1 .verdict") == verdict
    assert evidence in page.text("#finding-1 .evidence")


def test_a_phone_can_read_all_text_and_the_page_does_not_scroll_sideways(page):
    page.be_phone()
    page.open(FIXTURES / "hosts/tail")
    page.choose("#landmarks", "A request")
    assert page.script("return document.documentElement.scrollWidth") == 375
    sizes = page.script("""return [...document.querySelectorAll('svg text')].map(
        text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a)""")
    assert len(sizes) > 50 and min(sizes) >= 11
