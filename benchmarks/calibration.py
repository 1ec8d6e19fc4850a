"""Calibration errors on rendered scenes with known truth: `python -m benchmarks.calibration`."""

import math
from dataclasses import replace

import cv2
import numpy as np

from pes_calibration.board.detection import BoardFinder
from pes_calibration.board.hand_eye import fit_hand_eye
from pes_calibration.board.lens_fit import fit_lens
from pes_calibration.board.pattern import parse_board
from pes_calibration.intrinsics import Intrinsics
from pes_calibration.latency.arm_delay import arm_delay
from pes_calibration.latency.camera_latency import camera_lag
from pes_calibration.latency.motion import Clip, Series, thumbnail
from pes_calibration.remap import LensRemap
from pes_models.errors import InputError
from pes_models.robot.preprocess import Camera
from tests.support.calibration import scenes, studio

SEEDS = range(100, 110)
OLD = studio.Lens(640, 480, 680.0, 678.0, 318.0, 243.0, (0.1, -0.1, 0.0, 0.001, 0.0))


def geometry(pattern, lens, seed):
    board = parse_board(f"{pattern}:10x7:25")
    sights, frames = studio.shoot.__wrapped__(pattern, lens, 20, seed)
    found = zip(map(BoardFinder(board).find, frames), sights, strict=True)
    views, sights = zip(*((view, sight) for view, sight in found if view), strict=True)
    fitted = fit_lens(views, lens.model).lens
    yield (
        "focal length, %",
        100 * np.abs(fitted.matrix.diagonal()[:2] / (lens.fx, lens.fy) - 1).max(),
    )
    for mount, truth in studio.CAMERAS.items():
        tools = studio.shaken([studio.tool_pose(mount, sight) for sight in sights], seed)
        posed = [replace(v, base_from_tool=tool) for v, tool in zip(views, tools, strict=True)]
        pose = fit_hand_eye(posed, fitted, board, mount).parent_from_camera
        yield f"{mount} position, mm", 1000 * pose.distance_m(truth)
        yield f"{mount} rotation, degrees", math.degrees(pose.angle_rad(truth))
    remap = LensRemap(fitted, Intrinsics(640, 480, OLD.matrix, np.array(OLD.distortion)))
    sight, prepare = studio.held([0, 0, 0.3], [20, -10, 5]), Camera("old").prepare
    before, after = prepare(studio.photograph(OLD, sight)), studio.photograph(lens, sight, seed=1)
    yield "policy input as it is, grey levels", cv2.absdiff(before, prepare(after)).mean()
    yield "policy input remapped, grey levels", cv2.absdiff(before, prepare(remap(after))).mean()


def timing(seed):
    lag_s, dead_time_s, arm_lag_s = np.random.default_rng(seed).uniform(0, (0.2, 0.12, 0.12))
    arm, exposures_s = scenes.Teleoperation(20, seed, dead_time_s, arm_lag_s), np.arange(600) / 30
    cameras = {
        mount: Series(
            exposures_s + lag_s, np.array([*map(thumbnail, arm.film(mount, exposures_s))])
        )
        for mount in studio.CAMERAS
    }
    clip = Clip(Series(arm.stamps_s, arm.measured), Series(arm.stamps_s, arm.commands), cameras)
    yield "arm delay, ms", 1000 * abs(arm_delay([clip]).delay_s - arm.delay_s)
    for mount in cameras:
        yield f"{mount} camera, ms", 1000 * abs(camera_lag([clip], mount).lag_s - lag_s)


def report(title, trial, *arguments):
    print(title)
    errors = {}
    for seed in SEEDS:
        try:
            for name, error in trial(*arguments, seed):
                errors.setdefault(name, []).append(error)
        except InputError as refusal:
            print(f"  seed {seed} was refused: {refusal}")
    for name, values in errors.items():
        print(f"  {name}: median {np.median(values):.2f}, worst {max(values):.2f} of {len(values)}")


if __name__ == "__main__":
    report("ChArUco", geometry, "charuco", studio.LENS)
    report("Chessboard", geometry, "chessboard", studio.LENS)
    report("ChArUco, fisheye", geometry, "charuco", studio.FISHEYE)
    report("Latency", timing)
