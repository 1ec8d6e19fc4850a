from dataclasses import replace

import cv2
import numpy as np
import pytest
from safetensors.numpy import load, save

from pes_models.dataset.views import ViewSummary, summarise_view
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from tests.support.calibration.rooms import taught
from tests.support.synthetic import make_episode, replay_episode


def filmed_in_a_room(seed, pixels_per_m):
    """With sensor noise, by a camera whose picture slides this much as the tool moves."""
    episode = make_episode(seed=seed)
    room = cv2.blur(np.random.default_rng(0).integers(0, 200, (32, 32, 3), np.uint8), (2, 2))
    slides = (episode.pose[:, :2] * pixels_per_m).astype(int)
    images = np.stack([np.roll(room, slide, (0, 1)) for slide in slides])
    images += np.random.default_rng(seed).integers(0, 3, images.shape, np.uint8)
    return replace(episode, images={"front": images})


def test_the_background_leaves_out_what_moves():
    episodes = [make_episode(seed=seed) for seed in range(10)]
    view = summarise_view(episodes, "front")
    assert view.background[..., 2].max() < 80 < episodes[0].images["front"][0, ..., 2].max()
    assert view.steadiness[0, 0] == 255
    assert view.steadiness.min() < 220


@pytest.mark.parametrize(("pixels_per_m", "on_wrist"), [(0, False), (100, True)])
def test_a_wrist_camera_is_told_from_a_fixed_one_despite_noise(pixels_per_m, on_wrist):
    episodes = [filmed_in_a_room(seed, pixels_per_m) for seed in range(10)]
    assert summarise_view(episodes, "front").on_wrist is on_wrist


def compressed(camera, seed):
    """With flicker, and with no change at all in most pixels from one frame to the next."""
    episode = taught(camera, seed)
    images = episode.images[camera] + (np.arange(8, dtype=np.uint8) // 2)[:, None, None, None]
    return replace(episode, images={camera: images})


@pytest.mark.parametrize("episodes", [1, 10])
@pytest.mark.parametrize("camera", ["front", "wrist"])
def test_the_mount_is_right_without_noise_and_for_a_summary_that_had_it_wrong(camera, episodes):
    view = summarise_view([compressed(camera, seed) for seed in range(episodes)], camera)
    assert view.on_wrist is (camera == "wrist")
    stored = {name: one for name, one in load(view.to_bytes()).items() if "episode" not in name}
    upgraded = ViewSummary.from_bytes(save(stored | {"on_wrist": np.array(True)}))
    assert upgraded.on_wrist is (camera == "wrist")
    assert 1 <= upgraded.episodes <= episodes


def test_one_stray_start_does_not_widen_home():
    first = make_episode()
    view = summarise_view([first] * 9 + [make_episode(seed=1)], "front")
    home = Pose.from_array(first.pose[0])
    assert view.at_home(home, 0.08)
    assert not view.at_home(home.moved((0.005, 0, 0)), 0.08)
    assert not view.at_home(home.moved((0, 0, 0), (0, 0, 0.02)), 0.08)
    assert not view.at_home(home, 0.02)


def test_a_large_dataset_is_only_sampled():
    read = []

    class Counted(dict):
        def __getitem__(self, camera):
            read.append(camera)
            return super().__getitem__(camera)

    episode = make_episode()
    summarise_view([replace(episode, images=Counted(episode.images))] * 500, "front")
    assert 10 <= len(read) <= 24


def test_a_summary_survives_its_file_and_a_damaged_one_is_refused():
    view = summarise_view([make_episode(steps=1)], "side")
    content = view.to_bytes()
    np.testing.assert_equal(vars(ViewSummary.from_bytes(content)), vars(view))
    with pytest.raises(InputError, match="damaged"):
        ViewSummary.from_bytes(content[:-5])


def test_failed_replays_are_not_summarised():
    episode = make_episode()
    with pytest.raises(InputError, match="No usable episode"):
        summarise_view([replay_episode(episode, episode.setup, failure="blocked")], "front")
