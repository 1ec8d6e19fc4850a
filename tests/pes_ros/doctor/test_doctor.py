"""`pes doctor`: the file, and the rules by which it judges a graph."""

import json
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from pes_models.robot.geometry import Pose
from pes_ros.bringup.share import launch_folder
from pes_ros.doctor.cameras import check_camera
from pes_ros.doctor.robot import JOINTS, POSE, check_robot
from pes_ros.doctor.survey import Endpoint, MessageLog, Survey
from tests.support.graph.rigs import CAMERA, make_rig, write_rig
from tests.support.stand_ins.sensor_feed import image

IMAGE, FRONT = "sensor_msgs/msg/Image", "front/image_raw"
TARGET, STATE = "arm/target_pose", "arm/current_pose"
GREY = image(np.indices((48, 64, 3), np.uint8)[1] + 100)
HOME = Pose.from_array([0.4, 0, 0.3, 1, 0, 0, 0])
ONE_CAMERA = CAMERA | {"name": "front", "topic": FRONT}


def problems(findings):
    assert all(one["fix"] for one in findings if one["level"] != "ok")
    lines = (one for one in findings if one["level"] != "ok")
    return ["{level} {subject}: {message}. {fix}".format(**one) for one in lines]


@pytest.mark.parametrize("name", [file.stem for file in (launch_folder() / "rigs").glob("*.yaml")])
def test_every_shipped_rig_passes_offline(pes, name):
    assert pes.json("doctor", name, "--offline")["ok"]


@pytest.mark.parametrize("typed", ["012345670123", "_012345670123", "'012345670123'"])
def test_a_serial_is_understood_as_text_however_it_is_typed(pes, tmp_path, typed):
    (rig := tmp_path / "rig.yaml").write_text(f"cameras:\n  - name: a\n    serial: {typed}\n")
    report = pes.json("doctor", rig, "--offline")
    assert report["rig"]["cameras"][0]["serial"] == "012345670123"
    assert "pes teach" in problems(report["findings"])[0]


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        ({"crop": [30, 0, 40, 40]}, "does not fit its 64x48"),
        ({"fps": 6}, "goes stale between two frames"),
        ({"latency_s": 0.18}, "drop actions as late"),
        ({"topic": None, "file": "gone.bag"}, "gone.bag does not exist"),
        ({"intrinsics": "gone.yaml"}, "no calibration file"),
    ],
)
def test_a_fault_in_the_file_exits_with_1_and_names_the_camera(pes, tmp_path, camera, cause):
    rig = write_rig(tmp_path, cameras=[ONE_CAMERA | camera], timeouts={})
    status, out, _ = pes.run("doctor", rig, "--offline", "--json")
    report = json.loads(out)
    (problem,) = problems(report["findings"])
    assert (status, report["ok"]) == (1, False)
    assert problem.startswith("fault camera 'front'")
    assert cause in problem


def test_bad_input_exits_with_2_before_any_listening(pes, tmp_path):
    (typo := tmp_path / "typo.yaml").write_text("cameras:\n  - {name: a, serail: '1'}\n")
    (taken := tmp_path / "taken.png").touch()
    assert "serial" in pes.refused("doctor", typo)
    assert "no rig file" in pes.refused("doctor", tmp_path / "none.yaml")
    assert "not a policy" in pes.refused("doctor", "sim", "--policy", tmp_path)
    assert "--force" in pes.refused("doctor", "sim", "--picture", taken)
    assert ".png" in pes.refused("doctor", "sim", "--picture", tmp_path / "view.txt")
    assert "--offline" in pes.refused("doctor", "sim", "--offline", "--picture", "view.png")


def test_a_policy_must_fit_the_rig(pes, tmp_path, tiny_policy):
    def check(**changes):
        rig = write_rig(tmp_path, **changes)
        return pes.run("doctor", rig, "--offline", "--policy", tiny_policy)[:2]

    for changes, expected, said in [
        ({}, 0, "it fits, with its slots on front, side"),
        ({"cameras": [ONE_CAMERA]}, 1, "Slot 2 was trained on camera 'side'"),
        ({"actions": {"rate_hz": 10}}, 1, "the rig has 10.0 Hz"),
        ({"cameras": [ONE_CAMERA, CAMERA | {"name": "top"}]}, 1, "`replaces: side`"),
    ]:
        status, out = check(**changes)
        assert (status, said in out) == (expected, True), out


def stream(newest, rate_hz=30, age_s=0.03, pause_s=0.0):
    stamps = np.arange(10, 13, 1 / rate_hz) if rate_hz else np.full(9, 10.0)
    stamps[len(stamps) // 2 :] += pause_s
    return MessageLog(stamps.tolist(), [age_s] * len(stamps), newest)


HEALTHY = Survey(
    publishers={
        FRONT: [Endpoint("/camera", IMAGE, reliable=False)],
        STATE: [Endpoint("/arm", POSE, reliable=False)],
        "joint_states": [Endpoint("/arm", JOINTS)],
        TARGET: [Endpoint("/left/gate", POSE)],
    },
    subscribers={TARGET: [Endpoint("/arm", POSE)], "gripper/command": [Endpoint("/arm", JOINTS)]},
    heard={FRONT: stream(GREY), STATE: stream((HOME, "base_link")), "joint_states": stream(None)},
    joints={"joint_states": {"gripper_width": stream(0.08), "elbow_joint": stream(1.0)}},
    topics={"/camera/color/image_raw": [IMAGE]},
)


def judge(camera=None, rig=None, **changes):
    rig = make_rig(cameras=[ONE_CAMERA | (camera or {})], **rig or {})
    survey = replace(HEALTHY, **{key: getattr(HEALTHY, key) | new for key, new in changes.items()})
    findings = check_camera(rig, rig.cameras[0], survey, 1).findings + check_robot(rig, survey)
    return problems([vars(finding) for finding in findings])


def test_a_healthy_graph_with_best_effort_drivers_has_no_problem():
    assert judge(rig={"arm": {"joints": ["elbow_joint"]}}) == []


def gripper_action(kind):
    feedback = [Endpoint("/hand", f"control_msgs/action/{kind}_FeedbackMessage")] if kind else []
    return {
        "rig": {"gripper": {"interface": "gripper_command"}},
        "publishers": {"gripper/command/_action/feedback": feedback},
    }


def test_a_gripper_action_of_the_right_type_has_no_problem():
    assert judge(**gripper_action("GripperCommand")) == []


COMPRESSED = Endpoint("/camera", "sensor_msgs/msg/CompressedImage")
WRENCH = {
    "rig": {"arm": {"wrench_topic": "wrench"}},
    "publishers": {"wrench": [Endpoint("/arm", "geometry_msgs/msg/WrenchStamped")]},
}
BROKEN = {
    "fault camera 'front'.*Topics of that type: /camera/color": {"publishers": {FRONT: []}},
    "fault camera.*Set compressed: true": {"publishers": {FRONT: [COMPRESSED]}},
    "fault camera.*/camera offers.*nothing arrives": {"heard": {FRONT: MessageLog()}},
    "fault camera.*all publish": {
        "publishers": {FRONT: [Endpoint("/a", IMAGE), Endpoint("/b", IMAGE)]}
    },
    "fault camera.*best effort.*Remove reliable": {"camera": {"reliable": True}},
    "warning camera.*15.0 of 30": {"heard": {FRONT: stream(GREY, 15)}},
    "fault camera.*paused for 233 ms": {"heard": {FRONT: stream(GREY, pause_s=0.2)}},
    "fault camera.*only one stamp": {"heard": {FRONT: stream(GREY, 0)}},
    "fault camera.*2.00 s behind(?!.*chrony)": {"heard": {FRONT: stream(GREY, age_s=2)}},
    "fault camera.*2.00 s behind.*chrony": {
        "rig": {"network": {"discovery": "localhost", "peers": ["127.0.0.1"]}},
        "heard": {FRONT: stream(GREY, age_s=2)},
    },
    "fault camera.*300 ms after its stamp": {"heard": {FRONT: stream(GREY, age_s=0.3)}},
    "fault camera.*64x48, not 128x48": {"camera": {"width": 128, "crop": [0, 0, 40, 40]}},
    "fault camera.*16UC1": {
        "heard": {FRONT: stream(SimpleNamespace(**vars(GREY) | {"encoding": "16UC1"}))}
    },
    "fault camera.*is black": {"heard": {FRONT: stream(image(np.zeros((48, 64, 3), np.uint8)))}},
    "fault arm pose.*ahead of": {"heard": {STATE: stream((HOME, "base_link"), age_s=-2)}},
    "fault arm pose.*'base'.*arm.pose_frame": {"heard": {STATE: stream((HOME, "base"))}},
    "fault arm pose.*cm outside the workspace": {"heard": {STATE: stream((Pose(), "base_link"))}},
    "fault arm pose.*carries nav_msgs": {
        "publishers": {STATE: [Endpoint("/a", "nav_msgs/msg/Path")]}
    },
    "fault arm joints.*Did you mean 'elbow_joint'": {"rig": {"arm": {"joints": ["elbow_jont"]}}},
    "fault arm target.*published by /jogger": {"publishers": {TARGET: [Endpoint("/jogger", POSE)]}},
    "fault arm target.*/gate and /gate": {"publishers": {TARGET: [Endpoint("/gate", POSE)] * 2}},
    "fault arm target.*nothing listens": {"subscribers": {TARGET: []}},
    "fault arm target.*takes sensor_msgs": {"subscribers": {TARGET: [Endpoint("/arm", JOINTS)]}},
    "fault arm target.*volatile": {"subscribers": {TARGET: [Endpoint("/arm", POSE, latched=True)]}},
    "fault gripper width.*gripper_width": {"rig": {"gripper": {"joint": "finger"}}},
    "fault gripper width.*own unit": {"joints": {"joint_states": {"gripper_width": stream(0.79)}}},
    "fault gripper:.*no action": gripper_action(None),
    "fault gripper:.*to parallel_gripper_command": gripper_action("ParallelGripperCommand"),
    "fault wrench.*zero the sensor": WRENCH | {"heard": {"wrench": stream((55.0, 1.0))}},
    "warning teleop.*dead-man": {"rig": {"deadman": True}},
}


@pytest.mark.parametrize("expected", BROKEN)
def test_each_live_problem_is_reported_alone_with_its_fix(expected):
    (problem,) = judge(**BROKEN[expected])
    assert re.match(expected, problem), problem
