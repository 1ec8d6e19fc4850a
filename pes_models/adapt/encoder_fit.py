"""Fits an encoder for a new camera to an old encoder's outputs, through the frozen decoder."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from pes_models.adapt.translated_features import TranslatedFeatures
from pes_models.augment.translation import undo_translation
from pes_models.errors import InputError
from pes_models.networks.decoders import Decoder
from pes_models.networks.devices import fast_dtype
from pes_models.networks.encoders import KEYPOINT_GAIN, Encoder
from pes_models.progress import Progress, silent
from pes_models.train.curve_log import CurveLog

BATCH = 48
STEPS_PER_FRAME = 3
MAX_STEPS = 1500
MIN_STEPS = 100
RATE = 1e-2
ACTION_WEIGHT = 1.0


@dataclass(frozen=True, eq=False)
class Examples:
    """The targets of a fit: N frames that are paired between the old and the new camera.

    Attributes:
        encodings: For each slot, the old encoder's output (N, anchors).
        states: (N, 9).
        weights: (N,) how often each frame is drawn, relative to the others.
    """

    encodings: Sequence[Tensor]
    states: Tensor
    weights: np.ndarray

    @property
    def steps(self) -> int:
        """The length of a fit to them."""
        return int(np.clip(STEPS_PER_FRAME * len(self.weights), MIN_STEPS, MAX_STEPS))


def fit_encoder(
    encoder: Encoder,
    index: int,
    decoder: Decoder,
    features: TranslatedFeatures,
    examples: Examples,
    random: np.random.Generator,
    log: CurveLog,
    progress: Progress = silent,
) -> None:
    """Fit the keypoint maps and the embedding of the encoder in slot `index`, counted from 0."""
    count, steps = len(examples.weights), examples.steps
    keypoints, embed = encoder.keypoints, encoder.interface.embed
    with torch.no_grad():
        centre = keypoints(features.sample().float()).mean(dim=0)
        wanted_actions = _expected_actions(decoder, examples.encodings, examples.states)
    every = [*keypoints.parameters(), *embed.parameters()]
    parameters = [one for one in every if one is not keypoints.maps.bias]
    optimizer = torch.optim.Adam([value.requires_grad_() for value in parameters], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, RATE, steps, pct_start=0.1, cycle_momentum=False
    )
    dtype = fast_dtype(torch.device("cpu"))
    batches = random.choice(count, (steps, BATCH), p=examples.weights / examples.weights.sum())
    for done, frames in enumerate(torch.from_numpy(batches), start=1):
        maps, translations = features.draw(frames, random)
        with torch.autocast("cpu", torch.bfloat16, dtype == torch.bfloat16):
            found = keypoints(maps.to(dtype))
        encodings = [one[frames] for one in examples.encodings]
        wanted = encodings[index]
        encodings[index] = encoder.represent(
            KEYPOINT_GAIN * (undo_translation(found, translations) - centre)
        )
        actions = _expected_actions(decoder, encodings, examples.states[frames])
        loss = (encodings[index] - wanted).norm(dim=1).mean() / wanted.norm(dim=1).mean()
        loss = loss + ACTION_WEIGHT * (actions - wanted_actions[frames]).abs().sum(dim=-1).mean()
        if not loss.isfinite():
            raise InputError("The fit diverged: its loss is not finite. Check the data's units.")
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        optimizer.step()
        schedule.step()
        log.add(loss)
        progress(f"Fitting slot {index + 1}", done, steps)
    with torch.no_grad():
        embed.weight.mul_(KEYPOINT_GAIN)
        embed.bias.sub_(embed.weight @ centre)


def _expected_actions(decoder: Decoder, encodings: Sequence[Tensor], states: Tensor) -> Tensor:
    """(N, 7), or whole chunks. An LSTM meets each frame with no memory, as a window's first."""
    hidden, _ = decoder([one.unsqueeze(1) for one in encodings], states.unsqueeze(1))
    return decoder.head.expectation(hidden.squeeze(1))
