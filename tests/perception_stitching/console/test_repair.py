"""The Repair screen, against the nodes of `deploy` and the simulator. The policy is untaught."""

import os
import re
import shutil
import signal

import pytest
from playwright.sync_api import expect

import perception_stitching as pes
from perception_stitching.console.repair import plans
from pes_models.config.manifest import read_manifest
from pes_models.dataset.folder import open_dataset
from tests.support.console.browser import LAPTOP, PHONE
from tests.support.console.scenario import child_with, patient_sim_rig, press, start, until

pytestmark = pytest.mark.slow

EPISODES = 5


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The dataset is renamed after training, as users do."""
    folder = tmp_path_factory.mktemp("trained")
    cameras = ["frontview", "agentview"]
    pes.collect(folder / "first", task="lift", cameras=cameras, episodes=EPISODES, workers=1)
    pes.anchors(folder / "first", folder / "anchors.json", count=8)
    pes.train(folder / "first", folder / "anchors.json", folder / "lift", steps=1)
    (folder / "first").rename(folder / "demos")
    return folder


@pytest.fixture
def page(console, work, trained, viewers):
    shutil.copytree(trained, work, dirs_exist_ok=True)
    patient_sim_rig(work)
    page = viewers.open(console.url, "repair")
    expect(page.get_by_role("button", name="Deploy")).to_be_visible()
    start(console, "deploy", policy="lift", policies=".", lockstep=True, home=False, teleop=False)
    expect(all_is_well(page)).to_be_visible()
    return page


def all_is_well(page):
    return page.get_by_role("heading", name="All is well")


def button(page, name):
    return page.locator("main").get_by_role("button", name=name, exact=True)


def way(page, name):
    return page.locator(f"[data-way={name}]")


def picture(page, name):
    return page.locator(f".stream[data-name='{name}'][data-state=live]")


def move(page, how):
    button(page, how).click()
    expect(page.get_by_role("heading", name="Camera 'agentview' has moved")).to_be_visible()


def test_each_way_repairs_a_camera_in_one_session(page, console, work, viewers, monkeypatch):
    monkeypatch.setattr(plans, "FITTED", 2)
    monkeypatch.setattr(plans, "CHECKED", 1)
    put_back(page, viewers.open(console.url, "repair", PHONE))
    restore(page)
    watch_a_restored_trial(page)
    adapt(page, console, work)
    use_a_stored_encoder(page)
    undo_a_restoration(page)
    stitch(page, work)
    press(page, "Arm and carry on", page.get_by_role("link", name="Go to the trials"))
    until(console, lambda state: state["policy"]["phase"] == "running")
    page.get_by_role("link", name="Go to the trials").click()
    expect(page.get_by_text("Deploying 'repairs/lift-2-stitched'")).to_be_visible()


def test_a_simulation_that_falls_behind_is_deployed_again_in_lockstep(
    console, work, trained, viewers
):
    shutil.copytree(trained, work, dirs_exist_ok=True)
    patient_sim_rig(work)
    start(console, "deploy", policy="lift", monitor=False, teleop=False, timeout_s=900)
    page = viewers.open(console.url, "live")
    again = button(page, "Deploy again, and let it wait")
    expect(page.locator(".gate")).to_contain_text("Disarmed")
    expect(page.locator(".prompt")).to_contain_text("trials follow one another")
    expect(again).to_be_hidden()
    # A busy machine is late by itself.
    press(page, "Arm", page.get_by_text("Policy is driving").or_(again).last)
    os.kill(simulator := child_with("sim_bridge"), signal.SIGSTOP)
    try:
        expect(again).to_be_visible()
    finally:
        os.kill(simulator, signal.SIGCONT)
    again.click()
    state = until(console, lambda state: state.get("arguments", {}).get("lockstep"))
    assert (state["arguments"]["policy"], state["arguments"]["timeout_s"]) == ("lift", 900)


def test_simulated_trials_are_paused_with_none_cut_short(console, work, trained, viewers):
    shutil.copytree(trained, work, dirs_exist_ok=True)
    patient_sim_rig(work)
    quiet = {"monitor": False, "teleop": False, "home": False, "lockstep": True}
    start(console, "deploy", policy="lift", timeout_s=2, **quiet)
    page = viewers.open(console.url, "live")
    press(page, "Arm", button(page, "Pause after this trial"))
    until(console, lambda state: state["policy"]["episodes"])
    button(page, "Pause after this trial").click()
    expect(page.locator(".prompt")).to_contain_text("trials are paused")
    expect(page.locator(".prompt")).to_contain_text("timed out")
    expect(page.get_by_text("All is well")).to_be_visible()
    done = console.desk.state()["scenario"]["policy"]["episodes"]
    press(page, "Resume the trials", button(page, "Pause after this trial"))
    until(console, lambda state: state["policy"]["episodes"] > done)


def put_back(page, other):
    move(page, "Knock it")
    way(page, "put_back").click()
    expect(way(other, "put_back")).to_have_attribute("aria-pressed", "true")
    expect(picture(other, "overlay/agentview")).to_be_visible()
    button(other, "Turn agentview back").click()
    expect(all_is_well(page)).to_be_visible()
    other.close()


def restore(page):
    """The camera moves during a trial."""
    press(page, "Arm and carry on", page.locator("#strip").get_by_text("is running"))
    move(page, "Orbit it 50°")
    expect(page.locator("#strip")).to_contain_text("Camera 'agentview' has moved")
    expect(page.locator("body")).not_to_contain_text("`pes ")
    expect(picture(page, "before_and_after")).to_be_visible()
    expect(way(page, "restore").get_by_text("Recommended")).to_be_visible()
    expect(picture(page, "before_and_after")).to_be_in_viewport(ratio=0.99)
    page.reload()
    press(page, "Accept", all_is_well(page))
    expect(page.get_by_text("now sees the restored view of agentview")).to_be_visible()


def watch_a_restored_trial(page):
    page.get_by_role("link", name="Live", exact=True).click()
    # The stop lasts only until the simulator sets the next scene, for which it disarms the gate.
    expect(page.locator(".gate")).to_contain_text(re.compile("are in order again|Disarmed"))
    expect(page.locator("main")).not_to_contain_text("`pes ")
    press(page, "Arm", picture(page, "restored/agentview"))
    page.keyboard.press("Escape")
    # While the simulator sets a scene, the gate is disarmed, and a stop leaves it so.
    expect(page.locator(".gate")).to_contain_text(re.compile("The operator stopped it|Disarmed"))
    expect(page.locator(".health")).to_be_in_viewport()
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.set_viewport_size(LAPTOP)
    page.get_by_role("link", name="Repair", exact=True).click()


def adapt(page, console, work):
    """While the view is being restored."""
    replay(page, "adapt", 3)
    # Or the untaught policy would run trials for the rest of the test.
    until(console, lambda state: state["verdict"]["fault"] or state["policy"]["phase"] == "running")
    page.keyboard.press("Escape")
    guide = console.desk.state()["scenario"]["guide"]
    assert (guide["camera"], guide["verdict"]) == ("frontview", "alike")
    button(page, "Adapt, then check").click()
    swap_in(page, "repairs/lift-1-adapted")
    old, new = read_manifest(work / "repairs/lift-1-adapted").encoders
    assert (old.replaced, new.replaced) == (False, True)
    assert set(new.fitted_on) < set(open_dataset(work / "repairs/lift-1-replays").by_source())
    assert console.desk.state()["scenario"]["verdict"]["restoration"] is None


def use_a_stored_encoder(page):
    """To the adapted policy, the camera's first place is a new one."""
    move(page, "Put it back")
    way(page, "encoder").click()
    button(page, "Use its encoder").click()
    expect(page.get_by_text("The cameras show what 'lift' knows")).to_be_visible()


def undo_a_restoration(page):
    move(page, "Knock it")
    press(page, "Reject", button(page, "Try again"))
    expect(way(page, "adapt").get_by_text("Recommended")).to_be_visible()
    press(page, "Try again", button(page, "Accept"))
    press(page, "Accept", all_is_well(page))
    way(page, "put_back").click()
    button(page, "Turn agentview back").click()
    expect(page.get_by_text("The cameras show what 'lift' knows")).to_be_visible()


def stitch(page, work):
    """While a restoration is on its way."""
    move(page, "Orbit it 50°")
    (work / "anchors.json").rename(work / ".anchors.json")
    way(page, "stitch").click()
    expect(page.get_by_role("alert").filter(has_text="anchor file is not in")).to_be_visible()
    (work / ".anchors.json").rename(work / "anchors.json")
    page.reload()
    replay(page, "stitch", EPISODES)
    button(page, "Train and stitch, then check").click()
    expect(page.get_by_text("The robot is still armed")).to_be_visible()
    page.keyboard.press("Escape")
    swap_in(page, "repairs/lift-2-stitched")
    origin = read_manifest(work / "repairs/lift-2-stitched").encoders[1].origin
    assert origin["stitched_from"] == read_manifest(work / "repairs/lift-2-donor").id


def replay(page, name, count):
    way(page, name).click()
    expect(page.locator("main dl")).to_contain_text("demos")
    button(page, f"Replay {count} episodes").click()
    expect(page.locator("main").get_by_text(f"Replay 1 of {count}")).to_be_visible()
    page.reload()
    expect(button(page, "Knock it")).to_be_disabled()
    press(page, "Arm", picture(page, "guide").or_(page.get_by_text("are good.")))
    # The simulator is several times faster while it draws no pictures for a viewer.
    page.get_by_role("link", name="Compare", exact=True).click()
    expect(page.locator("#strip")).not_to_contain_text(f"of {count}")
    page.go_back()
    expect(
        page.locator("main").get_by_text(f"{count} of {count} replays are good.")
    ).to_be_visible()


def swap_in(page, name):
    expect(page.get_by_role("heading", name="The check is bad")).to_be_visible()
    expect(page.locator("main dl")).to_contain_text("(0 is exact")
    expect(page.get_by_text("The robot is still armed")).to_be_hidden()
    button(page, "Swap it in anyway").click()
    expect(page.get_by_text(f"The cameras show what '{name}' knows")).to_be_visible()
