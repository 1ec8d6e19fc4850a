"""A rig's cameras and gripper: names in any script, and slips of units."""

import re

import pytest

from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros.control.commands import Instant
from pes_ros.observation.assembler import Assembler
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.loading import load_rig
from tests.pes_ros.observation.test_assembler import feed
from tests.support.graph.rigs import make_rig, write_rig


def test_names_in_any_script_get_valid_topics_of_their_own():
    names = ["спереди", "сбоку", "камера 1", "рука 1", "手首", "caméra", "camèra", "1", "front"]
    topics = [one.image_topic for one in make_rig(cameras=[{"name": x} for x in names]).cameras]
    assert len(set(topics)) == len(names)
    assert all(re.fullmatch(r"cameras/[a-z](_?[a-z0-9])*/image_raw", topic) for topic in topics)
    assert topics[-2:] == ["cameras/camera1/image_raw", "cameras/front/image_raw"]
    assert RigCamera(name="came\u0301ra").image_topic == topics[5]


@pytest.mark.parametrize(
    ("reported", "cause"),
    [
        ({"joints": {"gripper_width": 1.2}}, "'gripper_width'.*opening of 1.2 m.*open_position"),
        ({"joints": {"gripper_width": -0.04}}, "opening of -0.04 m"),
        ({"pose": Pose().moved((400, 0, 300))}, "robot state.*millimetres"),
    ],
)
def test_a_live_state_in_another_unit_stops_the_arm(reported, cause):
    assembler = feed(Assembler(make_rig()), 1.0, **reported)
    assert re.search(cause, assembler.fault(Instant(1, 1)))
    with pytest.raises(InputError, match=cause):
        assembler.sample(1.0)


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [
        ("gripper", "max_width_m", 1.2),
        ("gripper", "max_width_m", 85),
        ("gripper", "force_n", 20_000),
        ("arm", "measured_to_tool", {"position_m": [0, 0, 150]}),
        ("cameras", "exposure_us", 15),
        ("cameras", "white_balance_k", 4.6),
    ],
)
def test_a_slip_of_units_in_the_rig_is_refused(tmp_path, section, key, value):
    values = [{"name": "front", key: value}] if section == "cameras" else {key: value}
    with pytest.raises(InputError, match=key):
        load_rig(write_rig(tmp_path, **{section: values}))
