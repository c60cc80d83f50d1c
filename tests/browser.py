"""Opens a report's page in headless Chromium, and listens to its console and its network."""
import json
import os
import shutil
import time
from urllib.parse import parse_qsl, urlsplit

import pytest

from product import whywait

# It opens only the tests' own pages. Its sandbox does not start as root, in a chroot, or in most
# containers.
FLAGS = ("headless", "no-sandbox", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
         "disable-background-networking", "disable-component-update", "disable-dev-shm-usage",
         "window-size=1240,900")
# WebDriver's codes for keys.
TAB, ENTER, ESCAPE, PAGE_DOWN = "\ue004", "\ue007", "\ue00c", "\ue00f"
LEFT, RIGHT, DOWN = "\ue012", "\ue014", "\ue015"


def start_browser():
    webdriver = pytest.importorskip("selenium.webdriver", reason="needs python3-selenium")
    if not shutil.which("chromium") or not shutil.which("chromedriver"):
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS:
        options.add_argument("--" + flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(options=options,
                            service=webdriver.chrome.service.Service(shutil.which("chromedriver")))


class Page:
    def __init__(self, browser, path):
        self.browser, self.path = browser, path

    def open(self, source, *options, **run):
        """source is a path, or a story. Returns what whywait said."""
        text = None if isinstance(source, os.PathLike) else str(source)
        done = whywait("report", source if text is None else "-", *options, "-o", self.path,
                       input=text, **run)
        self.browser.get_log("performance")
        self.follow("")
        return done.stderr

    def follow(self, fragment):
        """As someone would who was sent the link."""
        self.browser.get("about:blank")
        self.browser.get(self.path.as_uri() + (f"#{fragment}" if fragment else ""))

    def link(self):
        return urlsplit(self.browser.current_url).fragment

    def settled(self, key, before=None):
        """The key's value in the address, once that is no longer what it was."""
        def value():
            return dict(parse_qsl(self.link())).get(key)
        self.until(lambda: value() != before)
        return value()

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def script(self, source, *arguments):
        return self.browser.execute_script(source, *arguments)

    def data(self):
        return json.loads(self.one("#data").get_attribute("textContent"))

    def choose(self, selector, start):
        next(option for option in self.all(f"{selector} option")
             if option.get_attribute("textContent").startswith(start)).click()

    def click(self, label, within="body"):
        next(each for each in self.all(f"{within} button") if each.text == label).click()

    def be_phone(self):
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": 375, "height": 800, "deviceScaleFactor": 2, "mobile": True})
        self.browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})

    def be_desktop(self):
        self.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        self.browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": False})

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return self.one(selector).text.replace("\u00a0", " ")

    def labelled(self, start, within="body"):
        return self.one(f'{within} [aria-label^="{start}"]')

    def press(self, keys):
        self.browser.switch_to.active_element.send_keys(keys)

    def requests(self):
        events = [json.loads(entry["message"])["message"]
                  for entry in self.browser.get_log("performance")]
        return {event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"
                and event["params"]["documentURL"].partition("#")[0] == self.path.as_uri()}


@pytest.fixture(name="browser", scope="session")
def started_browser():
    with start_browser() as started:
        yield started


@pytest.fixture(name="page")
def quiet_page(browser, tmp_path):
    """Whatever a test does, the console stays empty and nothing else is loaded."""
    opened = Page(browser, tmp_path / "report.html")
    yield opened
    opened.be_desktop()
    assert browser.get_log("browser") == []
    assert opened.requests() - {"data:,"} == {opened.path.as_uri()}
