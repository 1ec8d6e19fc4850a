"""The Record screen, against the simulator."""

import os
import signal
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from pes_models.dataset.folder import episode_paths, open_dataset
from pes_ros.rig.loading import load_rig
from pes_sim.placements import training_placement
from pes_sim.world import World
from tests.support.console.browser import PHONE
from tests.support.console.scenario import child_with, patient_sim_rig, press, until
from tests.support.graph.lab import PATIENCE_S

pytestmark = pytest.mark.slow
# The front camera faces the robot, so nearer is +x and right is +y.
KEYS = ("ws", "ad", "fr")


def tool(console):
    return np.array(until(console, lambda state: state["tool"])["tool"])


def steers(state):
    return state["gate"]["source"] == "teleop"


def steer_to(page, console, goal_m):
    """As a person does: shorter presses as the tool comes near."""
    deadline_s = time.monotonic() + PATIENCE_S
    while (abs(error_m := goal_m - tool(console)) > 0.006).any():
        assert time.monotonic() < deadline_s, error_m
        axis = np.argmax(abs(error_m))
        page.keyboard.press(
            KEYS[axis][int(error_m[axis] > 0)], delay=70 + 5000 * abs(error_m[axis])
        )
        page.wait_for_timeout(250)


def hold(page, console, key):
    page.keyboard.down(key)
    until(console, steers)


def test_a_demonstration_is_recorded_in_the_browser_alone(viewers, console, work):
    with World(load_rig(patient_sim_rig(work)).setup) as world:
        world.reset(training_placement(0, 0))
        cube_m = world.objects()["cube"][0].position
    page = viewers.open(console.url, "record")
    expect(page.get_by_role("button", name="Stop")).to_be_disabled()
    page.get_by_role("button", name="Start the recorder").click()
    expect(page.get_by_text("Starting the scenario", exact=True).last).to_be_visible()
    expect(page.locator(".stream[data-state=live]")).to_have_count(2)
    assert page.locator(".stream canvas").first.evaluate("canvas => canvas.width") == 480
    save = page.get_by_role("button", name="Save", exact=True)
    press(page, "Start", save)

    # A reload in mid-episode loses nothing, and lets go of the arm.
    hold(page, console, "r")
    page.reload()
    page.keyboard.up("r")
    until(console, lambda state: not steers(state))
    expect(save).to_be_visible()
    page.get_by_role("button", name="End scenario").click()
    expect(page.locator("#notices")).to_contain_text("Save or discard it first")

    steer_to(page, console, cube_m + np.array([0, 0, 0.06]))
    steer_to(page, console, cube_m)
    while not until(console, bool)["gate"]["closed"]:
        page.keyboard.press("g")
        page.wait_for_timeout(2500)
    hold(page, console, "r")
    expect(page.get_by_text("The task has succeeded").last).to_be_visible()
    page.keyboard.up("r")
    press(page, "Save", page.locator(".player[data-step]"))
    (episode,) = open_dataset(work / "demos").episodes
    assert episode.success
    expect(page.get_by_text("marked as failed")).to_be_hidden()
    assert np.ptp(episode.action[:, 6]) == 2

    # A phone steers by its buttons, and has the arm to itself while it does.
    phone = viewers.open(console.url, "record", PHONE)
    expect(phone.locator(".prompt")).to_contain_text("1 saved")
    expect(phone.get_by_role("button", name="Start", exact=True)).to_be_visible()
    start_m = tool(console)
    phone.get_by_role("button", name="Right").hover()
    phone.mouse.down()
    until(console, steers)
    page.keyboard.down("a")
    expect(page.get_by_text("Another viewer is steering")).to_be_visible()
    until(console, lambda state: state["tool"][1] > start_m[1] + 0.08)
    page.keyboard.up("a")
    phone.evaluate("dispatchEvent(new Event('blur'))")
    until(console, lambda state: not steers(state))
    phone.close()

    press(page, "Undo the save", page.get_by_text("None yet"))
    assert not episode_paths(work / "demos")
    press(page, "Start", save)
    hold(page, console, "r")
    page.wait_for_timeout(500)
    page.keyboard.up("r")
    press(page, "Save", page.get_by_text("marked as failed"))
    press(page, "Undo the save", page.get_by_text("None yet"))
    press(page, "Start", save)

    # After Stop, the simulator leaves the arming of the next scene to a person.
    scene = until(console, bool)["scene"]["request_id"]
    page.keyboard.press("Escape")
    expect(page.locator(".prompt")).to_contain_text("Recording ended")
    press(page, "Discard", page.get_by_text("Discarded"))
    until(console, lambda state: state["scene"]["request_id"] != scene)
    press(page, "Arm", page.get_by_role("button", name="Start", exact=True))

    # A node that dies takes the scenario with it, but not the episode.
    press(page, "Start", save)
    hold(page, console, "r")
    until(console, lambda state: state["tool"][2] > start_m[2] + 0.05)
    page.keyboard.up("r")
    os.kill(child_with("teleop"), signal.SIGKILL)
    expect(page.get_by_role("alert")).to_contain_text("The node 'teleop' was killed")
    expect(page.get_by_text("The episode was not saved. It is kept as")).to_be_visible()
    assert len(episode_paths(work / "demos" / "removed")) == 3
