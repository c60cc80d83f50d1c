"""The page keeps its state in the URL's fragment."""
import pytest

from browser import DOWN, RIGHT
from product import FIXTURES

PLACES = ["#details h3", "#moment", "#detail", "#request option:checked", "#step h4",
          "#weight-words", "#waits-flame output", "#waits-flame .flame", "#finding-1"]


def seen(page):
    return [page.text(place) for place in PLACES] + [
        page.one(".moved").get_dom_attribute("transform"), page.one("html").get_attribute("class")]


def test_a_link_and_a_reload_give_the_same_view(page):
    page.open(FIXTURES / "hosts/tail")
    first = seen(page)
    page.one("#theme").click()
    page.one("#finding-1 .limits summary").click()
    page.all("#request option")[2].click()
    page.all(".leg")[0].click()
    page.one('.node[aria-label^="db:checkpointer"] text').click()
    page.one("#graph").send_keys("+")
    page.one("#weight").send_keys(RIGHT)
    page.labelled("db:housekeeper:", "#waits-flame").click()
    page.one("#waits-flame input").send_keys("a&b=#nano%")
    page.choose("#landmarks", "A stall")
    page.one("#timeline").send_keys(DOWN + DOWN)
    page.settled("at")
    page.one("nav a[href*=timeline]").click()
    changed = seen(page)
    assert all(before != after for before, after in zip(first, changed))
    page.browser.refresh()
    assert seen(page) == changed
    page.follow(page.link())
    assert seen(page) == changed
    assert page.one("#waits-flame input").get_attribute("value") == "a&b=#nano%"
    assert page.script("return scrollY") == pytest.approx(page.one("#timeline-section").rect["y"],
                                                          abs=2)


def test_the_back_button_undoes_each_choice(page):
    page.open(FIXTURES / "hosts/tail")
    views = [seen(page)]
    for act in (lambda: page.all("#request option")[1].click(),
                lambda: page.one("#request-timeline").click(),
                lambda: page.one('.node[aria-label^="db:checkpointer"] text').click()):
        act()
        views.append(seen(page))
        assert views[-1] != views[-2]
    for view in reversed(views[:-1]):
        page.browser.back()
        page.until(lambda: seen(page) == view)
    page.browser.forward()
    page.until(lambda: seen(page) == views[1])


def test_a_damaged_fragment_gives_a_whole_page(page):
    page.open(FIXTURES / "hosts/tail")
    keys = "time at unfolded request step part view weight path-flame theme in finding-1".split()
    for value in "", "%", "<img>", "-1", "1e300", "9_1", "0_0_0", "0.5_99999_-7", "length":
        page.follow("&".join(f"{key}={value}" for key in keys))
        assert page.all(".leg") and page.all("#timeline .group") and page.text("#details h3")
        assert page.all("#causes tr") and not page.all("img")
