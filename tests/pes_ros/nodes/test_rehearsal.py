"""A hardware rig against the simulator: it asks what hardware asks, unless nobody attends."""

import importlib.util

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import String

from perception_stitching.operations.teach import teach
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros import topics
from pes_ros.bringup.scenarios import plan
from pes_ros.bringup.supervisor import Graph
from pes_ros.nodes.base.messages import json_message, pose_of
from pes_ros.nodes.base.qos import LATCHED
from pes_ros.rig.loading import load_rig
from pes_ros.topics import SceneRequest, SceneStatus
from tests.pes_ros.nodes.test_first_motion import Arm, spy_on_watches
from tests.support.graph.ready_rigs import copy_rig

pytestmark = pytest.mark.slow

needs_sim = pytest.mark.skipif(
    not importlib.util.find_spec("robosuite"), reason="needs the sim extra"
)


def scene_for(lab, request):
    answers = lab.remote.history(topics.SCENE_STATUS, SceneStatus)
    asking = lab.remote.node.create_publisher(String, topics.SCENE_REQUEST, LATCHED)
    asking.publish(json_message(request))
    lab.until(lambda: answers and answers[-1].request_id == request.id)
    return answers[-1]


def test_the_simulator_stands_in_for_the_operator_only_where_nobody_attends():
    assert not load_rig("ur_fzi").stands_in_for_operator
    assert not load_rig("ur_fzi", sim=True).stands_in_for_operator
    assert load_rig("ur_fzi", sim=True, unattended=True).stands_in_for_operator
    assert load_rig("sim").stands_in_for_operator
    nodes = plan("record", {"rig": "ur_fzi", "sim": True, "arm": True, "out": "d"})
    assert all(node.parameters["arm"] for node in nodes)


@needs_sim
def test_a_rehearsal_sets_out_the_objects_and_leaves_the_rest_to_the_operator(lab, pes, tmp_path):
    path = copy_rig("franka_crisp", tmp_path)
    poses = lab.listen(PoseStamped, load_rig(path, sim=True).arm.pose_topic)
    lab.up("sim", rig=str(path), teleop=False)
    lab.arm()
    lab.until(lambda: poses)
    before, heard = pose_of(poses[-1][1]), len(lab.gate_history)

    first, second = (scene_for(lab, SceneRequest(str(n), n, purpose="trial")) for n in (1, 2))

    lab.until(lambda: lab.gate.state_stamp_s > second.ready_stamp_s)
    assert {gate.mode for gate in lab.gate_history[heard:]} == {"holding"}
    assert max(pose_of(pose).distance_m(before) for _, pose in poses) < 0.002
    assert first.scene["qpos"][-7:] != second.scene["qpos"][-7:]
    assert (second.confirmed, second.time_limit_s) == (False, None)
    _, said = pes.run("doctor", path, "--sim", "--seconds", 0.5)[:2]
    assert "a controller listens on rehearsal/target_pose" in said
    assert "nothing publishes" not in said


@needs_sim
def test_a_simulator_that_cannot_keep_up_still_sets_the_scene(lab):
    gate, bridge = plan("sim", {"teleop": False, "markers": False})
    lab.enter_context(Graph([gate]))
    lab.driver(
        bridge.name, bridge.executable, "tests.support.stand_ins.slow_bridge", **bridge.parameters
    )
    lab.arm()
    lab.pass_time(3)

    assert scene_for(lab, SceneRequest("first")).confirmed


def test_the_doctor_checks_a_rehearsed_file_as_for_hardware(lab, pes, tmp_path):
    slow = [{"name": "front", "serial": "1", "fps": 5}]
    path = copy_rig("ur_fzi", tmp_path, cameras=slow, timeouts={})
    status, said = pes.run("doctor", path, "--sim", "--seconds", 0.5)[:2]
    assert status == 1
    assert "at 5 Hz it goes stale" in said
    assert "Start it with `pes up sim" in said


def test_what_a_rehearsal_teaches_never_lets_the_real_arm_move(lab, tmp_path, monkeypatch):
    source, out = copy_rig("franka_crisp", tmp_path), tmp_path / "rehearsed.yaml"
    arm, text = Arm(lab, load_rig(source, sim=True), frame="base"), source.read_text()
    watches = spy_on_watches(monkeypatch)

    def rehearse(*out):
        places_m = [(0.3, -0.1, 0.1), (0.5, 0.1, 0.3), (0.4, 0.0, 0.2)]

        def steer(_):
            arm.guide(Pose(np.array(places_m.pop(0)), arm.pose.quaternion), watches)

        return teach(source, *out, sim=True, ask=steer)

    assert rehearse()["path"] is None
    rehearse(out)

    assert source.read_text() == text
    assert load_rig(out, sim=True).workspace.max_m == (0.5, 0.1, 0.3)
    assert (load_rig(out).workspace, load_rig(out).home) == (None, None)
    with pytest.raises(InputError, match="must not replace"):
        rehearse(source)
