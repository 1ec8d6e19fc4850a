"""The cost of training, per sample."""

import statistics
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from perception_stitching.speed.inference import random_policy
from perception_stitching.speed.timing import seconds
from pes_models.anchors.anchor_set import DEFAULT_COUNT
from pes_models.augment.scenery import Scenery
from pes_models.config.presets import PRESETS
from pes_models.dataset.episode import Episode
from pes_models.robot.actions import ACTION_SIZE
from pes_models.robot.preprocess import STATE_SIZE
from pes_models.train.frame_cache import FeatureExtractor, FrameCache, Preparation
from pes_models.train.keyframes import KEYFRAME_SIZE
from pes_models.train.keypoint_learner import BATCH, KeypointLearner
from pes_models.train.learner import Learner
from pes_models.train.probes import ProbeLabels, Probes

_CPU = torch.device("cpu")


def paper_step(device: torch.device, plain: bool) -> Callable[[], float]:
    """A training step of the `paper` preset: in plain fp32, or as `pes train` takes it."""
    preset, policy = PRESETS["paper"], random_policy("paper").to(device)
    if not plain:
        policy.to(memory_format=torch.channels_last)
    anchors, frames = (
        torch.randint(256, (2, count, 84, 84, 3), dtype=torch.uint8)
        for count in (DEFAULT_COUNT, preset.batch)
    )
    learner = Learner(policy, preset, list(anchors), 1000, torch.float32 if plain else None)
    return lambda: float(learner.step(list(frames), *_labels(preset.batch)))


def measure_training(episodes: Sequence[Episode], rounds: int) -> dict[str, Any]:
    """Time training per sample, in both stages. A frame's features are shared by its passes."""
    preset, policy = PRESETS["default"], random_policy("default")
    frames, random = sum(map(len, episodes)), np.random.default_rng(0)
    caches: list[FrameCache] = []

    def extract() -> None:
        for encoder, camera in zip(policy.encoders, episodes[0].setup.cameras, strict=True):
            scenery = Scenery.of(episodes, camera.name)
            preparation = Preparation(FeatureExtractor(encoder.trunk, _CPU), True, scenery)
            caches.append(FrameCache(episodes, camera, preparation))

    def batch(count: int) -> tuple[list[torch.Tensor], ProbeLabels]:
        chosen, (states, actions) = random.integers(frames, size=count), _labels(count)
        labels = ProbeLabels(states[:, 0], actions[:, 0], torch.rand(count, KEYFRAME_SIZE))
        return [cache[chosen] for cache in caches], labels

    def ours() -> None:
        for _ in range(count):
            features, labels = batch(BATCH)
            first.step([(one, None) for one in features], labels)
            features, labels = batch(preset.batch)
            second.step(features, *_labels(preset.batch), probed=labels)

    features_s, probes = seconds(extract) / frames, Probes(policy)
    first = KeypointLearner(policy, probes, preset, 1000)
    second = Learner(policy, preset, batch(DEFAULT_COUNT)[0], 1000, probes=probes)
    count, baseline = 2 * preset.anchor_period, paper_step(_CPU, True)
    ours()
    baseline()
    turns_s = [(seconds(ours) / count, seconds(baseline)) for _ in range(rounds)]
    step_s, paper_s = map(statistics.median, zip(*turns_s, strict=True))
    sample_s = step_s / preset.batch + features_s / preset.passes
    paper_sample_s = paper_s / PRESETS["paper"].batch
    return {
        "step_ms": 1e3 * step_s,
        "features_ms_per_frame": 1e3 * features_s,
        "default_ms_per_sample": 1e3 * sample_s,
        "paper_ms_per_sample": 1e3 * paper_sample_s,
        "ratios": {"train_step": paper_sample_s / sample_s},
    }


def _labels(batch: int) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.rand(batch, 1, STATE_SIZE), torch.rand(batch, 1, ACTION_SIZE)
