"""The Repair screen, against the nodes of `deploy` and the simulator. The policy is untaught."""

import shutil

import pytest
from playwright.sync_api import expect

import perception_stitching as pes
from pes_models.config.manifest import read_manifest
from pes_models.dataset.folder import open_dataset
from tests.support.console.browser import PHONE
from tests.support.console.scenario import patient_sim_rig, press, start, until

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


def replay_all(page, name):
    way(page, name).click()
    expect(page.locator("dl")).to_contain_text("demos")
    button(page, f"Replay {EPISODES} episodes").click()
    expect(page.get_by_text(f"Replay 1 of {EPISODES}").last).to_be_visible()
    page.reload()
    expect(button(page, "Knock it")).to_be_disabled()
    press(page, "Arm", page.locator(".advice .badge").or_(page.get_by_text("are good.")))
    expect(page.get_by_text(f"{EPISODES} of {EPISODES} replays are good.")).to_be_visible()


def swap_in(page, console, name):
    expect(page.get_by_role("heading", name="The check is bad")).to_be_visible()
    # Or the untaught policy would run trials for the rest of the test.
    console.desk.scenario.call("gate/disarm")
    button(page, "Swap it in anyway").click()
    expect(page.get_by_text(f"The cameras show what {name} knows")).to_be_visible()


def test_a_camera_is_put_back_restored_and_adapted_for_in_one_session(page, console, work, viewers):
    other = viewers.open(console.url, "repair", PHONE)

    move(page, "Knock it")
    way(page, "put_back").click()
    expect(way(other, "put_back")).to_have_attribute("aria-pressed", "true")
    expect(picture(other, "overlay/agentview")).to_be_visible()
    button(other, "Turn agentview back").click()
    expect(all_is_well(page)).to_be_visible()

    move(page, "Orbit it 50°")
    expect(way(page, "restore").get_by_text("Recommended")).to_be_visible()
    expect(picture(page, "before_and_after")).to_be_visible()
    press(page, "Reject", button(page, "Try again"))
    expect(way(page, "adapt").get_by_text("Recommended")).to_be_visible()
    press(page, "Try again", button(page, "Accept"))
    page.reload()
    press(page, "Accept", all_is_well(page))
    expect(other.get_by_text("The view of agentview is being restored")).to_be_visible()
    other.close()

    replay_all(page, "adapt")
    guide = console.desk.state()["scenario"]["guide"]
    assert (guide["camera"], guide["verdict"]) == ("frontview", "alike")
    button(page, "Adapt, then check").click()
    swap_in(page, console, "repairs/lift-1-adapted")
    adapted = read_manifest(work / "repairs/lift-1-adapted")
    assert [one.replaced for one in adapted.encoders] == [False, True]
    replayed = open_dataset(work / "repairs/lift-1-replays").by_source()
    assert set(adapted.encoders[1].fitted_on) < set(replayed)
    assert console.desk.state()["scenario"]["verdict"]["restoration"] is None

    move(page, "Put it back")
    way(page, "encoder").click()
    button(page, "Use its encoder").click()
    expect(page.get_by_text("The cameras show what lift knows")).to_be_visible()
    press(page, "Arm and carry on", page.get_by_role("link", name="Go to the trials"))
    until(console, lambda state: state["policy"]["phase"] == "running")


def test_a_restoration_is_undone_and_a_proposal_gives_way_to_a_stitch(page, console, work):
    move(page, "Knock it")
    press(page, "Accept", all_is_well(page))
    way(page, "put_back").click()
    button(page, "Turn agentview back").click()
    expect(page.get_by_text("The cameras show what lift knows")).to_be_visible()

    move(page, "Orbit it 50°")
    expect(button(page, "Accept")).to_be_visible()
    (work / "anchors.json").rename(work / ".anchors.json")
    way(page, "stitch").click()
    expect(page.get_by_role("alert").filter(has_text="anchor file is not in")).to_be_visible()
    (work / ".anchors.json").rename(work / "anchors.json")
    page.reload()
    replay_all(page, "stitch")
    button(page, "Train and stitch, then check").click()
    swap_in(page, console, "repairs/lift-1-stitched")
    origin = read_manifest(work / "repairs/lift-1-stitched").encoders[1].origin
    assert origin["stitched_from"] == read_manifest(work / "repairs/lift-1-donor").id
