from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from pes_models.augment.backdrops import Backdrops
from pes_models.augment.pictures import OverlayPictures
from pes_models.augment.plate import usual_scene
from pes_models.networks.devices import seeded
from pes_models.networks.pretrained import load_pretrained
from pes_models.progress import silent
from pes_models.rl.agent import Agent
from pes_models.rl.distillation import distil_keypoints
from pes_models.rl.keypoint_fit import fit_keypoints
from pes_models.rl.keypoints import KeypointMaps
from pes_models.rl.looks import Looks
from pes_models.rl.replay_buffer import ReplayBuffer
from pes_models.rl.settings import PRESETS

SIZE, SIDE = 32, 8
GROUND, BALL = (40, 70, 110), (230, 160, 90)


def frame_with_ball(place, ground=None):
    frame = np.full((SIZE, SIZE, 3), GROUND, np.uint8) if ground is None else ground.copy()
    return cv2.circle(frame, place.tolist(), 3, BALL, cv2.FILLED)


def places(count, seed):
    return np.random.default_rng(seed).integers(6, SIZE - 6, (count, 2))


def misses_px(encoder, grounds):
    truth = places(len(grounds), seed=1)
    found = encoder.keypoints_of(np.stack([*map(frame_with_ball, truth, grounds)])).numpy()
    pixels = (SIZE - 1) / 2 + found * SIZE / 2 * (SIDE - 1) / SIDE
    return np.linalg.norm(pixels - truth, axis=1)


@pytest.mark.slow
def test_a_keypoint_finds_what_moves_and_after_distilling_does_so_before_stripes():
    preset, random = PRESETS["cpu"], np.random.default_rng(0)
    with seeded(0):
        encoder = Agent(replace(preset.network, keypoints=1), SIZE, 1).encoder
    load_pretrained(encoder.trunk)
    buffer, frames = ReplayBuffer(400, SIZE, 1), [*map(frame_with_ball, places(300, seed=0))]
    buffer.start(frames[0])
    for frame in frames[1:]:
        buffer.step(np.zeros(1), 0.0, frame, False)
    stripes = random.integers(0, 256, (40, 1, SIZE // 4, 3), np.uint8).repeat(SIZE, 1).repeat(4, 2)

    fit_keypoints(encoder, buffer, random, first=True)
    assert misses_px(encoder, [None] * 40).max() < 1.5
    lost = (misses_px(encoder, stripes) > 2).mean()
    distil_keypoints(encoder, buffer, Looks(preset.recipe, buffer, random), random, silent)
    assert misses_px(encoder, [None] * 40).max() < 1.5
    assert (misses_px(encoder, stripes) > 2).mean() < min(lost / 2, 0.25)


def test_a_rival_peak_does_not_pull_a_keypoint_away(monkeypatch):
    maps, logits = KeypointMaps(1, 11, 1), torch.full((1, 1, 11, 11), -30.0)
    logits[..., 1, 1:3], logits[..., 9, 9] = 0, -0.1
    monkeypatch.setattr(maps, "logits", lambda features: logits.flatten(2))
    assert maps(None).flatten().tolist() == pytest.approx([-0.7, -0.8])


def test_the_usual_scene_lacks_a_thing_that_mostly_rests_in_one_place():
    frames = [*map(frame_with_ball, [np.array([16, 16])] * 300 + [*places(60, seed=0)])]
    assert (usual_scene(np.stack(frames)) == GROUND).all()


def test_a_backdrop_stays_through_a_clip_and_leaves_the_ball_where_it_is():
    frames = np.stack([*map(frame_with_ball, places(60, seed=0))])
    backdrops = Backdrops(frames, OverlayPictures(), np.random.default_rng(0))
    balls = (frames[:2] == BALL).all(axis=-1)
    looks = np.stack([backdrops.restyled(frames[:2]) for _ in range(30)])
    np.testing.assert_array_equal(
        (looks[:, 0] != looks[:, 1]).any(axis=(0, 3)), balls[0] ^ balls[1]
    )
    assert looks[:, 0, 0, 0].std(axis=0).min() > 20
