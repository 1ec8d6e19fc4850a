"""Drawn, cluttered rooms as the camera monitor's cameras see them."""

from dataclasses import replace

import cv2
import numpy as np

from pes_models.robot.preprocess import Camera
from tests.support.synthetic import DOWN, make_episode, make_setup

HOME = np.zeros(2)


def room(seed):
    """Larger than a 640x480 frame, so that a camera can turn."""
    rng = np.random.default_rng(seed)
    picture = np.full((720, 880, 3), 120, np.uint8)
    for _ in range(40):
        box = (rng.uniform((0, 0), (880, 720)), rng.uniform(40, 200, 2), rng.uniform(0, 90))
        corners = cv2.boxPoints((tuple(box[0]), tuple(box[1]), box[2])).astype(int)
        cv2.fillPoly(picture, [corners], rng.integers(20, 215, 3).tolist())
    return picture


ROOMS = {"front": room(1), "side": room(2), "wrist": room(3)}


def see(camera, tool_xy=HOME, nudge_px=(0, 0), scene=None):
    """The tool is a white disc, except to the wrist camera, whose picture slides with it."""
    tool_px = (1200 * np.asarray(tool_xy)).astype(int)
    x, y = np.add((120, 120), nudge_px) + (tool_px if camera == "wrist" else 0)
    frame = (ROOMS[camera] if scene is None else scene)[y : y + 480, x : x + 640].copy()
    if camera != "wrist":
        cv2.circle(frame, np.add(tool_px, (320, 240)).tolist(), 50, (240, 240, 240), -1)
    return Camera(camera).prepare(frame)


def taught(camera, seed, nudge_px=(0, 0)):
    path_xy = np.linspace(HOME, np.random.default_rng(seed).uniform(-0.08, 0.08, 2), 8)
    return replace(
        make_episode(make_setup([camera], size=84), seed),
        stamps_s=np.arange(8) / 5,
        pose=np.array([[*xy, 0.9, *DOWN] for xy in path_xy]),
        images={camera: np.stack([see(camera, xy, nudge_px) for xy in path_xy])},
    )


def filmed(seed, **nudges_px):
    """An episode under each of these cameras."""
    episodes = {name: taught(name, seed, nudge_px) for name, nudge_px in nudges_px.items()}
    images = {name: episode.images[name] for name, episode in episodes.items()}
    return replace(episodes.popitem()[1], setup=make_setup(images, size=84), images=images)
