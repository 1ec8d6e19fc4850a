import numpy as np
import torch

from pes_models.adapt import translated_features
from pes_models.augment.scenery import Scenery
from pes_models.networks.trunk import Trunk
from tests.support.synthetic import make_episode


def test_frames_that_fill_the_memory_limit_are_still_restyled(monkeypatch):
    monkeypatch.setattr(translated_features, "MAX_CELLS", 1)
    images, random = make_episode(steps=1).images["front"], np.random.default_rng(0)

    def looks(scenery):
        features = translated_features.TranslatedFeatures(
            images, Trunk(frozen=True), random, scenery=scenery
        )
        return len(features.draw(torch.zeros(50, dtype=int), random)[0].unique(dim=0))

    assert (looks(None), looks(Scenery(images))) == (1, 2)
