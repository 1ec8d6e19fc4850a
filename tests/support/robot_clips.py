"""Real clips of a Franka under two fixed cameras and a wrist camera, where they are at hand."""

import json
from functools import lru_cache

import cv2
import h5py
import numpy as np
import pytest

import perception_stitching as pes
from tests.support.paths import RECORDINGS

CLIPS = RECORDINGS / "robot_clips"
MOUNTS = {"fixed_0": "fixed", "fixed_1": "fixed", "wrist": "wrist"}
RATE_HZ = 5
OPEN_M = 0.085
ACTION_SCALE = (0.1, 0.5)
WHOLE = slice(None)
# The clips have no intrinsics. These are about a ZED 2's, at their size of 320x192.
_FOCAL_PX, _CENTRE_PX = (132, 141), (159.5, 95.5)

needs_clips = pytest.mark.skipif(not CLIPS.is_dir(), reason="the robot clips are absent")


def labels():
    """Model-labelled pairs of episodes between which a view has or has not moved."""
    return json.loads((CLIPS / "labels.json").read_text())


@lru_cache(maxsize=2)
def read_clip(name):
    """Rows of position, roll, pitch, yaw and opening, and each camera's RGB frames."""
    states = np.loadtxt(CLIPS / name / "states.csv", delimiter=",", skiprows=1)
    states[:, 6] = OPEN_M * (1 - states[:, 6])
    frames = {}
    for view, camera in enumerate(MOUNTS):
        video = cv2.VideoCapture(str(CLIPS / name / f"{view}.mp4"))
        frames[camera] = [cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2RGB) for _ in states]
    return states, frames


def halves(name):
    middle = len(read_clip(name)[0]) // 2
    return slice(middle), slice(middle, None)


def pan(frame, degrees):
    """The frame as the camera would have seen it after turning about its own vertical."""
    lens = np.diag([*_FOCAL_PX, 1.0])
    lens[:2, 2] = _CENTRE_PX
    turn, _ = cv2.Rodrigues(np.radians([0.0, -degrees, 0.0]))
    return cv2.warpPerspective(frame, lens @ turn @ np.linalg.inv(lens), (320, 192))


def import_clips(out, names, steps=WHOLE, degrees=0, **options):
    """A dataset that `pes import` made of these steps, with the fixed cameras panned."""
    file = out.with_suffix(".hdf5")
    with h5py.File(file, "w") as content:
        for number, name in enumerate(names):
            states, frames = read_clip(name)
            demo = content.create_group(f"data/demo_{number}")
            demo["obs/state"] = states[steps]
            closes = np.r_[states[1:, 6], states[-1, 6]] < 0.8 * OPEN_M
            demo["actions"] = 2.0 * closes[steps, None] - 1
            for camera, mount in MOUNTS.items():
                turned = degrees and mount == "fixed"
                shown = [pan(one, degrees) if turned else one for one in frames[camera][steps]]
                demo[f"obs/{camera}_image"] = shown
    meanings = {"state": ["obs/state"], "rotation": "rpy", "actions": "motion", "gripper": (-1, 1)}
    pes.import_dataset(file, out, rate_hz=RATE_HZ, action_scale=ACTION_SCALE, **meanings, **options)
    file.unlink()
    return out


FIXED = [camera for camera, mount in MOUNTS.items() if mount == "fixed"]


def within_a_clip(folder, name, pans=(3, -3), monitor=pes.monitor, **options):
    """(row, case, whether it is right), with the clip's first half as the reference."""
    first, second = halves(name)
    reference = import_clips(folder / f"{name}_first", [name], first, **options)
    later = import_clips(folder / f"{name}_second", [name], second, **options)
    for camera in monitor(reference, later)["cameras"]:
        case = f"{name} {camera['name']}"
        yield "Mount is right", case, camera["mount"] == MOUNTS[camera["name"]]
        yield "No alarm in a clip's second half", case, camera["fault"] is None
    for degrees in pans:
        panned = folder / f"{name}_{degrees}"
        import_clips(panned, [name], second, degrees, cameras=FIXED, **options)
        for camera in monitor(reference, panned)["cameras"]:
            case = f"{name} {camera['name']} {degrees}"
            yield "Pan of 3 degrees is caught", case, camera["fault"] == "moved"
