"""The Data screen and the player, in a browser."""

import json
import re
from dataclasses import replace
from urllib.parse import quote

import numpy as np
import pytest
from playwright.sync_api import expect

from pes_models.anchors.anchor_set import build_anchors
from pes_models.dataset.episode import TrialLog
from pes_models.dataset.episode_file import read_episode, write_episode
from pes_models.dataset.folder import DatasetWriter, episode_name, episode_paths
from tests.support.console.browser import PHONE
from tests.support.full_views import filmed
from tests.support.synthetic import make_dataset, make_episode, make_setup, write_dataset

pytestmark = pytest.mark.slow

PIXEL = "canvas => [...canvas.getContext('2d').getImageData(16, 16, 1, 1).data].slice(0, 3)"


def counting(seed, steps=20):
    """The red of the first camera and the blue of the second count the steps."""
    episode = make_episode(seed=seed, steps=steps)
    for channel, frames in zip((0, 2), episode.images.values(), strict=True):
        frames[:, 8:24, 8:24] = 0
        frames[:, 8:24, 8:24, channel] = 10 * np.arange(steps)[:, None, None]
    return replace(episode, gripper_width_m=0.001 * np.arange(steps))


def rows(page):
    return page.get_by_role("listbox").get_by_role("option")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def expect_step(page, step):
    expect(page.locator(".player")).to_have_attribute("data-step", str(step))


def test_episodes_are_played_filtered_relabelled_set_aside_and_brought_back(viewers, console, work):
    good, gappy, dark, failed = map(counting, range(4))
    gappy.stamps_s[10:] += 0.25
    dark.images["side"][:] = 0
    data = write_dataset(work / "demos", [good, gappy, dark, replace(failed, success=False)])
    page, other = viewers.open(console.url, "data"), viewers.open(console.url, "data", PHONE)
    texts = ["0.*Success", "1.*Gaps", "2.*Bad camera", "3.*Failed"]
    expect(rows(page)).to_have_text([re.compile(f"Episode {text}") for text in texts])

    expect_step(page, 19)
    for key in ("Home", "Shift+ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft", "+"):
        page.keyboard.press(key)
    expect_step(page, 11)
    colours = [canvas.evaluate(PIXEL) for canvas in page.locator(".player canvas").all()]
    assert np.allclose(colours, [[110, 0, 0], [0, 0, 110]], atol=4)
    expect(page.locator(".plot", has_text="Gripper").locator(".legend b")).to_have_text("11.0")
    expect(page.get_by_label("Speed")).to_have_value("2")
    page.get_by_role("slider").fill("3")
    expect_step(page, 3)

    press(page, "Gaps 1")
    expect(rows(page)).to_have_count(1)
    expect(page.get_by_text("1 gap: 300 ms before step 10")).to_be_visible()
    page.keyboard.press("f")
    expect(other.get_by_role("button", name="Failed 2")).to_be_visible()
    assert read_episode(data / "episode_000001.h5").success is False
    build_anchors([data], work / "anchors.json", count=40)
    press(page, "Set aside")
    expect(page.get_by_text("Those anchors are lost")).to_be_visible()
    expect(rows(other)).to_have_count(3)
    page.reload()
    press(page, "Bring back")
    expect(rows(other)).to_have_count(4)
    assert read_episode(data / "episode_000001.h5").id == gappy.id

    DatasetWriter(data, good.setup).add(counting(4))
    expect(rows(page)).to_have_count(5)
    page.get_by_role("listbox").press("End")
    expect(page.get_by_role("heading", name="Episode 4")).to_be_visible()
    assert other.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_an_empty_folder_leads_to_recording_and_shows_the_first_episode(viewers, console, work):
    page = viewers.open(console.url, "data")
    expect(page.get_by_role("link", name="Record a demonstration")).to_be_visible()
    filmed(work / "demos", [0])
    expect_step(page, 5)
    expect(page.get_by_role("img", name="front")).to_have_attribute("width", "160")


def test_a_damaged_episode_can_be_set_aside_and_the_others_play(viewers, console, work):
    first, *_ = episode_paths(data := make_dataset(work / "demos", episodes=2))
    first.write_bytes(content := first.read_bytes()[:5000])
    page = viewers.open(console.url, "data")
    expect(page.get_by_text("This episode cannot be used")).to_be_visible()
    expect(page.get_by_role("button", name="Success", exact=True)).to_be_disabled()
    page.keyboard.press("ArrowDown")
    expect_step(page, 7)
    press(page, "Damaged 1")
    page.keyboard.press("a")
    expect(page.get_by_role("button", name="Bring back")).to_be_visible()
    assert (data / "removed" / first.name).read_bytes() == content


def test_a_viewer_with_a_stale_list_changes_nothing(viewers, console, work):
    (file,) = episode_paths(make_dataset(work / "demos", episodes=1))
    page = viewers.open(console.url, "data")
    expect_step(page, 7)
    page.route("**/data/episodes*", lambda route: route.abort())
    expect(page.get_by_text("The console did not answer")).to_be_visible()
    write_episode(make_episode(seed=9), file, force=True)
    press(page, "Set aside")
    expect(page.locator("#notices")).to_contain_text("now holds another episode")
    assert file.exists()


def test_names_stay_text(viewers, console, work):
    text = "<img src=x onerror=alert(1)> \"a\" 'b' #1 %20 & ?"
    setup = make_setup((text, "side"), task=text)
    trial = replace(make_episode(setup), id=text, trial=TrialLog("id", text, not_counted=text))
    data = write_dataset(work / text, [trial])
    file = episode_paths(data)[0].rename(data / f"episode_{text}.h5")
    page = viewers.open(console.url, f"data/{quote(text, safe='')}")
    press(page, "Failure")
    expect(page.get_by_role("button", name="Failure")).to_have_attribute("aria-pressed", "true")
    page.reload()
    expect_step(page, 7)
    expect(page.get_by_label("Dataset")).to_have_value(text)
    for place in (".about h2", ".about small", ".notes", ".pictures", "[role=option] b"):
        expect(page.locator(place)).to_contain_text(text)
    assert page.locator("main img").count() == 0
    press(page, "Set aside")
    expect(page.get_by_role("button", name="Bring back")).to_be_visible()
    assert read_episode(data / "removed" / file.name).success is False


def test_nothing_outside_the_folder_is_read_or_written(viewers, console, work, tmp_path):
    outside = make_dataset(tmp_path / "outside", episodes=1, seed=1)
    (secret,), data = episode_paths(outside), make_dataset(work / "demos", episodes=1)
    build_anchors([outside], tmp_path / "anchors.json", count=4)
    build_anchors([outside], work / "anchors.json", count=4)
    (link := data / "episode_000001.h5").symlink_to(secret)
    content, secret_id = secret.read_bytes(), read_episode(secret).id
    page = viewers.open(console.url, f"data/demos/{link.name}")
    expect(page.get_by_text("is a link out of the console's folder")).to_be_visible()
    api = page.url.partition("#")[0] + "api"
    assert secret_id not in page.request.get(f"{api}/data/episodes?dataset=demos").text()

    def ask(path, **values):
        chosen = {"dataset": "demos", "file": link.name, "id": secret_id} | values
        if path.startswith("player"):
            return page.request.get(f"{api}/{path}", params=chosen).json()
        headers = {"Content-Type": "application/json"}
        return page.request.post(f"{api}/{path}", data=json.dumps(chosen), headers=headers).json()

    for answer in (
        ask("player/timeline"),
        ask("player/frames", start=0, count=1),
        ask("data/relabel", label="failure"),
        ask("data/relabel", label="failure", id=None),
        ask("data/set-aside", file=f"../../outside/{secret.name}", id=None),
    ):
        assert "outside the console's folder" in answer["error"]
    # Had the link been read, the anchor set would be known to suffer.
    report = ask("data/set-aside", id=None)
    assert (report["anchor_sets"], report["warnings"]) == ([str(work / "anchors.json")], [])
    assert (data / "removed" / link.name).is_symlink()
    assert secret.read_bytes() == content


def test_a_link_into_a_long_list_shows_its_episode_and_builds_few_rows(viewers, console, work):
    (file,) = episode_paths(data := make_dataset(work / "demos", episodes=1))
    for number in range(1, 500):
        (data / episode_name(number)).hardlink_to(file)
    page = viewers.open(console.url, f"data/demos/{episode_name(400)}")
    chosen = page.get_by_role("listbox").get_by_role("option", selected=True)
    expect(chosen).to_have_text(re.compile("Episode 400.*Success"))
    expect(chosen).to_be_in_viewport()
    assert rows(page).count() < 40
