from dataclasses import replace

import numpy as np
import pytest
import torch

from pes_models.augment.appearance import Augmentation
from pes_models.augment.scenery import Scenery
from pes_models.augment.translation import keypoint_translations, translate_images
from pes_models.dataset.folder import open_dataset
from pes_models.networks.trunk import Trunk
from pes_models.train.frame_cache import FeatureExtractor, FrameCache, Preparation
from pes_models.train.frames import SlotFrames
from tests.support.synthetic import make_dataset, make_episode, make_setup

CAMERA = make_setup().cameras[0]
CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PES_CACHE", str(tmp_path / "cache"))
    torch.manual_seed(0)


@pytest.mark.parametrize("mapped_episodes", [0, 1, 3])
def test_frames_are_the_same_whether_mapped_or_read(tmp_path, mapped_episodes):
    episodes = open_dataset(make_dataset(tmp_path / "data", episodes=3)).episodes
    images = np.concatenate([episode.images["front"] for episode in episodes])
    mapped_bytes = mapped_episodes * images.nbytes // 3
    cache = FrameCache(episodes, CAMERA, Preparation(), mapped_bytes=mapped_bytes)
    order = np.random.default_rng(0).permutation(24)
    np.testing.assert_array_equal(cache[order].numpy(), images[order])


@torch.no_grad()
def test_other_images_or_other_weights_never_get_stale_features():
    first = make_episode()
    edited = replace(first, images=make_episode(seed=1).images)
    trunk, other_trunk = Trunk(frozen=True), Trunk(frozen=True)
    for episode, network in ((first, trunk), (edited, trunk), (first, other_trunk)):
        features = Preparation(FeatureExtractor(network, CPU))
        cached = FrameCache([episode], CAMERA, features)[np.arange(8)]
        exact = network(torch.from_numpy(episode.images["front"]))
        assert (cached - exact).norm() < 0.02 * exact.norm()


def test_features_are_computed_once_unless_their_file_is_cut_short():
    episodes, extractor = [make_episode()], Preparation(FeatureExtractor(Trunk(frozen=True), CPU))
    cache = FrameCache(episodes, CAMERA, extractor)
    expected, path = cache[np.arange(8)], cache.paths[0]
    written = path.stat().st_mtime_ns
    del cache
    assert FrameCache(episodes, CAMERA, extractor).paths[0].stat().st_mtime_ns == written
    path.write_bytes(b"cut")
    assert torch.equal(FrameCache(episodes, CAMERA, extractor)[np.arange(8)], expected)


@pytest.mark.parametrize("steps", [1, 5])
def test_scenery_restyles_each_episodes_odd_steps_and_another_augmentation_all(steps):
    episodes = [make_episode(seed=seed, steps=steps) for seed in range(2)]
    recorded = np.concatenate([one.images["front"] for one in episodes])

    def changed(augmentation):
        cache = FrameCache(episodes, CAMERA, Preparation(augmentation=augmentation))
        return (cache[np.arange(2 * steps)].numpy() != recorded).any(axis=(1, 2, 3)).tolist()

    assert changed(Scenery.of(episodes, "front")) == [False, True, False, True, False][:steps] * 2
    assert all(changed(Augmentation("conv")))
    np.testing.assert_array_equal(episodes[0].images["front"], recorded[:steps])


def test_whole_episodes_are_restyled_in_turn_also_if_the_cache_has_them_in_another_order():
    episodes = [make_episode(seed=seed, steps=3) for seed in range(2)]
    preparation = Preparation(augmentation=Scenery.of(episodes, "front"), whole_episodes=True)
    for ordered in (episodes, episodes[::-1]):
        recorded = np.concatenate([one.images["front"] for one in ordered])
        cached = FrameCache(ordered, CAMERA, preparation)[np.arange(6)].numpy()
        assert (cached != recorded).any(axis=(1, 2, 3)).tolist() == [False] * 3 + [True] * 3


def test_each_copy_of_a_frame_comes_with_its_own_translation():
    episode, extractor = make_episode(), FeatureExtractor(Trunk(frozen=True), CPU)
    copies = [FrameCache([episode], CAMERA, Preparation(extractor, True, copy=n)) for n in (0, 1)]
    slot, frames = SlotFrames(copies, [episode], "front", extractor), np.tile(np.arange(8), 2)
    batch, moves = slot.draw(frames[:, None], np.random.default_rng(0))
    pixels = (moves / keypoint_translations(np.ones(2), 4)).round().int().numpy()
    assert torch.equal(batch, extractor(translate_images(episode.images["front"][frames], pixels)))
    assert not torch.equal(batch[:8], batch[8:])
