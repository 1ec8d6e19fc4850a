"""The Set up screen, against the stand-in robot and with no scenario running."""

import re
import shutil
import time

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from playwright.sync_api import expect

from perception_stitching.console.folder import WorkFolder
from pes_models.robot.geometry import Pose
from pes_ros.bringup.share import launch_folder
from pes_ros.nodes.base.messages import pose_message
from pes_ros.rig.loading import load_rig
from tests.pes_ros.rig.test_rig_file import SPELLINGS, saved
from tests.support.console.browser import PHONE
from tests.support.graph.rigs import write_rig


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_rig_is_offered_however_it_was_saved(work, spelling):
    saved(work, SPELLINGS[spelling])
    (work / "grid.yaml").write_text("runs:\n  cameras: [front]\n")
    assert [(item.name, item.kind) for item in WorkFolder(work).items()] == [("rig.yaml", "rig")]


@pytest.mark.slow
def test_a_first_rig_is_made_and_the_page_follows_its_file(lab, console, viewers, work):
    page = viewers.open(console.url, "setup", PHONE)
    for name, refusal in (("../out", "outside the console's folder"), ("", "begin with a dot")):
        page.get_by_label("File name").fill(name)
        press(page, "Make the rig")
        expect(page.locator("#notices")).to_contain_text(refusal)
    page.get_by_label("File name").fill("<b>cell")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Rig", exact=True)).to_have_value("<b>cell.yaml")
    (rig,) = work.iterdir()
    text = rig.read_text()
    assert text == (launch_folder() / "rigs/sim.yaml").read_text()
    expect(page.locator(".checks")).to_contain_text("No simulator is running")

    rig.write_text(text.replace("deadman:", "dead_man:"))
    expect(page.get_by_role("alert").last).to_contain_text("line 14: unknown key 'dead_man'")
    press(page, "New rig")
    page.get_by_label("File name").fill(rig.name)
    press(page, "Make the rig")
    expect(page.locator("#notices")).to_contain_text("already exists")
    rig.write_text(text.replace("height: 84}", "height: 84, intrinsics: ../lens.yaml}"))
    expect(page.get_by_role("alert").last).to_contain_text("outside the console's folder")


@pytest.fixture
def new_rig(lab, work):
    """Untaught, and saved as a Windows editor does. Only the arm and one camera are running."""
    path = write_rig(work, workspace=None, home=None)
    text = "# The bench by the window\n" + re.sub(r"(?m)^\w+: null\n", "", path.read_text())
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    lab.driver("arm", "arm", rig=str(path))
    lab.driver("front", "camera", rig=str(path), index=0)
    return path


@pytest.mark.slow
def test_the_checks_refresh_and_a_dragged_crop_is_saved(
    lab, new_rig, console, viewers, tiny_policy
):
    shutil.copytree(tiny_policy, new_rig.with_name("reach"))
    page = viewers.open(console.url, "setup")
    faults, source = page.locator(".findings .bad"), new_rig.read_bytes()
    expect(faults.filter(has_text="nothing publishes side")).to_contain_text("Start its driver")
    lab.driver("side", "camera", rig=str(new_rig), index=1)
    press(page, "side")
    expect(page.locator(".side")).to_contain_text("48 \N{MULTIPLICATION SIGN} 48 at 8, 0")
    expect(faults.filter(has_text="nothing publishes side")).to_have_count(0)

    def drag(*pixels):
        area = page.locator(".cropper img").bounding_box()
        for (x, y), then in zip(pixels, (page.mouse.down, page.mouse.up), strict=True):
            scale = area["width"] / 64
            page.mouse.move(area["x"] + x * scale, area["y"] + y * scale, steps=3)
            then()

    drag((56, 48), (38, 30))
    drag((20, 15), (30, 20))
    for key in ("ArrowRight", "ArrowDown", "+"):
        page.keyboard.press(key)
    expect(page.locator(".side")).to_contain_text("32 \N{MULTIPLICATION SIGN} 32 at 18, 5")
    expect(page.get_by_text("reach will no longer run on this rig")).to_be_visible()

    # At the policy's own size, its image is those very pixels of the stand-in's fixed picture.
    frame = np.random.default_rng(1).integers(0, 256, (48, 64, 3), dtype=np.uint8)
    with page.expect_response(
        lambda one: "crop=18&crop=6&crop=32" in one.url and "preview" in one.url
    ) as answer:
        page.keyboard.press("ArrowDown")
    preview = page.request.get(answer.value.url).body()
    image = cv2.imdecode(np.frombuffer(preview, np.uint8), cv2.IMREAD_COLOR)
    assert np.array_equal(image[..., ::-1], frame[6:38, 18:50])
    assert new_rig.read_bytes() == source

    last_line = b"  topic: side/image_raw\r\n  width: 64\r\n"
    edited = source.replace(last_line, last_line + b"  crop: [0, 0, 9, 9]  # mine\r\n")
    with page.expect_response(lambda one: "setup/look" in one.url and "[0,0,9,9]" in one.text()):
        new_rig.write_bytes(edited)
    press(page, "Save the crop")
    expect(page.locator("#notices")).to_contain_text("saving again replaces it")
    assert new_rig.read_bytes() == edited
    press(page, "Save the crop")
    expect(page.locator("#notices")).to_contain_text("Saved to rig.yaml")
    assert new_rig.read_bytes() == edited.replace(b"0, 0, 9, 9", b"18, 6, 32, 32")

    too_wide = {"camera": "side", "crop": [40, 0, 32, 32], "replaced": [18, 6, 32, 32]}
    refusal = page.request.post(
        f"{page.url.split('#')[0]}api/setup/crop?rig=rig.yaml", data=too_wide
    )
    assert "does not fit its 64x48 image" in refusal.json()["error"]


@pytest.mark.slow
def test_teaching_grows_the_box_and_saves_only_when_asked(lab, new_rig, console, viewers):
    source, node, arm = new_rig.read_bytes(), lab.remote.node, load_rig(new_rig).arm
    hand = node.create_publisher(PoseStamped, arm.target_topic, 1)
    lab.until(hand.get_subscription_count)

    def guide(*position_m):
        pose = Pose.from_array([*position_m, 1, 0, 0, 0])
        hand.publish(pose_message(pose, time.time(), arm.base_frame))
        lab.until(lambda: console.desk.state()["lesson"].get("tool") == list(position_m))

    page = viewers.open(console.url, "setup")
    press(page, "Teach the workspace and home")
    press(page, "The arm is free")
    expect(page.locator(".instruction")).to_contain_text("every side")
    guide(0.3, -0.02, 0.1)
    press(page, "That is all of it")
    expect(page.locator(".lesson")).to_contain_text("moved only 2.0 cm along y")
    guide(0.6, 0.2, 0.4)

    other = viewers.open(console.url, "setup", PHONE)
    expect(other.get_by_role("row", name="Size")).to_have_text("Size30.022.030.0")
    expect(other.locator(".lesson rect")).to_have_count(2)
    number = console.desk.state()["lesson"]["number"]
    press(other, "That is all of it")
    expect(page.locator(".instruction")).to_contain_text("each episode should start")
    console.desk.setting_up.answer(number)
    guide(0.45, 0.1, 0.3)
    page.reload()
    press(page, "This is home")
    expect(page.get_by_role("row", name="Home")).to_contain_text("45.0")
    assert new_rig.read_bytes() == source
    assert node.count_publishers(f"/{arm.target_topic}") == 1

    new_rig.write_bytes(source + b"arm: {base_frame: base}\r\n")
    press(page, "Save to the rig")
    expect(page.locator("#notices")).to_contain_text("was edited while you taught")
    new_rig.write_bytes(source := source + b"# Written meanwhile\r\n")
    press(page, "Save to the rig")
    expect(other.get_by_role("button", name="Teach again")).to_be_visible()
    rig = load_rig(new_rig)
    assert new_rig.read_bytes().startswith(source)
    assert rig.workspace.min_m == pytest.approx((0.3, -0.02, 0.1), abs=1e-3)
    assert rig.workspace.max_m == pytest.approx((0.6, 0.2, 0.4), abs=1e-3)
    assert rig.home.position_m == pytest.approx((0.45, 0.1, 0.3), abs=1e-3)
