"""Chromium, as found on the PATH, with pages that note every error of their scripts."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 780}
# Only a hang takes this long, even on a busy machine.
PATIENCE_MS = 240_000
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


def chromium_program():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "The console's tests need Chromium. `make test` installs it."
    return program


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_program(), args=OFFLINE)
        yield browser
        browser.close()


class Viewers:
    """Opens pages, each as a viewer of its own. `faults` has what went wrong in any of them."""

    def __init__(self, browser):
        self._browser = browser
        self.faults = []

    def open(self, url, screen="", size=LAPTOP):
        page = self._browser.new_context(viewport=size).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("response", self._note_failure)
        page.goto(f"{url}#{screen}")
        return page

    def close(self):
        for context in self._browser.contexts:
            context.close()

    def _note_failure(self, response):
        if response.status >= 500:
            self.faults.append(f"{response.status} from {response.url}")
