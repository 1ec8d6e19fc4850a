"""Trains every slot's keypoints before the decoder, and fine-tunes its trunk if that is asked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch import Tensor

from pes_models.config.presets import Preset
from pes_models.networks.checkpoint_file import write_checkpoint
from pes_models.networks.policy import Policy
from pes_models.progress import Progress
from pes_models.train.data import TrainingData
from pes_models.train.frames import SlotFrames, open_frames
from pes_models.train.keypoint_learner import BATCH, KeypointLearner
from pes_models.train.probes import Probes
from pes_models.train.steps import resume, take_steps

TUNING_SHARE = 1 / 12
"""A trunk is tuned for this share of the steps. Each costs a hundred times a frozen trunk's."""


@dataclass(frozen=True, eq=False)
class KeypointStage:
    """The stage, for a policy on its device. It keeps its `checkpoints` until they are dropped."""

    policy: Policy
    data: TrainingData
    preset: Preset
    seed: int
    checkpoint: Path
    progress: Progress

    @property
    def checkpoints(self) -> list[Path]:
        return [self.checkpoint.with_stem(f"{self.checkpoint.stem}-{part}") for part in "ab"]

    def run(self, slots: Sequence[SlotFrames], probes: Probes, steps: int) -> Sequence[SlotFrames]:
        """Returns the frames to go on with, which are new ones if the trunks have changed."""
        policy, (first, second) = self.policy, self.checkpoints
        learner = KeypointLearner(policy, probes, self.preset, steps)
        self._learn(learner, slots, first, "Finding keypoints")
        if not self.preset.trunk_rate:
            return slots
        # Only now, as the gradients of untaught maps would spoil the pretrained features.
        learner_steps, images = math.ceil(TUNING_SHARE * steps), self._frames(frozen=False)
        learner = KeypointLearner(policy, probes, self.preset, learner_steps)
        self._learn(learner, images, second, "Fine-tuning")
        return self._frames(frozen=True)

    def _frames(self, frozen: bool) -> list[SlotFrames]:
        for encoder in self.policy.encoders:
            encoder.trunk.freeze(frozen)
        return open_frames(self.policy, self.data, self.preset, self.progress)

    def _learn(
        self, learner: KeypointLearner, slots: Sequence[SlotFrames], checkpoint: Path, stage: str
    ) -> None:
        def step(random: np.random.Generator) -> Tensor:
            frames = self.data.sample(random, BATCH, 1)
            drawn = [slot.draw(frames, random) for slot in slots]
            return learner.step(drawn, self.data.probe_labels(frames.ravel()))

        resume(learner, checkpoint)
        for _ in take_steps(learner, step, self.seed, checkpoint):
            self.progress(stage, learner.done, learner.steps)
        write_checkpoint(learner.state(), checkpoint)
