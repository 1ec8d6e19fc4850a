import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import perception_stitching as pes
from perception_stitching.reports.trial_table import repair_of
from pes_models.dataset.folder import open_dataset
from pes_models.runtime.inference import Runtime
from pes_ros.control.commands import SHUTTING_DOWN
from pes_ros.control.gate import Gate
from pes_ros.sessions.loading import LoadedPolicy, load_policy
from pes_ros.sessions.trials import TrialPlan, Trials
from pes_ros.topics import CameraVerdict, SceneStatus
from tests.support.cells.cell import Cell
from tests.support.full_disk import full_disk
from tests.support.graph.rigs import CAMERA
from tests.support.stand_ins.arm import HOME, StandInArm
from tests.support.synthetic import make_episode, write_dataset

pytestmark = pytest.mark.slow


class ConstantPolicy:
    def __init__(self, cell, x=0.0):
        self.cell, self.x = cell, x
        self.resets, self.takes_s = 0, 0.0

    def reset(self):
        self.resets += 1

    def act(self, observation):
        self.cell.time_s += self.takes_s
        return np.array([self.x, 0, 0, 0, 0, 0, -1], np.float32)


def start(cell, x=0.0, **plan):
    policy = ConstantPolicy(cell, x)
    loaded = LoadedPolicy("/policy", policy, ["front", "side"])
    return cell.begin(Trials(cell, loaded, TrialPlan(**plan))), policy


def test_trials_home_wait_for_the_scene_and_report_a_rate_with_its_interval(tmp_path):
    cell = Cell().armed()
    _, policy = start(cell, x=0.05, count=3, timeout_s=2, out=tmp_path)
    for number, button in enumerate(("accept", "reject", None), start=1):
        cell.until_phase("waiting")
        cell.wait(1)
        assert (cell.gate.routes_finished, cell.gate.mode) == (number - 1, "holding")
        cell.press_start()
        cell.wait(0.5)
        cell.buttons.extend([button] if button else [])
        cell.until(lambda: cell.gate.source != "policy")
    assert "1 of 3 (33%, 95% interval 6% to 79%)" in cell.said[-1].message
    episodes = open_dataset(tmp_path).episodes
    assert [episode.success for episode in episodes] == [True, False, False]
    assert len(episodes[2]) == pytest.approx(40, abs=1)
    assert policy.resets == 3


@pytest.mark.parametrize(
    ("dies", "cause"),
    [
        ("side", "camera 'side'"),
        ("state", "robot state"),
        ("source", "policy went silent"),
        ("deadman", "dead-man"),
    ],
)
@pytest.mark.parametrize("moment_s", [1.0, 1.01, 1.02, 1.03, 1.04])
def test_a_death_stops_the_arm_within_250_ms_and_is_named(dies, cause, moment_s):
    cell = Cell(deadman=True).armed()
    start(cell, x=0.05, home_first=False)
    cell.press_start()
    cell.wait(moment_s)
    cell.dead.add(dies)
    assert cell.until(lambda: cell.gate.mode == "stopped") <= 0.25
    assert cause in cell.gate.reason


def test_a_camera_whose_frames_come_late_stops_the_arm_and_is_named():
    cell = Cell().armed()
    start(cell, home_first=False)
    cell.press_start()
    cell.late_s["side"] = 0.8
    assert cell.until(lambda: cell.gate.mode == "stopped") <= 0.25
    assert "camera 'side'" in cell.gate.reason
    cell.until(lambda: "0.80 s late" in cell.said[-1].message, timeout_s=3)


def test_a_minute_of_zero_action_does_not_lower_a_sagging_arm():
    cell = Cell(StandInArm(sag_m=0.004)).armed()
    cell.wait(2)
    start(cell, timeout_s=60, count=1, home_first=False)
    cell.press_start()
    before = cell.arm.true_pose
    assert cell.until(lambda: cell.gate.source is None, timeout_s=61) > 59
    cell.wait(2)
    assert cell.arm.true_pose.distance_m(before) < 0.001


def test_a_target_that_outruns_the_speed_limit_does_not_wind_up():
    cell = Cell().armed()
    _, policy = start(cell, x=1.0, home_first=False)
    cell.press_start()
    cell.wait(0.5)
    policy.x, commanded = 0.0, cell.outputs[-1].pose
    cell.wait(2)
    assert cell.gate.source == "policy"
    assert cell.outputs[-1].pose.distance_m(commanded) < 0.04


def test_late_actions_are_dropped_and_reported_and_a_run_of_them_stops_the_arm():
    cell = Cell().armed()
    trials, policy = start(cell, home_first=False)
    cell.press_start()
    policy.takes_s, policy.x = 0.055, 1.0
    cell.until(lambda: trials.late_actions)
    assert "Dropped a late action" in cell.said[-1].message
    cell.until(lambda: cell.gate.mode == "stopped")
    assert "inference took 55 ms" in cell.gate.reason
    assert cell.outputs[-1].pose.distance_m(cell.outputs[0].pose) < 1e-9


def test_a_trial_that_ends_in_a_takeover_leaves_the_grasp_until_the_operator_presses_start():
    cell = Cell().armed()
    start(cell)
    cell.press_start()
    cell.drive("teleop", cell.arm.pose(), 1, closed=True)
    cell.rules.release("teleop", cell.now())
    cell.buttons.append("accept")
    cell.wait(3)
    assert (cell.gate.mode, cell.arm.gripper_width_m()) == ("holding", 0)
    cell.buttons.append("start")
    cell.until(lambda: cell.gate.source == "homing", timeout_s=0.1)


def test_a_start_while_the_gate_is_stopped_does_not_start_the_arm_later():
    cell = Cell().armed()
    start(cell, x=0.1, home_first=False)
    cell.until_phase("waiting")
    cell.halt("the operator stopped it")
    cell.buttons.append("start")
    cell.wait(0.5)
    cell.armed().wait(3)
    assert (cell.gate.mode, cell.said[-1].phase) == ("holding", "waiting")


def test_a_session_that_ends_while_homing_stops_the_arm():
    cell = Cell(StandInArm(start=HOME.moved((0.1, 0, 0)))).armed()
    start(cell)
    cell.until_phase("waiting")
    cell.buttons.append("start")
    cell.until(lambda: cell.gate.source == "homing")
    cell.end()
    assert cell.gate.mode == "stopped"


def test_a_trial_that_ctrl_c_cuts_short_is_not_stored_as_a_failure(tmp_path):
    cell = Cell().armed()
    trials, _ = start(cell, home_first=False, out=tmp_path)
    cell.press_start()
    cell.halt(SHUTTING_DOWN)
    cell.wait(0.1)
    assert (trials.episodes, list(tmp_path.iterdir())) == (0, [])


def test_a_trial_in_which_a_camera_was_moved_counts_for_neither_view(tmp_path):
    cell = Cell().armed()
    cell.request_scene = lambda request: setattr(
        cell, "scene", SceneStatus(request.id, 0.0, {}, confirmed=False)
    )
    trials, _ = start(cell, home_first=False, out=tmp_path)
    cell.press_start()
    cell.wait(0.3)
    cell.scene = replace(cell.scene, moved={"side": "side+pan5"})
    cell.buttons.append("accept")
    cell.wait(0.5)
    (episode,) = open_dataset(tmp_path).episodes
    assert (trials.episodes, episode.trial.not_counted) == (0, "a camera was moved during it")


def test_a_policy_that_learnt_from_a_moved_camera_is_as_trained_only_there(tmp_path):
    rig, moved = Cell().rig, {"side": "side+orbit50"}
    episodes = [replace(make_episode(rig.setup, seed), moved=moved) for seed in range(4)]
    demos = write_dataset(tmp_path / "demos", episodes)
    pes.anchors(demos, tmp_path / "anchors.json", count=8)
    pes.train(demos, tmp_path / "anchors.json", tmp_path / "policy", steps=1)
    policy = load_policy(tmp_path / "policy", rig, backend="eager")
    repairs = [repair_of(policy.trial_log((), views)) for views in (moved, {})]
    assert repairs == ["as trained", "not repaired"]


def test_only_a_fast_policy_encodes_early_and_in_the_cameras_own_slot(tiny_policy, monkeypatch):
    encoded = []
    monkeypatch.setattr(Runtime, "look_ahead", lambda _, *arguments: encoded.append(arguments))
    monkeypatch.setattr(Runtime, "warm_up", lambda _: 0.03)
    assert load_policy(tiny_policy, Cell().rig).look_ahead is None
    monkeypatch.setattr(Runtime, "warm_up", lambda _: 0.01)
    policy = load_policy(tiny_policy, Cell().rig)
    for camera in ("side", "unused"):
        policy.look_ahead(camera, "image")
    assert encoded == [(1, "image")]


def test_a_camera_fault_stops_the_policy_and_keeps_it_from_starting():
    cell = Cell().armed()
    trials, _ = start(cell, home_first=False, monitored=True)
    cell.wait(1)
    assert "has not judged" in cell.said[-1].message
    trials.verdict = CameraVerdict("/policy", None)
    cell.press_start()
    alarm = "camera 'side' has moved"
    trials.verdict = CameraVerdict("/policy", f"{alarm}. Run `pes adapt`", alarm=alarm)
    cell.until(lambda: cell.gate.reason == alarm, timeout_s=0.1)
    cell.armed().buttons.append("start")
    cell.wait(1)
    assert cell.gate.ready
    assert "pes adapt" in cell.said[-1].message
    assert "pes adapt" not in trials.outcome


@pytest.mark.parametrize(
    ("fault", "counts"),
    [("side", False), ("state", False), ("deadman", False), ("let go", True), ("collision", True)],
)
def test_only_a_fault_that_is_not_the_policys_leaves_a_trial_out(tmp_path, fault, counts):
    cell = Cell(deadman=True).armed()
    trials, _ = start(cell, x=0.05, home_first=False, out=tmp_path)
    cell.press_start()
    cell.wait(0.5)
    if fault == "collision":
        cell.arm.blocked = True
        cell.wait(0.4)
    cell.deadman_held = fault != "let go"
    cell.dead.add("state" if fault == "collision" else fault)
    cell.wait(0.5)
    (episode,) = open_dataset(tmp_path).episodes
    assert (trials.episodes, episode.success) == ((1, False) if counts else (0, None))
    assert (episode.trial.not_counted is None) == counts
    assert ("With those as failures, 0 of 1" in trials.outcome) != counts


def test_in_a_dry_run_an_arm_that_stays_behind_is_not_taken_for_a_collision():
    cell = Cell()
    cell.rules, cell.arm.blocked = Gate(cell.rig, dry_run=True), True
    cell.wait(0.1)
    trials, _ = start(cell.armed(), x=0.05, home_first=False)
    cell.press_start()
    cell.wait(1)
    cell.dead.add("side")
    cell.wait(0.5)
    assert "camera 'side'" in trials.outcome
    assert (trials.episodes, trials.not_counted) == (0, 1)


def test_a_trial_names_its_policy_and_blind_slot(tmp_path):
    cell = Cell().armed()
    trials, _ = start(cell, out=tmp_path, timeout_s=0.2)
    trials.switch_to(replace(trials.policy, id="abc", blind_slot=2))
    cell.press_start()
    cell.until(lambda: trials.episodes)
    log = open_dataset(tmp_path).episodes[0].trial
    assert (log.policy_id, log.policy, log.blind_slot) == ("abc", "policy", 2)


def test_start_does_not_begin_a_trial_before_the_simulator_has_set_the_scene():
    cell = Cell(simulated=True, cameras=[{"name": name, **CAMERA} for name in ("front", "side")])
    start(cell.armed(), home_first=False)
    cell.wait(0.2)
    cell.buttons.append("start")
    cell.wait(0.5)
    assert cell.gate.source is None


def test_a_pause_lets_the_trial_run_its_course_and_keeps_no_press_for_later():
    cell = Cell().armed()
    trials, _ = start(cell, timeout_s=1, home_first=False)
    cell.press_start()
    trials.paused = True
    cell.until_phase("blocked")
    assert (trials.outcome[:18], cell.said[-1].paused) == ("Trial 1: timed out", True)
    cell.buttons.append("start")
    cell.wait(0.5)
    trials.paused = False
    cell.wait(1)
    assert (cell.said[-1].phase, cell.gate.source) == ("waiting", None)


@pytest.mark.parametrize("then", ["room is made", "Ctrl-C"])
def test_a_trial_survives_a_full_disk(tmp_path, then):
    cell, out = Cell().armed(), tmp_path / "trials"
    trials, _ = start(cell, out=out, timeout_s=0.2)
    with full_disk(out):
        cell.press_start()
        cell.wait(2)
        assert "Not saved yet" in cell.said[-1].message
        if then == "Ctrl-C":
            cell.end()
            out = Path(re.search(r"kept as (\S+\.h5)", trials.outcome)[1]).parent
    cell.wait(1.1)
    assert [trial.success for trial in open_dataset(out).episodes] == [False]
