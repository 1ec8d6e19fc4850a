"""Models of the real arm controllers, each written from its source and set up by its own file.

They have no clock: time passes in `advance`. Poses are those of the link that is commanded, and
the joints are left out, so there are no singularities or joint limits.
"""

import math
from collections import deque

import numpy as np
import yaml

from pes_models.robot.geometry import clip_norm
from pes_ros.bringup.share import launch_folder

STEP_S = 0.002


def shipped(name):
    return yaml.safe_load((launch_folder() / "controllers" / f"{name}.yaml").read_text())


class Model:
    """A pose is kept as its offset (6,) from the start, which is exact for turns about one axis."""

    def __init__(self, start):
        self.active = True
        self.at = np.zeros(6)
        self.time_s = 0.0
        self._start = start

    @property
    def link(self):
        return self._pose(self.at)

    def advance(self, dt_s):
        for _ in range(round(dt_s / STEP_S)):
            self.time_s += STEP_S
            self._step()

    def _offset(self, pose):
        return np.concatenate(self._start.offset_to(pose))

    def _pose(self, offset):
        return self._start.moved(offset[:3], offset[3:])


class UniversalRobot(Model):
    """`servoj` follows a position 35 ms late, most of which is the driver's look-ahead time."""

    DEAD_STEPS, LAG_S = 4, 0.027

    def __init__(self, start):
        super().__init__(start)
        self._in_flight = deque([self.at] * self.DEAD_STEPS)

    def _servoj(self, position):
        """An arm whose program does not play stands still."""
        if not self.active:
            self._in_flight = deque([self.at] * self.DEAD_STEPS)
            return
        self._in_flight.append(position)
        self.at = self.at + (self._in_flight.popleft() - self.at) * STEP_S / self.LAG_S


class MoveItServo(UniversalRobot):
    """servo_node.cpp's loop, and the ros2_control controller that takes its output."""

    FILTER = 1.5  # The Butterworth plugin's default coefficient.

    def __init__(self, start, settings):
        super().__init__(start)
        self._settings = settings["/**"]["ros__parameters"]["moveit_servo"]
        self._trajectory = "JointTrajectory" in self._settings["command_out_type"]
        self._target, self._target_at_s = self.at, -math.inf
        self._input = self._output = self._commanded = self.at
        self._window = deque()
        self._cycle_at_s = 0.0

    def receive(self, pose):
        self._target, self._target_at_s = self._offset(pose), self.time_s

    def _step(self):
        if self.time_s >= self._cycle_at_s - 1e-9:
            self._cycle_at_s += self._settings["publish_period"]
            self._cycle()
        window = self._window
        while len(window) > 1 and window[1][0] <= self.time_s:
            window.popleft()
        if not self.active:
            self._commanded = self.at  # Both controllers start from where the arm is.
        elif len(window) > 1 and window[0][0] <= self.time_s:
            (from_s, first), (to_s, second) = window[0], window[1]
            self._commanded = first + (second - first) * (self.time_s - from_s) / (to_s - from_s)
        self._servoj(self._commanded)

    def _cycle(self):
        settings = self._settings
        if self.time_s - self._target_at_s >= settings["incoming_command_timeout"]:
            self._window.clear()
            self._input = self._output = self.at
            return
        start = self._window[-1][1] if self._window else self.at
        error, period_s, scale = self._target - start, settings["publish_period"], settings["scale"]
        step = [
            clip_norm(error[:3], scale["linear"] * period_s),
            clip_norm(error[3:], scale["rotational"] * period_s),
        ]
        last, self._input = self._input, start + np.concatenate(step)
        self._output = (self._input + last + (self.FILTER - 1) * self._output) / (1 + self.FILTER)
        if self._trajectory:
            self._window.append((self.time_s + settings["max_expected_latency"], self._output))
        else:
            self._commanded = self._output


class Fzi(UniversalRobot):
    """CartesianMotionController::update, on the forward dynamics solver.

    The solver's last link weighs 1 kg, and each other 0.1 kg. `mobility` is the inverse of what
    that comes to at the tool, which depends on the posture.
    """

    PERIOD_S, DAMPING = 0.02, 0.9

    def __init__(self, start, settings, mobility=0.8):
        super().__init__(start)
        own = settings["cartesian_motion_controller"]["ros__parameters"]
        axes = [f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz"]
        gains = np.array([own["pd_gains"][axis]["p"] for axis in axes])
        pull = mobility * own["solver"]["error_scale"] * gains * self.PERIOD_S
        # One iteration is linear in the error and the velocity, and so is a whole cycle.
        iterations = [[[1, -self.PERIOD_S], [self.DAMPING * k, self.DAMPING]] for k in pull]
        cycle = np.linalg.matrix_power(np.array(iterations), own["solver"]["iterations"])
        self._cycle = cycle.transpose(1, 2, 0)
        self._target = self.solver_at = self.at
        self._velocity = np.zeros(6)

    @property
    def current_pose(self):
        """What it publishes: its command, and only while it is active."""
        return self._pose(self.solver_at) if self.active else None

    def receive(self, pose):
        if self.active:
            self._target = self._offset(pose)

    def _step(self):
        if not self.active:
            self._target, self._velocity = self.at, np.zeros(6)
        error, self._velocity = (self._cycle * [self._target - self.at, self._velocity]).sum(axis=1)
        self.solver_at = self._target - error
        self._servoj(self.solver_at)


class Crisp(Model):
    """CartesianController::update's spring and damper, on a body that stands for the FR3.

    The body's inertia and friction are estimates, since no source gives them.
    """

    INERTIA = np.repeat([6.0, 0.15], 3)  # kg, and kg m^2
    FRICTION = np.repeat([2.5, 0.4], 3)  # N, and Nm
    AXES = ("pos_x", "pos_y", "pos_z", "rot_x", "rot_y", "rot_z")

    def __init__(self, start, settings):
        super().__init__(start)
        task = settings["cartesian_impedance_controller"]["ros__parameters"]["task"]
        self._stiffness = np.array([task[f"k_{axis}"] for axis in self.AXES])
        self._damping = np.array(
            [task.get(f"d_{axis}", 2 * math.sqrt(task[f"k_{axis}"])) for axis in self.AXES]
        )
        clip = dict.fromkeys("xyz", 0.1) | dict.fromkeys(("rx", "ry", "rz"), 0.5)
        self._clip = np.array([*(clip | task.get("error_clip", {})).values()])
        self._target, self._buffered = self.at, None
        self._velocity = np.zeros(6)

    def receive(self, pose):
        """Its subscription lives on while it is inactive, and activation clears nothing."""
        self._buffered = self._offset(pose)

    def _step(self):
        if not self.active:
            self._target, self._velocity = self.at, np.zeros(6)
            return
        if self._buffered is not None:
            self._target, self._buffered = self._buffered, None
        error = np.minimum(np.maximum(self._target - self.at, -self._clip), self._clip)
        force = self._stiffness * error - self._damping * self._velocity
        free = self._velocity + force / self.INERTIA * STEP_S
        braking = self.FRICTION / self.INERTIA * STEP_S
        self._velocity = np.sign(free) * np.maximum(np.abs(free) - braking, 0)
        self.at = self.at + self._velocity * STEP_S


MODELS = {"ur_servo": MoveItServo, "ur_fzi": Fzi, "franka_crisp": Crisp}


def stock(name):
    """The upstream settings, where they differ from the shipped ones."""
    settings = shipped(name)
    if name == "ur_servo":
        settings["/**"]["ros__parameters"]["moveit_servo"] |= {
            "command_out_type": "std_msgs/Float64MultiArray",
            "publish_period": 0.004,
            "scale": {"linear": 0.6, "rotational": 0.3},
        }
    elif name == "ur_fzi":
        own = settings["cartesian_motion_controller"]["ros__parameters"]
        own["solver"] |= {"error_scale": 1.0, "iterations": 10}
        own["pd_gains"] |= {f"rot_{axis}": {"p": 0.5} for axis in "xyz"}
    else:
        task = {f"k_{axis}": 400.0 if "pos" in axis else 30.0 for axis in Crisp.AXES}
        settings["cartesian_impedance_controller"]["ros__parameters"]["task"] = task
    return settings
