"""Batches to learn from: sampled, translated, augmented, and put through a frozen trunk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from pes_models.augment.translation import random_translations, translate_images
from pes_models.rl.agent import Agent
from pes_models.rl.replay_buffer import ReplayBuffer, Transitions
from pes_models.rl.settings import FRAMES, LearnerConfig

NEW_SAMPLES = 8
"""Augmentations drawn for each batch. One for every row would outlast the update on a GPU."""
CLIP_STEPS = 16
POOL_BYTES = 2560 << 20
UPDATES_PER_CLIP = 3


@dataclass(frozen=True, eq=False)
class Batch:
    """A batch of transitions. `views` and `next_view` are (B, FRAMES, ...), from `extract`.

    The first view shows the observations as they were, and each further one augmented.
    """

    views: list[Tensor]
    actions: Tensor
    returns: Tensor
    discounts: Tensor
    next_view: Tensor


class View(Protocol):
    """An augmentation, as in pes_models.augment.appearance."""

    def draw(self, count: int, size: int, random: np.random.Generator) -> Tensor: ...

    def apply(self, clips: Tensor, samples: Tensor) -> Tensor: ...


class FreshBatches:
    """The paper's batches, in which each observation is translated and augmented on its own."""

    def __init__(
        self, buffer: ReplayBuffer, agent: Agent, recipe: LearnerConfig, views: Sequence[View]
    ) -> None:
        self._buffer, self._agent, self._recipe = buffer, agent, recipe
        self._augmentations = views
        self._samples: list[Tensor] = []

    def draw(self, random: np.random.Generator) -> Batch:
        steps = self._transitions(self._buffer.sample(self._recipe.batch, random))
        plain = self._translated(steps.stacks, random)
        size, count = plain.shape[2], len(plain)
        fresh = [
            one.draw(NEW_SAMPLES if self._samples else count, size, random)
            for one in self._augmentations
        ]
        samples = zip(fresh, self._samples or fresh, strict=True)
        self._samples = [torch.cat(pair)[:count] for pair in samples]
        values = (steps.actions, steps.returns, steps.discounts)
        actions, returns, discounts = (torch.from_numpy(one).to(plain.device) for one in values)
        later = self._agent.encoder.extract(self._translated(steps.next_stacks, random))
        return Batch(self._views(plain, self._samples), actions, returns, discounts, later)

    def _transitions(self, rows: np.ndarray) -> Transitions:
        return self._buffer.transitions(rows, self._recipe.n_steps, self._recipe.discount)

    def _translated(self, rows: np.ndarray, random: np.random.Generator) -> Tensor:
        """Rows (B, T) to frames (B, T, size, size, 3). All T are moved alike."""
        pixels = random_translations(random, len(rows)).repeat(rows.shape[1], axis=0)
        frames = translate_images(self._buffer.read("frame", rows.ravel()), pixels)
        return torch.from_numpy(frames).to(self._agent.device).unflatten(0, rows.shape)

    def _views(self, plain: Tensor, samples: list[Tensor]) -> list[Tensor]:
        pairs = zip(self._augmentations, samples, strict=True)
        views = [plain, *(augmentation.apply(plain, sample) for augmentation, sample in pairs)]
        return [*map(self._agent.encoder.extract, views)]


class PooledBatches(FreshBatches):
    """Batches from a pool of stored features, for a CPU, where the trunk would take all the time.

    It extracts clips of consecutive frames, so that neighbouring steps share their features. A
    clip is augmented as one, and not translated. Each new stretch of the buffer adds a clip, or
    replaces one once the pool is full. If the pool cannot cover the buffer, one more clip is made
    every few updates, from anywhere in it.
    """

    def __init__(
        self, buffer: ReplayBuffer, agent: Agent, recipe: LearnerConfig, views: Sequence[View]
    ) -> None:
        super().__init__(buffer, agent, recipe, views)
        self._pool: dict[str, Tensor] = {}
        self._starts: list[int] = []
        self._next_start = 0
        self._capacity = 1
        self._drawn = 0

    def draw(self, random: np.random.Generator) -> Batch:
        self._refresh(random)
        pool, count = self._pool, self._recipe.batch
        clips = torch.from_numpy(random.integers(len(self._starts), size=count))
        steps = torch.from_numpy(random.integers(CLIP_STEPS, size=count))
        _, views, frames, width = pool["features"].shape

        def features(view: int, stacks: str) -> Tensor:
            places = pool[stacks][clips, steps]
            rows = (clips.to(places.device)[:, None] * views + view) * frames + places
            chosen = pool["features"].view(-1, width).index_select(0, rows.flatten())
            return chosen.float().view(count, FRAMES, width)

        return Batch(
            views=[features(view, "stacks") for view in range(views)],
            actions=pool["actions"][clips, steps],
            returns=pool["returns"][clips, steps],
            discounts=pool["discounts"][clips, steps],
            next_view=features(0, "next_stacks"),
        )

    def _refresh(self, random: np.random.Generator) -> None:
        buffer, starts = self._buffer, self._starts
        if not starts:
            self._next_start = buffer.oldest + FRAMES - 1 if buffer.oldest else 0
        while not starts or self._next_start + CLIP_STEPS < buffer.added:
            place = len(starts) if len(starts) < self._capacity else random.integers(len(starts))
            self._make_clip(int(place), self._next_start, random)
            self._next_start += CLIP_STEPS
        self._drawn += 1
        if self._drawn % UPDATES_PER_CLIP == 0 and (buffer.oldest or len(starts) == self._capacity):
            place = int(random.integers(len(starts)))
            start = int(buffer.sample(1, random)[0] - random.integers(CLIP_STEPS))
            self._make_clip(place, start, random)

    def _make_clip(self, place: int, start: int, random: np.random.Generator) -> None:
        buffer = self._buffer
        steps = self._transitions(
            np.resize(buffer.usable(start + np.arange(CLIP_STEPS)), CLIP_STEPS)
        )
        first = start - (FRAMES - 1)
        rows = first + np.arange(FRAMES - 1 + CLIP_STEPS + self._recipe.n_steps)
        frames = buffer.read("frame", rows.clip(buffer.oldest, buffer.added - 1)[None])
        plain = torch.from_numpy(frames).to(self._agent.device)
        samples = [one.draw(1, plain.shape[2], random) for one in self._augmentations]
        places = {"stacks": steps.stacks - first, "next_stacks": steps.next_stacks - first}
        clip = {name: torch.from_numpy(values) for name, values in (vars(steps) | places).items()}
        clip["features"] = torch.cat(self._views(plain, samples)).half()
        if not self._pool:
            self._capacity = POOL_BYTES // sum(values.nbytes for values in clip.values())
            # A CPU's memory is taken only as the clips are written.
            self._pool = {
                name: values.new_empty((self._capacity, *values.shape), device=plain.device)
                for name, values in clip.items()
            }
        for name, values in clip.items():
            self._pool[name][place] = values
        self._starts[place : place + 1] = [start]


def open_batches(
    buffer: ReplayBuffer, agent: Agent, recipe: LearnerConfig, views: Sequence[View]
) -> FreshBatches:
    pooled = recipe.pooled and agent.encoder.frozen
    return (PooledBatches if pooled else FreshBatches)(buffer, agent, recipe, views)
