"""Knocked cameras, simulated and real, and how far a warp leaves their work area from its place."""

from functools import cache

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.restore.snapshot import CameraSnapshot
from pes_calibration.restore.warp.redrawer import Warp
from pes_calibration.restore.warp.stored_view import snapshot_of_view
from pes_models.dataset.views import SIDE, ViewSummary, median_background
from pes_models.robot.frame import Frame
from pes_models.robot.preprocess import Camera
from pes_sim.tasks import TASKS
from tests.support.robot_clips import read_clip

SIZE = (480, 640)
CLIP_LENS = Intrinsics(
    320, 192, np.array([[132, 0, 159.5], [0, 132, 95.5], [0, 0, 1]]), np.zeros(5)
)
LANDMARKS = {
    ("lab_01", 0): [(65, 91), (292, 132), (135, 125), (273, 126)],
    ("lab_02", 0): [(68, 89), (291, 123), (137, 120), (271, 117)],
    ("lab_03", 0): [(54, 95), (280, 125)],
    ("lab_04", 0): [(54, 95), (280, 125)],
    ("lab_05", 0): [(54, 95), (280, 125)],
    ("lab_06", 0): [(70, 89), (304, 125), (185, 116)],
    ("lab_01", 1): [(86, 96), (202, 63), (293, 84), (236, 135), (168, 168)],
    ("lab_02", 1): [(91, 102), (206, 70), (301, 92), (244, 145), (174, 179)],
    ("lab_03", 1): [(92, 103), (205, 71), (301, 94), (243, 149)],
    ("lab_04", 1): [(81, 115), (198, 80), (283, 99), (234, 150)],
    ("lab_05", 1): [(80, 115), (196, 80), (280, 99), (231, 153)],
    ("lab_06", 1): [(113, 97), (224, 69), (266, 143)],
}
"""Model-labelled (x, y) in each clip's view: corners of the table and of a board, and scuffs."""
_PATCH_PX, _REACH_PX, _FINER = 6, 6, 4


def sim_picture(world, camera, placement):
    """A snapshot without depth, with the arm at home."""
    world.reset(placement)
    world.home()
    lens = Intrinsics(*SIZE[::-1], world.intrinsics(camera, SIZE), np.zeros(5))
    return CameraSnapshot(world.picture(camera, SIZE), None, lens)


def sim_stored_view(world, camera):
    """The snapshot of what a policy stores: the median of first frames, at its own size."""
    frames = []
    for placement in range(100, 124):
        world.reset(placement)
        frames.append(world.picture(camera, SIDE))
    home = median_background(np.array(frames))
    view = ViewSummary(*home, *home, None, 0.08, None, None, 0.0, False, len(frames), None, None)
    return snapshot_of_view(view, Camera(camera), sim_picture(world, camera, 0).lens)


def sim_error_px(world, old_camera, new_camera, location):
    """The mean error over a level square of 30 cm where the objects are, in pixels of 84."""
    base = world.environment.sim.model.body_name2id("robot0_base")
    steps = np.linspace(-0.15, 0.15, 5)
    table = np.stack(np.meshgrid(steps, steps, 0), axis=-1).reshape(-1, 3)
    table += TASKS[world.setup.task].centre_m - world.environment.sim.model.body_pos[base]
    old, new = (
        Rotation.from_quat(pose.quaternion).inv().apply(table - pose.position)
        for pose in map(world.camera_pose, (old_camera, new_camera))
    )
    back = new @ np.linalg.inv(location.homography).T if location.method else new
    gaps = np.linalg.norm(back[:, :2] / back[:, 2:] - old[:, :2] / old[:, 2:], axis=1)
    return gaps.mean() * world.intrinsics(old_camera, (SIDE, SIDE))[0, 0]


@cache
def clip_picture(episode, view, median=False):
    """A snapshot of a clip's first frame, or of its median."""
    frames = read_clip(episode)[1][f"fixed_{view}"]
    color = np.median(frames[::4], axis=0).astype(np.uint8) if median else frames[0]
    return CameraSnapshot(color, None, CLIP_LENS)


def landmark_errors_px(old, new, location, landmarks):
    """How far each landmark is from its place in the restored picture, by correlating patches."""
    restored = new.color
    if location.method:
        restored = Warp(old, new, location, old.color.shape[:2])(Frame(new.color))
    errors = []
    for centre in landmarks:
        patch = _patch(old.color, centre, _PATCH_PX)
        around = _patch(restored, centre, _PATCH_PX + _REACH_PX)
        place = cv2.minMaxLoc(cv2.matchTemplate(around, patch, cv2.TM_CCOEFF_NORMED))[3]
        errors.append(np.linalg.norm(np.array(place) / _FINER - _REACH_PX))
    return np.array(errors)


def _patch(picture, centre, radius_px):
    patch = cv2.getRectSubPix(picture, (2 * radius_px + 1,) * 2, centre).astype(np.float32)
    return cv2.resize(patch, None, fx=_FINER, fy=_FINER, interpolation=cv2.INTER_CUBIC)
