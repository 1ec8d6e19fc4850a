"""Trials of a policy that answers in chunks, behind the real gate on a simulated clock."""

import re

import numpy as np
import pytest

from perception_stitching.console.folder import WorkFolder
from perception_stitching.console.repair.ways import ways
from perception_stitching.console.training.policies import describe_policies
from pes_models.errors import InputError
from pes_models.runtime.chunks import ChunkPlayer, DelayedInference
from pes_models.runtime.scheduled import ScheduledPolicy
from pes_ros.bringup.scenarios import plan
from pes_ros.sessions.loading import LoadedPolicy
from pes_ros.sessions.trials import TrialPlan, Trials
from tests.support.cells.cell import Cell
from tests.support.foreign import creeping, describe
from tests.support.graph.rigs import write_rig


def start(predict, delay_steps):
    cell = Cell().armed()
    player = ChunkPlayer(None, DelayedInference(delay_steps))
    policy = ScheduledPolicy(predict, "target", cell.rig.actions.spec, player)
    trials = Trials(cell, LoadedPolicy("/policy", policy, ["side"]), TrialPlan(home_first=False))
    cell.begin(trials)
    cell.press_start()
    return cell, trials


def test_with_300_ms_of_delay_the_arm_keeps_its_speed():
    cell, trials = start(lambda _: creeping(16, 0.002), 6)
    cell.wait(1)
    before = len(cell.outputs)
    cell.wait(3)
    x_m = np.array([output.pose.position[0] for output in cell.outputs[before:]])
    assert (cell.gate.source, trials.late_actions) == ("policy", 0)
    assert (x_m[10:] - x_m[:-10]).min() > 0.5 * 0.004


def test_the_arm_is_stopped_when_the_actions_run_out_and_the_trial_fails():
    cell, trials = start(lambda _: creeping(4, 0.002), 12)
    cell.until(lambda: cell.gate.mode == "stopped", timeout_s=1.1)
    assert "actions ran out" in cell.gate.reason
    assert cell.outputs[-1].pose.distance_m(cell.outputs[0].pose) < 0.0081
    cell.wait(0.1)
    assert (trials.episodes, trials.successes) == (1, 0)


@pytest.mark.parametrize("ends", ["stop", "takeover", "verdict"])
@pytest.mark.parametrize("after_s", [0.0, 0.4, 0.7])
def test_no_action_from_before_the_arm_was_let_go_moves_it_afterwards(ends, after_s):
    step_m = [0.002]
    cell, _ = start(lambda _: creeping(16, step_m[0]), 6)
    cell.wait(after_s)
    if ends == "takeover":
        cell.drive("teleop", cell.arm.pose(), 0.5)
        cell.rules.release("teleop", cell.now())
    else:
        cell.halt("the operator stopped it") if ends == "stop" else cell.buttons.append("reject")
    cell.wait(1)
    step_m[0], rest = 0.0, cell.arm.true_pose
    if ends == "stop":
        cell.armed().wait(1)
    cell.buttons.append("start")
    cell.until(lambda: cell.gate.source == "policy", timeout_s=1)
    cell.wait(2)
    assert cell.gate.source == "policy"
    assert cell.arm.true_pose.distance_m(rest) < 0.0005


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"actions": {"rate_hz": 10}}, "Set actions.rate_hz to 10 in the rig"),
        ({"actions": {"kind": "delta", "scale": [0.1, 0.5]}}, "would cut short"),
        ({"task": "pour"}, "trained for the task 'pour'"),
        ({"cameras": [{"name": "top", "key": "a", "width": 4, "height": 3}]}, "camera 'top'"),
        ({}, "has no snapshot.*pes snapshot --rig RIG --out .*theirs/snapshot"),
    ],
)
def test_a_policy_that_does_not_fit_the_rig_starts_no_node(tmp_path, changes, message):
    policy = describe(tmp_path / "theirs", python="never_run.py:P", **changes)
    with pytest.raises(InputError, match=re.compile(message)):
        plan("deploy", {"rig": str(write_rig(tmp_path)), "policy": str(policy)})


def test_the_console_lists_it_as_a_policy_and_offers_only_the_repairs_that_apply(tmp_path):
    describe(tmp_path / "theirs", server="ws://127.0.0.1:8000")
    folder = WorkFolder(tmp_path)
    assert [(item.name, item.kind) for item in folder.items()] == [("theirs", "policy")]
    assert describe_policies(folder)[0]["slots"][0]["camera"] == "side"
    fault = {"camera": "side", "cause": "moved", "on_wrist": False, "encoders": []}
    verdict = {"faults": [fault], "cameras": ["side"], "restoration": None, "foreign": True}
    assert ways(verdict, "rejected") == (["put_back", "restore"], "put_back")
