"""Opens a report's page in headless Chromium, and listens to its console and its network."""
import json
import os
import shutil

import pytest

from product import whywait

# It opens only the tests' own pages. Its sandbox does not start as root, in a chroot, or in most
# containers.
FLAGS = ("headless", "no-sandbox", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
         "disable-background-networking", "disable-component-update", "disable-dev-shm-usage",
         "window-size=1240,900")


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
        self.browser.get(self.path.as_uri())
        return done.stderr

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return self.one(selector).text

    def labelled(self, start, within="body"):
        return self.one(f'{within} [aria-label^="{start}"]')

    def press(self, keys):
        self.browser.switch_to.active_element.send_keys(keys)

    def requests(self):
        events = [json.loads(entry["message"])["message"]
                  for entry in self.browser.get_log("performance")]
        return {event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"
                and event["params"]["documentURL"] == self.path.as_uri()}
