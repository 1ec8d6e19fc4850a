"""A model of a compliant arm and its gripper, with no clock: time passes only in `advance`."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from pes_models.robot.geometry import Pose, clip_norm

HOME = Pose(np.array([0.4, 0.0, 0.3]), np.array([1.0, 0.0, 0.0, 0.0]))


@dataclass
class Cube:
    """An object that stops the fingers if they close around it, and is then carried."""

    position: np.ndarray
    width_m: float = 0.04


@dataclass
class StandInArm:
    """Follows its target after a delay, with a first-order lag. Options may change at any time.

    Attributes:
        noise_m: The standard deviation of each measured coordinate. `noise_rad` likewise.
        sag_m: How far below its target the arm comes to rest.
        friction_m: The arm does not move for a target nearer than this.
        gripper_s: The time of a full stroke.
        floor_m: An obstacle: the tool cannot go below this height.
        blocked: While True, the arm is held where it is.
    """

    start: Pose = HOME
    delay_s: float = 0.1
    lag_s: float = 0.1
    noise_m: float = 0.001
    noise_rad: float = 0.002
    sag_m: float = 0.0
    friction_m: float = 0.0
    gripper_s: float = 0.7
    open_width_m: float = 0.08
    floor_m: float = -math.inf
    blocked: bool = False
    cube: Cube | None = None
    seed: int = 0

    def __post_init__(self):
        self.true_pose = self.start
        self.holding = False
        self._width_m = self.open_width_m
        self._target = None
        self._closed = False
        self._time_s = 0.0
        self._in_flight = deque()
        self._random = np.random.default_rng(self.seed)

    def command(self, target, closed):
        """Either may be None, which leaves that part's command as it is."""
        self._in_flight.append((self._time_s + self.delay_s, target, closed))

    def advance(self, dt_s):
        end_s = self._time_s + dt_s
        while self._in_flight and self._in_flight[0][0] <= end_s:
            due_s, target, closed = self._in_flight.popleft()
            self._move_until(due_s)
            self._target = self._target if target is None else target
            self._closed = self._closed if closed is None else closed
        self._move_until(end_s)

    def pose(self):
        noise = self._random.normal(size=6)
        return self.true_pose.moved(noise[:3] * self.noise_m, noise[3:] * self.noise_rad)

    def gripper_width_m(self):
        return self._width_m

    def _move_until(self, time_s):
        dt_s = time_s - self._time_s
        if dt_s < 1e-9:
            return
        self._time_s = time_s
        if self._target is not None and not self.blocked:
            self._move_arm(1 - math.exp(-dt_s / self.lag_s) if self.lag_s else 1.0)
        self._move_fingers(self.open_width_m * dt_s / self.gripper_s)

    def _move_arm(self, share):
        pull, turn = self.true_pose.offset_to(self._target)
        pull[2] -= self.sag_m
        shift = share * (pull - clip_norm(pull, self.friction_m))
        shift[2] = max(shift[2], self.floor_m - self.true_pose.position[2])
        self.true_pose = self.true_pose.moved(shift, share * turn)
        if self.holding:
            self.cube.position = self.cube.position + shift

    def _move_fingers(self, travel_m):
        cube = self.cube
        around = (
            cube is not None
            and self._width_m >= cube.width_m
            and math.dist(cube.position, self.true_pose.position) < cube.width_m / 2
        )
        if self._closed:
            self._width_m = max(self._width_m - travel_m, cube.width_m if around else 0.0)
        else:
            self._width_m = min(self._width_m + travel_m, self.open_width_m)
        self.holding = self._closed and around and self._width_m == cube.width_m
