import numpy as np
import torch

from pes_models.augment.translation import (
    CELL_PIXELS,
    keypoint_translations,
    translate_images,
    undo_translation,
)
from pes_models.networks.encoders import SpatialSoftmax
from pes_models.networks.trunk import Trunk
from pes_models.train.frame_cache import FeatureExtractor, FrameCache, Preparation
from tests.support.synthetic import make_episode


def test_a_keypoint_is_found_at_the_same_place_however_its_frame_was_moved():
    side, pixels = 5, np.array([[0, 0], [4, -2], [-3, 1]])
    images = np.zeros((3, side * CELL_PIXELS, side * CELL_PIXELS, 3), np.uint8)
    images[:, 16:24, 8:16] = 255
    cells = translate_images(images, pixels)[..., 0].reshape(
        3, side, CELL_PIXELS, side, CELL_PIXELS
    )
    shares = torch.from_numpy(cells.mean(axis=(2, 4)) + 1e-9).float().view(3, -1, 1)
    centroid = SpatialSoftmax(1, side, 2).requires_grad_(False)
    centroid.maps.weight.fill_(1)
    found = undo_translation(centroid(shares.log()), keypoint_translations(pixels, side))
    torch.testing.assert_close(found, torch.tensor([[-0.5, 0.0] * 2] * 3))


def test_the_cache_says_by_how_much_it_moved_each_frame():
    episodes = [make_episode(seed=seed, steps=3) for seed in (0, 1)]
    extract = FeatureExtractor(Trunk(frozen=True), torch.device("cpu"))
    camera, frames = episodes[0].setup.cameras[0], np.arange(3, 6)
    plain, cache = (
        FrameCache(episodes, camera, Preparation(extract, one)) for one in (False, True)
    )
    pixels = (
        (cache.translations(frames) / keypoint_translations(np.ones(2), 4)).round().int().numpy()
    )
    assert torch.equal(
        cache[frames], extract(translate_images(episodes[1].images["front"], pixels))
    )
    assert not torch.equal(cache[frames], plain[frames])
    assert plain.translations(frames) is None


def test_shift_trains_a_frozen_trunk_and_is_refused_for_the_papers(trained, tmp_path, pes):
    command = ("train", trained.source, "--anchors", trained.anchors, "--shift", "--steps", 2)
    assert "frozen trunk" in pes.refused(*command, "--preset", "paper", "--out", tmp_path / "p")
    assert np.isfinite(pes.json(*command, "--out", tmp_path / "p")["action_error"])
