"""The main job on a real robot's recordings. They teach no task, so no success rate is asserted."""

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState

import perception_stitching as pes
from pes_ros import topics
from pes_ros.message_fields import stamp_of
from tests.support.graph.rigs import write_rig
from tests.support.robot_clips import (
    ACTION_SCALE,
    MOUNTS,
    OPEN_M,
    RATE_HZ,
    import_clips,
    needs_clips,
)

pytestmark = [pytest.mark.slow, needs_clips]

# fixed_0 stood still from lab_03 to lab_05, and was moved before lab_06.
UNMOVED, MOVED = ("lab_03", "lab_04", "lab_05"), "lab_06"
STREAM = {"width": 320, "height": 192, "fps": RATE_HZ}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """`base` learnt from fixed_1. In `stitched` and `adapted`, fixed_0 stands in for that."""
    folder = tmp_path_factory.mktemp("job").resolve()
    old, new, anchors = folder / "old", folder / "new", folder / "anchors.json"
    for dataset, camera in ((old, "fixed_1"), (new, "fixed_0")):
        import_clips(dataset, UNMOVED[:2], slice(30), cameras=["wrist", camera], task="lab")
    pes.anchors([old, new], anchors, count=16)
    pes.train(old, anchors, folder / "base", steps=20, shift=False)
    pes.train(new, anchors, folder / "donor", steps=20, shift=False, seed=1)
    pes.stitch(folder / "base", folder / "donor", folder / "stitched", slot=2)
    pes.adapt(folder / "base", old, new, folder / "adapted", slots=[2], episodes=1)
    return folder


@pytest.mark.parametrize("repair", ["stitched", "adapted"])
def test_a_repair_is_checked_and_monitored_on_its_new_camera(job, repair):
    checked = pes.check(job / repair, job / "new")
    assert [slot["camera"] for slot in checked["slots"]] == ["wrist", "fixed_0"]
    assert checked["verdict"] != "ok"
    assert 0 < checked["motion_error"] < np.inf
    cameras = pes.monitor(job / repair, job / "new")["cameras"]
    assert [(one["mount"], one["fault"]) for one in cameras] == [("wrist", None), ("fixed", None)]


def test_a_dry_run_keeps_up_with_the_clips_and_stops_only_at_a_real_move(lab, job, tmp_path):
    rig = write_rig(
        tmp_path,
        task="lab",
        cameras=[
            {"name": name, "topic": f"{name}/image_raw", "reliable": True, **STREAM}
            for name in MOUNTS
        ],
        actions=dict(zip(("position_scale_m", "rotation_scale_rad"), ACTION_SCALE, strict=True))
        | {"rate_hz": RATE_HZ},
        gripper={"open_position": OPEN_M, "max_width_m": OPEN_M},
        workspace={"min_m": [0.1, -0.6, 0.0], "max_m": [0.9, 0.6, 0.7]},
        home={"position_m": [0.46, 0.0, 0.44], "quaternion_xyzw": [1, 0, 0, 0]},
    )
    clips = ",".join([*UNMOVED, MOVED])
    lab.driver(
        "player",
        "",
        "tests.support.stand_ins.clip_player",
        rig=str(rig),
        clips=clips,
        clip=UNMOVED[0],
    )
    options = {"dry_run": True, "home": False, "teleop": False, "timeout_s": 300}
    lab.up("deploy", rig=str(rig), policy=str(job / "stitched"), out=str(tmp_path / "t"), **options)
    policy = lab.session("policy")
    verdicts = lab.remote.history(topics.CAMERA_VERDICT, topics.CameraVerdict)
    proposals = lab.listen(JointState, topics.proposal_topic("policy"))
    targets = lab.listen(PoseStamped, "arm/target_pose")
    lab.arm()
    lab.start_trial(policy)

    verdicts.clear()
    for clip in UNMOVED:
        lab.remote.set_parameters("player", clip=clip)
        enough = len(proposals) + 3 * RATE_HZ
        lab.until(lambda enough=enough: len(proposals) >= enough or policy[-1].phase != "running")
    assert policy[-1].phase == "running", policy[-1].message
    assert {verdict.fault for verdict in verdicts} == {None}
    periods_s = np.diff([stamp_of(message) for _, message in proposals])
    assert np.median(periods_s) == pytest.approx(1 / RATE_HZ, rel=0.1)

    lab.remote.set_parameters("player", clip=MOVED)
    lab.until(lambda: verdicts and verdicts[-1].fault)
    before_the_verdict = len(proposals)
    lab.until(lambda: policy[-1].phase == "blocked" and lab.gate.source != "policy")
    assert "camera 'fixed_0' has moved" in verdicts[-1].fault
    assert "has moved" in lab.gate.reason
    assert len(proposals) - before_the_verdict <= RATE_HZ
    assert not targets
