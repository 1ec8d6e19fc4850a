"""The pose that the gate commands while nobody drives. It gives way to a hand that moves the arm.

A controller pulls the arm to its target, at once or when it is next started, so the target has to
go where the arm is put. But a load or a wrong tool offset also keeps the arm off its target, and a
target that chased that would move the arm for ever. The two are told apart by trying: the target is
put on the arm, and goes back if the arm then moves on.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from pes_models.robot.geometry import Pose
from pes_ros.rig.values import Workspace

# Offsets (6,) are in units of 1 cm and 0.1 rad.
_UNITS = np.repeat([0.01, 0.1], 3)
_RESPONSE_S = 0.6
"""The time in which an arm does what it was told."""
_FINDS_LOAD_S = 1.0
_SAMPLE_S = 0.009
_STILL_S, _STILL = 0.16, 0.15
_JUMP, _JUMP_PER_S = 3.0, 200.0
_MOVED_ON, _SAME_LOAD = 0.5, 0.35
_FOLLOWS_OUTSIDE_M = 0.1


class Slack(NamedTuple):
    """How far the arm may be from where it should rest."""

    sideways: float = 1.0
    up: float = 1.0
    down: float = 1.5
    turn: float = 1.0

    def is_passed_by(self, offset: np.ndarray) -> bool:
        x, y, z, *turn = offset.tolist()
        return (
            math.hypot(x, y) > self.sideways
            or not -self.down <= z <= self.up
            or math.hypot(*turn) > self.turn
        )


_AT_REST = Slack()
# An arm that is still moving is followed untried, so only beyond what a new weight could do.
_MOVING = Slack(down=4.0)
_MOVING_WITH_A_GRASP = Slack(up=4.0, down=8.0, turn=3.0)


class CommandHistory:
    """The poses that were commanded lately. An arm near one of them is only catching up."""

    def __init__(self) -> None:
        self._poses: deque[tuple[float, Pose]] = deque()

    def add(self, pose: Pose, now_s: float) -> None:
        poses = self._poses
        if poses and (poses[-1][1] is pose or math.hypot(*_offset(poses[-1][1], pose)) < 0.4):
            pose = poses.pop()[1]
        poses.append((now_s, pose))
        while poses[0][0] < now_s - _RESPONSE_S:
            poses.popleft()

    def explains(self, measured: Pose) -> bool:
        return any(not _AT_REST.is_passed_by(_offset(pose, measured)) for _, pose in self._poses)


class _Try(NamedTuple):
    before: Pose
    offset: np.ndarray
    ends_s: float


class Hold:
    """The target of an arm that nobody drives. Command `pose`, and give it each measured pose."""

    def __init__(
        self, pose: Pose, workspace: Workspace, history: CommandHistory, now_s: float
    ) -> None:
        self.pose = self._first = pose
        self._workspace = workspace
        self._history = history
        self._samples: deque[tuple[float, Pose]] = deque()
        self._load = np.zeros(6)
        self._try: _Try | None = None
        self._follows_from_s = now_s + _FINDS_LOAD_S
        self._tries_from_s = -math.inf
        self._was_followed = False

    def gave_way(self, distance_m: float, angle_rad: float) -> bool:
        """Whether somebody has moved the arm this far since the hold began."""
        pose = self._try.before if self._try else self.pose
        return pose.distance_m(self._first) > distance_m or pose.angle_rad(self._first) > angle_rad

    def update(self, measured: Pose, now_s: float, grasping: bool) -> None:
        if self._samples and 0 <= now_s - self._samples[-1][0] < _SAMPLE_S:
            return
        jumped = self._note(measured, now_s)
        if self._try and self._arm_moved_on(self._try, measured, now_s):
            return
        offset = _offset(self.pose, measured)
        # The load may have been taken off, wholly or in part.
        share = offset @ self._load / (self._load @ self._load) if self._load.any() else 0.0
        load = self._load * min(max(share, 0.0), 1.0)
        moving = _MOVING_WITH_A_GRASP if grasping else _MOVING
        astray = _AT_REST.is_passed_by(offset - load) and not self._history.explains(
            _offset_by(measured, -load)
        )
        may_try = now_s >= self._tries_from_s
        if astray and jumped and may_try:
            self._put_on(measured, now_s)
        elif astray and moving.is_passed_by(offset - load) and self._may_follow(measured, now_s):
            self.pose, self._try, self._was_followed = _offset_by(measured, -load), None, True
        elif may_try and not self._try and (astray or self._was_followed or self._load.any()):
            self._look_at_rest(astray, now_s)

    def _note(self, measured: Pose, now_s: float) -> bool:
        """Whether the pose has changed faster than any hand moves an arm."""
        samples = self._samples
        last_s, last = samples[-1] if samples else (now_s, measured)
        samples.append((now_s, measured))
        while len(samples) > 2 and samples[1][0] <= now_s - _STILL_S:
            samples.popleft()
        return math.hypot(*_offset(last, measured)) > max(_JUMP, _JUMP_PER_S * (now_s - last_s))

    def _arm_moved_on(self, attempt: _Try, measured: Pose, now_s: float) -> bool:
        size = math.hypot(*attempt.offset)
        if _offset(self.pose, measured) @ attempt.offset > _MOVED_ON * size:
            self.pose, self._load, self._try = attempt.before, attempt.offset, None
            self._tries_from_s = now_s + _RESPONSE_S
            if size > 1:
                self._follows_from_s = now_s + _RESPONSE_S
            return True
        if now_s > attempt.ends_s:
            self._try = None
        return False

    def _may_follow(self, measured: Pose, now_s: float) -> bool:
        near = self._workspace.distance_m(measured.position) <= _FOLLOWS_OUTSIDE_M
        return near and now_s >= self._follows_from_s

    def _look_at_rest(self, astray: bool, now_s: float) -> None:
        (first_s, _), (_, newest) = self._samples[0], self._samples[-1]
        if now_s - first_s < _STILL_S:
            return
        offsets = np.array([_offset(newest, pose) for _, pose in self._samples])
        earlier, later = (half.mean(axis=0) for half in np.array_split(offsets, 2))
        if math.dist(earlier, later) > _STILL:
            return
        resting = _offset_by(newest, later)
        offset = _offset(self.pose, resting)
        load_changed = self._load.any() and math.dist(offset, self._load) > _SAME_LOAD
        if self._was_followed or astray or (load_changed and _AT_REST.is_passed_by(offset)):
            self._put_on(resting, now_s)
        elif load_changed:
            self._load = np.zeros(6)

    def _put_on(self, measured: Pose, now_s: float) -> None:
        self._try = _Try(self.pose, _offset(self.pose, measured), now_s + _RESPONSE_S)
        self.pose, self._load, self._was_followed = measured, np.zeros(6), False


def _offset(start: Pose, end: Pose) -> np.ndarray:
    return np.concatenate(start.offset_to(end)) / _UNITS


def _offset_by(pose: Pose, offset: np.ndarray) -> Pose:
    return pose.moved(*np.split(offset * _UNITS, 2)) if offset.any() else pose
