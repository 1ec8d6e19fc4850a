"""Only the link opens the console, and it stays in its folder."""

import json
import shutil
import signal
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from perception_stitching.console.folder import WorkFolder
from pes_models.errors import InputError


def parts(url):
    """Its host and port, and its token."""
    split = urlsplit(url)
    return split.netloc, split.query.removeprefix("token=")


def status(url, path, **headers):
    address, token = parts(url)
    connection = HTTPConnection(address)
    connection.request("GET", path.format(token=token), headers=headers)
    return connection.getresponse().status


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/?token={token}", 303),
        ("/{token}/", 200),
        ("/{token}/api/items", 200),
        ("/", 403),
        ("/main.js", 403),
        ("/api/items", 403),
        ("/?token=", 403),
        ("/?token=%C3%A9", 403),
        ("/{token}x/api/items", 403),
        ("/{token}/../app.py", 404),
    ],
)
def test_every_request_needs_the_token(console, path, expected):
    assert status(console.url, path) == expected


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:9000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example:80"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9001"}, 403),
    ],
)
def test_a_tunnel_works_and_other_names_and_origins_do_not(console, headers, expected):
    assert status(console.url, "/{token}/api/items", **headers) == expected


def test_a_socket_needs_the_token_and_the_origin(console, work):
    address, token = parts(console.url)
    with connect(f"ws://{address}/{token}/api/state", proxy=None) as socket:
        assert json.loads(socket.recv())["folder"] == str(work)
    for path, origin in (("api/state", None), (f"{token}/api/state", "http://other.example")):
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://{address}/{path}", origin=origin, proxy=None)


@pytest.mark.parametrize("name", ["..", "../beside", "/etc", "a/../..", "link", "link/new", "a\0"])
def test_no_name_leads_out_of_the_folder(work, name):
    (work / "link").symlink_to(work.parent)
    with pytest.raises(InputError, match="outside the console's folder"):
        WorkFolder(work).path(name)


@pytest.mark.slow
def test_stored_work_is_found_by_its_contents(work, tiny_policy):
    shutil.copytree(tiny_policy.parent, work / "runs")
    (work / "link").symlink_to(tiny_policy.parent)
    (work / "cell.yaml").write_text("cameras: []")
    (work / "notes.yaml").write_text("lunch: noon")
    assert {item.name: item.kind for item in WorkFolder(work).items()} == {
        f"runs/{tiny_policy.name}": "policy",
        "runs/dataset": "dataset",
        "runs/anchors.json": "anchors",
        "cell.yaml": "rig",
    }


def test_what_cannot_be_served_is_refused(pes, console, work):
    assert "no folder" in pes.refused("console", work / "missing")
    assert "free port" in pes.refused("console", work, "--port", urlsplit(console.url).port)
    assert "one address" in pes.refused("console", work, "--host", "0.0.0.0")


@pytest.mark.slow
def test_the_page_says_when_the_console_hangs_or_ends(viewers, work):
    command = [sys.executable, "-m", "perception_stitching", "console", work, "--port=0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            page = viewers.open(json.loads(process.stdout.readline())["url"])
            expect(page.locator("body")).to_have_attribute("data-connection", "live")
            warning = page.get_by_text("No connection to the console")
            process.send_signal(signal.SIGSTOP)
            expect(warning).to_be_visible()
            process.send_signal(signal.SIGCONT)
            expect(warning).to_be_hidden()
            process.terminate()
            expect(warning).to_be_visible()
            assert process.wait() == 0
        finally:
            process.kill()
