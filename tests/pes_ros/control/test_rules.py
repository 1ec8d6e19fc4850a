"""The gate's rules in random orders of events. `random_cell` runs the same for longer."""

import math
from collections import Counter

import pytest

from pes_ros.sessions.corrections.takeover import Takeover
from pes_ros.sessions.driving import DrivingSession
from tests.support.cells.random_cell import play
from tests.support.cells.referee import Broken

pytestmark = pytest.mark.slow


def test_the_rules_hold_whatever_the_operator_and_the_world_do():
    seen = sum(map(play, (0, 1, 3, 6)), Counter())
    sources = [f"motions by {source}" for source in ("teleop", "homing", "policy", "replay")]
    others = ("releases by homing", "pushes and outages", "ways out", "hand-backs with a grasp")
    for situation in (*sources, *others):
        assert seen[situation], situation


def open_after_every_episode(patch):
    head_home = DrivingSession.head_home
    patch.setattr(DrivingSession, "head_home", lambda self, accepted=False: head_home(self, True))


def check_only_distance_on_release(patch):
    patch.setattr("pes_ros.control.gate._SETTLED_LEAD", (0.01, math.inf))


def leave_orientation_unbounded(patch):
    patch.setattr("pes_ros.control.bounds.PoseBounds.angle_rad", lambda self, pose: 0.0)


def hold_against_a_hand(patch):
    patch.setattr("pes_ros.control.hold.Hold.update", lambda *arguments, **options: None)


def keep_a_press_for_ever(patch):
    patch.setattr("pes_ros.sessions.button_press.PRESS_LASTS_S", math.inf)


def start_from_anywhere(patch):
    patch.setattr("pes_ros.sessions.driving._AT_START", (math.inf, math.inf))


def resume_on_letting_go(patch):
    patch.setattr(Takeover, "is_handed_back", lambda self: self._io.gate.ready)


def hand_back_across_a_stop(patch):
    patch.setattr(Takeover, "watch", lambda self: None)


def hand_back_the_gripper_at_once(patch):
    patch.setattr(DrivingSession, "fingers_hold_something", lambda self: False)


# The rule that each breaks, and a seed at which it soon shows.
FAULTS = {
    open_after_every_episode: ("it drops what it holds", 4),
    check_only_distance_on_release: ("a turn outlives letting go", 0),
    leave_orientation_unbounded: ("the wrist winds up", 12),
    hold_against_a_hand: ("the arm springs back", 14),
    keep_a_press_for_ever: ("without a fresh press", 8),
    start_from_anywhere: ("a trial begins away from home", 0),
    resume_on_letting_go: ("without a fresh press", 6),
    hand_back_across_a_stop: ("a trial outlives a stop", 6),
    hand_back_the_gripper_at_once: ("it drops what it holds", 6),
}


@pytest.mark.parametrize("take_out_the_fix", FAULTS)
def test_the_referee_finds_a_fault_that_is_put_back(take_out_the_fix, monkeypatch):
    rule, first_seed = FAULTS[take_out_the_fix]
    take_out_the_fix(monkeypatch)
    with pytest.raises(Broken, match=rule):
        list(map(play, range(first_seed, first_seed + 40)))
