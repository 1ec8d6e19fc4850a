"""The policy node, the gate and stand-in drivers, over DDS."""

import re
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger

from perception_stitching.operations.train import train
from perception_stitching.speed.loop import at_rate
from pes_models.anchors.anchor_set import build_anchors
from pes_models.dataset.folder import episode_paths, open_dataset
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_models.runtime.inference import open_runtime
from pes_ros.bringup.scenarios import plan
from pes_ros.bringup.supervisor import Graph
from pes_ros.control.commands import Command
from pes_ros.nodes.base.messages import command_message, pose_of
from pes_ros.nodes.base.qos import EVENTS, LATCHED
from pes_ros.rig.loading import load_rig
from pes_ros.topics import ACTIVE_POLICY, DIAGNOSTICS, GATE_COMMAND, proposal_topic
from tests.support.cells.demonstrations import short_demonstrations
from tests.support.console.scenario import UNHURRIED_HZ, unhurried_rig
from tests.support.full_views import filmed
from tests.support.graph.lab import PATIENCE_S
from tests.support.graph.rigs import write_rig

pytestmark = pytest.mark.slow

BARE = {"teleop": False, "monitor": False}


@pytest.fixture(scope="module")
def tiny_policy(tiny_policy):
    """With its ONNX graph in the cache, so that no node spends a test's patience on exporting."""
    open_runtime(tiny_policy)
    return tiny_policy


def test_a_recorded_trial_gives_the_actions_that_the_live_policy_took(lab, tiny_policy, tmp_path):
    rig = write_rig(tmp_path)
    lab.robot(rig)
    out = tmp_path / "trials"
    graph = lab.up("deploy", rig=str(rig), policy=str(tiny_policy), out=str(out), trials=1, **BARE)
    policy = lab.session("policy")
    lab.arm()
    lab.until_phase(policy, "waiting")
    commands = lab.listen(JointState, GATE_COMMAND)
    lab.start_trial(policy)
    lab.until(lambda: len(commands) >= 10)
    lab.remote.call("policy/success")
    lab.until(graph.exited)

    (trial,) = open_dataset(out).episodes
    runtime = open_runtime(tiny_policy)
    offline = [runtime.act(observation) for observation in trial.observations()]
    assert graph.exited() == ("policy", 0)
    assert trial.success
    assert len(trial) > 1
    np.testing.assert_array_equal(offline, trial.action)


def test_a_takeover_is_labelled_from_teleop_and_handed_back_by_a_call(lab, tiny_policy, tmp_path):
    rig, out = unhurried_rig(tmp_path), tmp_path / "trials"
    lab.robot(rig, rate_hz=5.0)
    slow = at_rate(tiny_policy, UNHURRIED_HZ, tmp_path)
    own = {"policy": str(slow), "out": str(out), "trials": 1, "timeout_s": 900.0}
    graph = lab.up("deploy", rig=str(rig), **own, **BARE)
    policy, base_frame = lab.session("policy"), load_rig(rig).arm.base_frame
    teleop = lab.remote.node.create_publisher(JointState, proposal_topic("teleop"), EVENTS)
    lab.arm()
    lab.start_trial(policy)
    lab.until(lambda: teleop.get_subscription_count() == 2)
    with pytest.raises(InputError, match="Not now"):
        lab.remote.call("policy/confirm")
    pose = Pose.from_array(lab.gate.target)
    raised = pose.moved((0, 0, 0.02))
    for _ in range(6):
        teleop.publish(command_message(Command(raised, True, time.time(), base_frame)))
        lab.let_gate_run(1 / UNHURRIED_HZ)
    teleop.publish(JointState())
    lab.until(lambda: policy[-1].taken_over and lab.gate.mode == "holding")

    def handed_back():
        lab.remote.request(Trigger, "policy/confirm", Trigger.Request())
        return lab.remote.wait(lambda: lab.gate.source == "policy", 1.0)

    lab.until(handed_back)
    lab.remote.call("policy/success")
    lab.until(graph.exited)
    (trial,) = open_dataset(out).episodes
    taught = trial.taught_steps
    assert (trial.success, taught[0], taught[-1]) == (True, False, False)
    assert np.abs(trial.target[taught, :3] - raised.position).max(axis=1).min() < 1e-6
    assert trial.action[taught][-1, 6] == 1


def test_a_policy_gets_the_crop_that_its_training_chose_with_the_rig_unchanged(lab, tmp_path):
    rig, demos, policy = write_rig(tmp_path), tmp_path / "demos", tmp_path / "policy"
    filmed(demos, range(2), setup=load_rig(rig).setup)
    build_anchors([demos], tmp_path / "anchors.json", count=8)
    train(demos, tmp_path / "anchors.json", policy, steps=2, crop=(8, 4, 40, 40), size=24)
    runtime = open_runtime(policy)
    lab.robot(rig)
    out = tmp_path / "trials"
    lab.up("deploy", rig=str(rig), policy=str(policy), out=str(out), timeout_s=0.5, **BARE)
    session = lab.session("policy")
    lab.arm()
    lab.until_phase(session, "waiting")
    lab.start_trial(session)
    lab.until(lambda: episode_paths(out))
    (trial,) = open_dataset(out).episodes
    assert {(one.size, one.crop) for one in trial.setup.cameras} == {(24, (8, 4, 40, 40))}
    np.testing.assert_array_equal([*map(runtime.act, trial.observations())], trial.action)


def test_lifecycle_hot_swap_and_a_stop_that_reaches_the_arm_before_exit(lab, tiny_policy, tmp_path):
    rig = write_rig(tmp_path)
    lab.robot(rig)
    other, broken = (shutil.copytree(tiny_policy, tmp_path / name) for name in ("other", "broken"))
    (broken / "decoder.safetensors").write_bytes(b"cut short")
    out = str(tmp_path / "trials")
    graph = lab.up("deploy", rig=str(rig), policy=str(tiny_policy), out=out, home=False, **BARE)
    policy, active = lab.session("policy"), lab.listen(String, ACTIVE_POLICY, LATCHED)
    health = lab.listen(DiagnosticArray, DIAGNOSTICS)
    targets = lab.listen(PoseStamped, "arm/target_pose")
    lab.arm()

    def change_state(transition):
        request = ChangeState.Request(transition=Transition(id=transition))
        assert lab.remote.request(ChangeState, "policy/change_state", request).success

    lab.until_phase(policy, "waiting")
    lab.remote.set_parameters("policy", policy=str(broken))
    lab.until(lambda: any("Kept" in report.status[0].message for _, report in health))
    lab.start_trial(policy)
    lab.remote.set_parameters("policy", policy=str(other))
    lab.pass_time(0.5)
    assert [message.data for _, message in active] == [str(tiny_policy)]
    lab.remote.call("policy/failure")
    lab.until(lambda: active[-1][1].data == str(other))
    lab.remote.set_parameters("policy", encoder=f"{tiny_policy}:2")
    lab.until(lambda: "stitched" in active[-1][1].data)

    lab.start_trial(policy)
    change_state(Transition.TRANSITION_DEACTIVATE)
    lab.until(lambda: lab.gate.mode == "stopped")
    change_state(Transition.TRANSITION_ACTIVATE)
    lab.arm()
    lab.start_trial(policy)
    lab.until(lambda: pose_of(targets[-1][1]).distance_m(pose_of(targets[-5][1])) > 0)
    graph.processes["gate"].send_signal(signal.SIGINT)
    lab.until(lambda: graph.exited() and "shutting down" in lab.gate.reason)
    lab.until(lambda: pose_of(targets[-1][1]).distance_m(Pose.from_array(lab.gate.target)) < 1e-9)
    lab.pass_time(0.2)
    assert graph.exited() == ("gate", 0)
    assert pose_of(targets[-1][1]).distance_m(Pose.from_array(lab.gate.target)) < 1e-9
    assert {"/gate", "/policy"} <= {report.status[0].name for _, report in health}


def test_pes_alone_starts_a_replay_and_swaps_a_policy_in_a_running_deploy(
    lab, pes, tiny_policy, tmp_path
):
    rig = write_rig(tmp_path)
    lab.robot(rig)
    nodes = plan(
        "deploy", {"rig": str(rig), "policy": str(tiny_policy), "out": "", "teleop": False}
    )
    graph = lab.enter_context(Graph([node for node in nodes if node.name != "camera_monitor"]))
    replay, active = lab.session("replay"), lab.listen(String, ACTIVE_POLICY, LATCHED)
    lab.until(lambda: active and "replay" in lab.remote.node.get_node_names())
    source = short_demonstrations(tmp_path / "demos", load_rig(rig))

    def run(*words, how=pes.json):
        return how(*words, "--rig", rig)

    assert "Did you mean 'source'" in run("set", "replay", "sorce:=demos", how=pes.refused)
    assert "is fixed" in run("set", "replay", "home:=false", how=pes.refused)
    folders = (f"source:={source}", f"out:={tmp_path / 'replays'}")
    assert "episodes:= is wrong" in run("set", "replay", *folders, "episodes:=x", how=pes.refused)
    assert "Set the parameters" in run("call", "replay/start", how=pes.refused)

    values = run("set", "replay", *folders, "episodes:=2", "only:=1")["values"]
    assert (values["episodes"], values["only"]) == (2, "1")
    run("call", "replay/start")
    lab.until(lambda: replay and "as in episode 1, then press start" in replay[-1].message)
    run("call", "replay/cancel")
    for driver in lab.drivers.values():
        driver.kill()

    other = shutil.copytree(tiny_policy, tmp_path / "other")
    run("set", "policy", f"policy:={other}")
    lab.until(lambda: active[-1][1].data == str(other))
    run("set", "policy", f"encoder:={tiny_policy}:2")
    lab.until(lambda: "stitched" in active[-1][1].data)
    assert graph.exited() is None


def test_nobody_is_asked_to_start_before_the_gate_has_been_heard(lab, tiny_policy, tmp_path):
    rig = write_rig(tmp_path)
    lab.robot(rig)
    lab.listen(JointState, proposal_topic("policy"))
    arguments = {"rig": str(rig), "policy": str(tiny_policy), "out": str(tmp_path / "trials")}
    nodes = plan("deploy", arguments | BARE | {"home": False})
    lab.enter_context(Graph([node for node in nodes if node.name == "policy"]))
    policy = lab.session("policy")

    lab.until(lambda: policy and re.search("no word from the gate|press start", policy[-1].message))
    assert policy[-1].phase == "blocked"


def test_pes_up_stops_everything_and_says_why_when_a_node_refuses_its_input(lab, tmp_path):
    command = [sys.executable, "-m", "perception_stitching", "up", "deploy"]
    arguments = [f"rig:={write_rig(tmp_path)}", f"policy:={tmp_path}", "monitor:=false"]
    arguments.append("console:=false")
    result = subprocess.run(
        [*command, *arguments], capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert result.returncode == 2
    assert "is not a policy folder" in result.stderr
    assert "Traceback" not in result.stderr
