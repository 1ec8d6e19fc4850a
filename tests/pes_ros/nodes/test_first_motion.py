"""From an untaught rig to a checked one: `pes teach`, `dry_run`, `pes jog` and `pes call`."""

import io
import re
import threading
import time

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState

from perception_stitching.operations.jog import jog
from perception_stitching.operations.teach import teach
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros import topics
from pes_ros.control.commands import Command, GateStatus
from pes_ros.nodes.base.messages import command_message, pose_message, pose_of, stamp_of
from pes_ros.nodes.clients.arm_watch import ArmWatch
from pes_ros.rig.loading import load_rig
from tests.support.graph.lab import PATIENCE_S
from tests.support.graph.ready_rigs import copy_rig, start_gate
from tests.support.graph.rigs import write_rig
from tests.support.stand_ins.arm import HOME

pytestmark = pytest.mark.slow


def wait_for(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.01)


def spy_on_watches(monkeypatch):
    """A list that gets the `ArmWatch` of each question that a command asks."""
    watches, ask = [], ArmWatch.ask
    monkeypatch.setattr(ArmWatch, "ask", lambda one, *rest: watches.append(one) or ask(one, *rest))
    return watches


class Arm:
    """Reports `pose` from a thread, and is at once wherever `follow` puts a target."""

    def __init__(self, lab, rig, frame="base_link"):
        self.pose, self.frame, self.follow = HOME, frame, lambda target: target
        self.targets = lab.listen(PoseStamped, rig.arm.target_topic)
        self.fingers = lab.listen(JointState, rig.gripper.command)
        self._remote = lab.remote
        self._poses = lab.remote.node.create_publisher(PoseStamped, rig.arm.pose_topic, 1)
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self.spins, self._since_s, self._reported_s = False, 0.0, 0.0
        self._thread.start()
        lab.callback(self._thread.join)
        lab.callback(self._ended.set)

    def forget_targets(self):
        """Those that are still on their way too: a late one would move the arm."""
        self._since_s = time.time()

    def until_reported(self):
        since_s = time.time()
        wait_for(lambda: self._reported_s > since_s)

    def guide(self, pose, watches):
        """Put the arm there, and return once the command that watches it has seen that."""
        self.pose, since_s = pose, time.time()
        wait_for(lambda: watches[-1].stamps_s[-1] > since_s)

    def _run(self):
        while not self._ended.wait(0.01):
            # While a command runs, nothing else delivers the targets.
            if self.spins:
                self._remote.wait(lambda: False, 0.01)
            if self.targets and stamp_of(self.targets[-1][1]) > self._since_s:
                self.pose = self.follow(pose_of(self.targets[-1][1]))
            stamp_s = time.time()
            self._poses.publish(pose_message(self.pose, stamp_s, self.frame))
            self._reported_s = stamp_s


def test_teaching_writes_the_swept_box_and_home_in_the_tools_frame(lab, tmp_path, monkeypatch):
    source, out = copy_rig("ur_servo", tmp_path, taught=False), tmp_path / "mine.yaml"
    arm = Arm(lab, load_rig(source), frame="base")
    # As a UR reports them: half a turn round, and 14.5 cm above the tool.
    moves = [
        [(-0.9, 0.9, 0.9), (-0.3, 0.2, 0.195)],
        [(-0.6, 0.19, 0.5)],
        [(-0.5, -0.1, 0.3)],
        [(-0.4, 0.0, 0.445)],
    ]
    questions, watches = [], spy_on_watches(monkeypatch)

    def guide(question):
        questions.append(question)
        for position_m in moves.pop(0):
            arm.guide(Pose(np.array(position_m), HOME.quaternion), watches)
        return ""

    report = teach(source, out, ask=guide)

    assert "only 1.0 cm along y" in questions[2]
    assert report["workspace"] == {"min_m": [0.3, -0.2, 0.05], "max_m": [0.6, 0.1, 0.355]}
    assert load_rig(out).home.position_m == (0.4, 0.0, 0.3)
    assert load_rig(source).workspace is None
    assert lab.remote.node.count_publishers("/servo_node/pose_target_cmds") == 0
    arm.frame = "base_link"
    arm.until_reported()
    with pytest.raises(InputError, match="frame 'base_link', but the rig expects 'base'"):
        teach(out, ask=guide)


def test_commands_that_cannot_work_are_refused_before_any_question(pes, tmp_path):
    taken = write_rig(tmp_path)
    assert "--out" in pes.refused("teach", "ur_servo")
    assert "--force" in pes.refused("teach", "ur_servo", "--out", taken)
    assert "simulated" in pes.refused("teach", "sim", "--out", tmp_path / "new.yaml")
    assert "pes teach" in pes.refused("jog", "franka_crisp")
    assert "not a ROS name" in pes.refused("call", "gate arm", "--rig", taken)


def test_an_untaught_rig_cannot_arm(lab, pes, tmp_path):
    rig = write_rig(tmp_path, workspace=None, home=None)
    arm = Arm(lab, load_rig(rig))
    start_gate(lab, rig)
    lab.until(lambda: lab.gate.state_stamp_s)

    assert "pes teach" in pes.refused("call", "gate/arm", "--rig", rig)
    assert "Did you mean '/gate/home'" in pes.refused("call", "gate/hom", "--rig", rig)
    assert pes.json("call", "gate/disarm", "--rig", rig)["message"] == "disarmed"
    lab.pass_time(0.2)
    assert (arm.targets, arm.fingers) == ([], [])


def test_a_late_listener_hears_the_gates_present_mode_first(lab, tmp_path):
    Arm(lab, load_rig(path := write_rig(tmp_path)))
    start_gate(lab, path)
    lab.until(lambda: lab.gate_history)
    lab.arm()

    late = lab.remote.history(topics.GATE_STATUS, GateStatus)
    lab.until(lambda: late)
    assert late[0].mode == "holding"


def test_a_dry_run_shows_its_targets_and_sends_nothing_to_the_arm_or_the_gripper(lab, tmp_path):
    rig = load_rig(path := write_rig(tmp_path))
    arm, node = Arm(lab, rig), lab.remote.node
    previews = lab.listen(PoseStamped, topics.GATE_PREVIEW)
    proposals = node.create_publisher(JointState, topics.proposal_topic("policy"), 1)
    graph = start_gate(lab, path, dry_run=True)
    lab.arm()

    def went_far():
        command = Command(HOME.moved((0.2, 0, 0)), True, time.time(), "base_link")
        proposals.publish(command_message(command))
        time.sleep(0.01)
        return previews and pose_of(previews[-1][1]).distance_m(HOME) > 0.15 and lab.gate.closed

    lab.until(went_far)
    assert node.count_publishers(rig.arm.target_topic) == 0
    assert node.count_publishers(rig.gripper.command) == 0
    graph.stop()
    lab.pass_time(0.2)
    assert (arm.targets, arm.fingers) == ([], [])


def test_the_guided_jog_passes_right_frames_and_catches_wrong_ones(lab, pes, tmp_path, monkeypatch):
    path = write_rig(tmp_path, limits={"homing_speed_m_s": 0.2})
    arm = Arm(lab, load_rig(path))
    start_gate(lab, path)
    lab.arm()
    arm.spins = True
    with pytest.raises(InputError, match="gate/disarm"):
        teach(path, ask=lambda question: "")

    monkeypatch.setattr("sys.stdin", io.StringIO("\n\ny\n\nperhaps\nYes\n\nn\n"))
    status, out, err = pes.run("jog", path)
    assert status == 1
    assert "along +x, which is mainly away from the robot's base" in err
    assert re.search(r"The arm reports x .0\.\d, y \+[12]\.\d, z .0\.\d cm", err)
    assert [line.partition("cm, ")[2][:11] for line in out.splitlines()[:3]] == [
        "as expected",
        "as expected",
        "but you saw",
    ]

    arm.follow = lambda target: Pose(2 * HOME.position - target.position, target.quaternion)
    report = jog(path, ask=lambda question: "y")
    assert not report["ok"]
    np.testing.assert_allclose(
        [one["measured_m"] for one in report["axes"]], [(-0.02, 0, 0)], atol=0.005
    )

    arm.forget_targets()
    arm.follow = lambda target: target.moved((0, 0, -0.03))
    with pytest.raises(InputError, match="did not stay armed: commanding the measured pose moved"):
        jog(path, ask=lambda question: "y")
    arm.until_reported()
    assert arm.pose.distance_m(HOME) < 0.031
