"""One rule says which camera feeds which slot, for a rig and for a dataset."""

from dataclasses import replace

import pytest

from perception_stitching.operations.train import train
from pes_models.config.manifest import read_manifest
from pes_models.errors import InputError
from pes_models.robot.preprocess import Camera
from pes_ros.sessions.loading import with_encoder
from pes_ros.sessions.slots import slot_cameras
from tests.support.graph.rigs import CAMERA, make_rig
from tests.support.synthetic import make_dataset, make_replay, make_setup


def trained_on(*names, **changes):
    return replace(make_setup(names or ("front", "side"), reference="target"), **changes)


def rig_with(*cameras):
    return make_rig(cameras=[CAMERA | camera for camera in cameras])


def test_slots_take_the_camera_of_their_name_in_any_order():
    assert slot_cameras(trained_on("side", "front"), make_rig()) == ["side", "front"]
    assert slot_cameras(trained_on("side"), make_rig()) == ["side"]


def test_another_camera_feeds_a_slot_only_where_the_rig_says_so():
    rig = rig_with({"name": "spare"}, {"name": "new", "replaces": "side"}, {"name": "front"})
    assert slot_cameras(trained_on(), rig) == ["front", "new"]
    assert slot_cameras(trained_on("front", "new"), rig) == ["front", "new"]
    shifted = rig_with({"name": "front", "shifts": "blur"}, {"name": "side"})
    assert slot_cameras(trained_on(), shifted) == ["front+blur", "side"]


@pytest.mark.parametrize(
    ("cameras", "cause"),
    [
        ([{"name": "front"}, {"name": "top"}], "Slot 2 .* 'side'.* `replaces: side`"),
        ([{"name": "Side"}, {"name": "Front"}], "'Front' differs only in letter case"),
        ([{"name": "front", "replaces": "side"}], "'front' in slots 1 and 2"),
        (
            [{"name": "front"}, {"name": "new", "replaces": "side", "crop": [0, 0, 40, 40]}],
            r"no crop, but camera 'new' has size 32 and crop \[0, 0, 40, 40\]",
        ),
        (
            [{"name": "front"}, *({"name": name, "replaces": "side"} for name in "ab")],
            "a and b both stand in for 'side'",
        ),
    ],
)
def test_a_camera_is_never_guessed(cameras, cause):
    with pytest.raises(InputError, match=cause):
        slot_cameras(trained_on(), rig_with(*cameras))


@pytest.mark.parametrize(
    ("setup", "cause"),
    [
        (make_setup(reference="measured"), "references"),
        (make_setup(reference="target", rate_hz=10.0), "rates"),
        (make_setup(reference="target", position_scale_m=0.01), "scales"),
        (make_setup(reference="target", size=84), "size 84"),
        (trained_on(task="pour"), "task 'pour', but the rig's is 'reach'"),
        (trained_on(robot="UR5e"), "robot UR5e, but the rig's is Panda"),
    ],
)
def test_a_policy_that_does_not_fit_the_rig_is_refused(setup, cause):
    with pytest.raises(InputError, match=cause):
        slot_cameras(setup, make_rig())


def test_a_rehearsal_runs_its_hardwares_policies_and_its_simulated_tasks():
    rehearsal = make_rig(simulated=True, sim={"task": "stack"})
    for policy in (trained_on(), trained_on(task="stack", robot="Panda")):
        assert slot_cameras(policy, rehearsal) == ["front", "side"]
    with pytest.raises(InputError, match=r"'lift'.*`sim.task`"):
        slot_cameras(trained_on(task="lift", robot="Panda"), rehearsal)


def test_check_follows_the_same_rule(tiny_policy, tmp_path, pes):
    other = make_dataset(tmp_path / "other", trained_on("front", "Side"), episodes=1)
    assert "only in letter case" in pes.refused("check", tiny_policy, other)
    report = pes.json("check", tiny_policy, other, "--cameras", "front,Side")
    assert [slot["camera"] for slot in report["slots"]] == ["front", "Side"]
    cameras = (Camera("front", 32), Camera("side", 32, (0, 0, 40, 40)))
    cropped = make_dataset(tmp_path / "cropped", trained_on(cameras=cameras), episodes=1)
    assert "crop [0, 0, 40, 40]" in pes.refused("check", tiny_policy, cropped)


def test_an_encoder_that_is_swapped_in_live_is_for_the_camera_in_its_slot(tiny_policy, tmp_path):
    replays = make_replay(tmp_path / "replays", tiny_policy.parent / "dataset", ("front", "moved"))
    train(replays, tiny_policy.parent / "anchors.json", tmp_path / "donor", steps=1)
    with_spare = rig_with({"name": "front"}, {"name": "side"}, {"name": "moved"})
    for rig, fed in ((make_rig(), ["front", "side"]), (with_spare, ["front", "moved"])):
        stitched = with_encoder(tiny_policy, f"{tmp_path / 'donor'}:2", rig)
        assert slot_cameras(read_manifest(stitched).setup, rig) == fed
