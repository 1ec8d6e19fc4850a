"""Chromium with nothing listening in. Playwright has it copy every frame of every socket."""

import json
import os
import re
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from http.client import HTTPConnection

from websockets.sync.client import connect

from tests.support.console.browser import OFFLINE, chromium_program
from tests.support.console.scenario import children

_FLAGS = ["--headless", "--window-size=1280,900", "--no-first-run", "--disable-component-update"]


class Page:
    """A tab, driven by the DevTools protocol."""

    def __init__(self, socket, browser_pid):
        self._socket, self._browser_pid = socket, browser_pid

    def open(self, url):
        self._ask("Page.navigate", url=url)

    def evaluate(self, script):
        answer = self._ask("Runtime.evaluate", expression=script, returnByValue=True)
        return answer["result"].get("value")

    def set_niceness(self, niceness):
        """At least this. Run as root, Chromium raises its priority, which no user's browser can."""
        for pid in (self._browser_pid, *children(self._browser_pid)):
            with suppress(OSError):
                for thread in map(int, os.listdir(f"/proc/{pid}/task")):
                    if os.getpriority(os.PRIO_PROCESS, thread) < niceness:
                        os.setpriority(os.PRIO_PROCESS, thread, niceness)

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        return json.loads(self._socket.recv())["result"]


@contextmanager
def blank_page():
    as_root = ["--no-sandbox"] * (os.geteuid() == 0)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [chromium_program(), *_FLAGS, *OFFLINE, *as_root, f"--user-data-dir={profile}"]
        command += ["--remote-debugging-port=0", "about:blank"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as browser:
            try:
                with connect(_tab_address(browser), proxy=None) as socket:
                    yield Page(socket, browser.pid)
            finally:
                browser.terminate()


def _tab_address(browser):
    host = next(found[1] for line in browser.stderr if (found := re.search("ws://(.+?)/", line)))
    threading.Thread(target=browser.stderr.read, daemon=True).start()
    connection = HTTPConnection(host)
    connection.request("PUT", "/json/new")
    return json.load(connection.getresponse())["webSocketDebuggerUrl"]
