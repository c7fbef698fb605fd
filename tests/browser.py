"""A page in headless Chromium."""

import json
import shutil
from pathlib import Path

import pytest
from selenium import webdriver


def start_chromium():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in (
        "headless",
        "no-sandbox",
        "disable-dev-shm-usage",
        "host-resolver-rules=MAP * ~NOTFOUND",
    ):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


class Page:
    def __init__(self, driver, path):
        self.driver = driver
        driver.get("about:blank")
        driver.get_log("performance")
        driver.get(Path(path).resolve().as_uri())

    def script(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def texts(self, selector):
        return self.script(f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)")

    def requests(self):
        """What the page asked for besides itself, or tried to, and any error of its script."""
        events = [json.loads(e["message"])["message"] for e in self.driver.get_log("performance")]
        urls = [e["params"]["request"]["url"] for e in events if e["method"].endswith("WillBeSent")]
        assert urls[0] == self.driver.current_url.partition("#")[0]
        errors = [entry["message"] for entry in self.driver.get_log("browser")]
        return [url for url in urls[1:] if not url.startswith("data:")] + errors
