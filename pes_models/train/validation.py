"""The mean absolute error of the actions in the held-out episodes, during training and after."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from pes_models.dataset.action_errors import motion_error
from pes_models.networks.policy import Policy
from pes_models.train.data import TrainingData
from pes_models.train.frames import SlotFrames, keypoints_of

POINTS = 20
WATCHED_FRAMES = 2048
"""So many held-out frames stay in memory, and are measured during training."""
_LEARNT_PER_MEASURED = 6
"""A short run has fewer points, so that it learns from this many frames for each one measured."""

_Clip = tuple[np.ndarray, list[Tensor]]
"""An episode's frame numbers, and each slot's frames as they were recorded."""


class Validation:
    """Measures a policy. That changes nothing in it, and draws no random number."""

    def __init__(
        self,
        policy: Policy,
        data: TrainingData,
        slots: Sequence[SlotFrames],
        anchors: Sequence[Tensor],
    ) -> None:
        self._policy, self._data, self._slots, self._anchors = policy, data, slots, anchors
        lengths = np.cumsum([*map(len, data.held_out)])
        whole = int(np.searchsorted(lengths, WATCHED_FRAMES, side="right"))
        self._whole = [*map(self._clip, data.held_out[:whole])]
        self._watched = self._whole or [
            self._clip(frames[:WATCHED_FRAMES]) for frames in data.held_out[:1]
        ]

    def due_steps(self, steps: int, batch_frames: int) -> range:
        """The counts of steps after which to call `so_far`. They end with the last."""
        measured = len(self._data.anchor_frames) + sum(len(one) for one, _ in self._watched)
        period = max(steps / POINTS, _LEARNT_PER_MEASURED * measured / batch_frames)
        return range(steps, 0, -math.ceil(period))

    @torch.no_grad()
    def so_far(self) -> float | None:
        """The error on the watched frames of a policy in training, whose anchors are not fixed."""
        if not self._watched:
            return None
        encoders = self._policy.eval().encoders
        anchors = [*map(keypoints_of, encoders, self._anchors)]
        actions, labels = self._actions(
            self._watched,
            lambda at, found: encoders[at].interface.with_live_anchors(found, anchors[at]).output,
        )
        self._policy.train()
        return float(np.abs(actions - labels).mean())

    @torch.no_grad()
    def final(self) -> tuple[float, float] | tuple[None, None]:
        """The finished policy's action error and `motion_error` on any held-out episodes."""
        if not self._watched:
            return None, None
        clips = chain(self._whole, map(self._clip, self._data.held_out[len(self._whole) :]))
        encoders = self._policy.encoders
        actions, labels = self._actions(clips, lambda at, one: encoders[at].represent(one))
        return float(np.abs(actions - labels).mean()), motion_error(actions, labels)

    def _clip(self, frames: np.ndarray) -> _Clip:
        return frames, [slot.as_recorded(frames) for slot in self._slots]

    def _actions(
        self, clips: Iterable[_Clip], represent: Callable[[int, Tensor], Tensor]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The policy's actions (N, 7), and the labels."""
        policy, data, actions, labels = self._policy, self._data, [], []
        for frames, by_slot in clips:
            encodings = [
                represent(index, keypoints_of(encoder, by_slot[index])).unsqueeze(0)
                for index, encoder in enumerate(policy.encoders)
            ]
            states = torch.from_numpy(data.states[frames]).to(encodings[0].device)
            hidden, _ = policy.decoder(encodings, states.unsqueeze(0))
            actions.append(policy.decoder.head(hidden)[0].cpu().numpy())
            labels.append(data.actions[frames])
        return np.concatenate(actions), np.concatenate(labels)
