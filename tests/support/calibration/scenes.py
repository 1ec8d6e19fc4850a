"""A teleoperated arm and what cameras see of it, with known delays."""

import functools

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from pes_models.robot.geometry import Pose
from tests.support.calibration import studio
from tests.support.stand_ins.arm import HOME, StandInArm

SMALL = studio.Lens(96, 72, 92.0, 92.0, 47.0, 36.0)
RATE_HZ = 100


class Teleoperation:
    """Strokes of uneven length, direction and pause, sent to a compliant arm at 100 Hz."""

    def __init__(self, seconds, seed=0, delay_s=0.06, lag_s=0.05, noise_m=0.0003, stroke_m=0.06):
        random = np.random.default_rng(seed)
        self.stamps_s = np.arange(seconds * RATE_HZ) / RATE_HZ
        offsets, end_s, place = np.zeros((len(self.stamps_s), 6)), 0.3, np.zeros(6)
        while end_s < seconds:
            goal = random.uniform(-1, 1, 6) * stroke_m * np.array([1, 1, 0.5, 1, 1, 2])
            duration_s = random.uniform(0.35, 0.8)
            share = np.clip((self.stamps_s - end_s) / duration_s, 0, 1)
            offsets += np.outer((1 - np.cos(np.pi * share)) / 2, goal - place)
            place, end_s = goal, end_s + duration_s + random.uniform(0, 0.3)
        arm = StandInArm(HOME, delay_s, lag_s, noise_m, noise_m, sag_m=0.003, seed=seed)
        commands, measured, true = [], [], []
        for offset in offsets:
            commands.append(HOME.moved(offset[:3], offset[3:]))
            measured.append(arm.pose())
            true.append(arm.true_pose)
            arm.command(commands[-1], None)
            arm.advance(1 / RATE_HZ)
        self.commands, self.measured, self._true = (
            np.array([pose.as_array() for pose in poses]) for poses in (commands, measured, true)
        )
        # Each command is held until the next, which is late by half a period on average.
        self.delay_s = delay_s + lag_s + 0.5 / RATE_HZ

    def true_pose(self, at_s):
        values = np.array([np.interp(at_s, self.stamps_s, column) for column in self._true.T])
        return Pose(values[:3], Rotation.from_quat(values[3:]).as_quat())

    def film(self, mount, exposures_s):
        """A wrist camera sees a board on the table. A fixed one sees a board on the tool."""
        ahead, camera = studio.held([0, 0, 0.6], [15, -10, 5]), studio.CAMERAS["wrist"]
        frames = []
        for index, at_s in enumerate(exposures_s):
            tool = self.true_pose(at_s)
            if mount == "wrist":
                sight = (tool @ camera).inverse() @ HOME @ camera @ ahead
            else:
                camera_from_base = Pose(quaternion=np.array([0.8, 0.2, -0.2, 0.529]))
                at_home = camera_from_base @ HOME
                shift = Pose(np.array([0, 0, 0.7]) - at_home.position)
                sight = shift @ camera_from_base @ tool @ (shift @ at_home).inverse()
                sight = sight @ studio.held([0, 0, 0.7], [15, -10, 5])
            frames.append(studio.photograph(SMALL, sight, _SOFT_BOARD, seed=index))
        return np.array(frames)


# Softened, because the small lens samples it far too sparsely.
_SOFT_BOARD = cv2.GaussianBlur(studio.printed(), (0, 0), 3)


@functools.cache
def session(seconds=12, seed=0):
    """The arm, the true times of 30 Hz exposures, and their frames by mount."""
    arm, exposures_s = Teleoperation(seconds, seed), np.arange(0.004, seconds, 1 / 30)
    return arm, exposures_s, {mount: arm.film(mount, exposures_s) for mount in ("wrist", "fixed")}
