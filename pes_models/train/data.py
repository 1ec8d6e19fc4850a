"""A dataset as numbered frames with labels, split into episodes to learn from and held-out ones."""

import hashlib
from collections import Counter
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
import torch

from pes_models.anchors.anchor_set import AnchorSet, check_anchors
from pes_models.augment.scenery import restyled_steps
from pes_models.config.decoder_kinds import DECODER_KINDS
from pes_models.config.manifest import ChunkSpec
from pes_models.config.training import TrainingConfig
from pes_models.dataset.episode import Episode
from pes_models.dataset.exclusion import EXCLUSION_REASONS, ExclusionReason, exclusion_reason
from pes_models.dataset.folder import Dataset
from pes_models.dataset.pauses import active_steps
from pes_models.dataset.reframing import asked_framing, reframed
from pes_models.dataset.split import split_episodes
from pes_models.dataset.verified_arrays import array_checksum
from pes_models.errors import InputError, require_choice
from pes_models.robot.preprocess import state_vector
from pes_models.train.chunk_labels import ChunkLabels
from pes_models.train.keyframes import keyframes
from pes_models.train.landmarks import landmarks, unit_landmarks
from pes_models.train.probes import ProbeLabels

MAX_CORRECTION_WEIGHT = 4.0
"""Corrections get half of each batch, as in IWR, unless they are so few as to be memorised."""


class TrainingData:
    """A dataset's frames, numbered through the usable episodes as in their FrameCache.

    Attributes:
        states, actions: (frames, 9) and (frames, 7).
        training, held_out: For each such episode, the numbers of the frames that count.
        demonstrations, fitted: The episodes that have labels, and the training ones among them.
        correction_frames: How many of the training frames are an operator's corrections.
        left_out: How many episodes were excluded, for each reason.
        anchor_frames: (anchors,) frame numbers.
        recurrent: Whether the decoder that learns from them has a memory.
        recorded_cameras: The slots' cameras before `config` changed their crop and size.
    """

    def __init__(
        self,
        dataset: Dataset,
        anchors: AnchorSet,
        config: TrainingConfig,
        anchor_data: Dataset | None = None,
    ) -> None:
        available = {camera.name: camera for camera in dataset.setup.cameras}
        names = [require_choice("camera", name, available) for name in config.cameras or available]
        if len(set(names)) < len(names):
            raise InputError(f"A camera is named twice in {','.join(names)}. Name each once.")
        self.recorded_cameras = [available[name] for name in names]
        cameras = asked_framing(self.recorded_cameras, config.crop, config.size)
        self.setup = replace(dataset.setup, cameras=cameras)
        dataset = reframed(dataset, cameras)
        anchor_data = anchor_data and reframed(anchor_data, cameras)
        check_anchors(anchors, anchor_data or dataset)
        episodes, self.left_out = _demonstrations(dataset, config.keep_failed)
        self.demonstrations = episodes
        shown = (anchor_data or dataset).by_source()
        # Episodes that only show anchors come last, and have no states or labels.
        self.episodes = episodes + [
            shown[name] for name in anchors.steps_by_episode() if shown[name] not in episodes
        ]
        starts = np.cumsum([0, *map(len, self.episodes)])[:-1]
        first = dict(zip((episode.source_id for episode in self.episodes), starts, strict=True))
        self.anchor_frames = np.array([first[name] + step for name, step in anchors.frames])

        poses = np.concatenate([episode.pose for episode in episodes])
        widths_m = np.concatenate([episode.gripper_width_m for episode in episodes])
        self.reference_quaternion = _mean_quaternion(poses[:, 3:])
        self.states = state_vector(poses, widths_m, self.reference_quaternion)
        self.actions = np.concatenate([episode.action for episode in episodes], dtype=np.float32)
        marks = np.concatenate([landmarks(episode) for episode in self.episodes])
        self._landmarks = unit_landmarks(marks, self.anchor_frames)

        skip_pauses = config.resolved_preset().skip_pauses
        kept = [
            start + np.flatnonzero(one.taught_steps & (active_steps(one) if skip_pauses else True))
            for start, one in zip(starts, episodes, strict=False)
        ]
        moving = [one for one, frames in zip(episodes, kept, strict=True) if len(frames)]
        kept = [frames for frames in kept if len(frames)]
        if not kept:
            raise InputError(f"Nothing moves in {dataset.path}: all is pause. Record it again.")
        self.skipped_frames = len(poses) - sum(map(len, kept))
        training, held_out = split_episodes(moving, config.seed)
        self.held_out = [kept[index] for index in held_out]
        self.training = [kept[index] for index in training]
        self.fitted = [moving[index] for index in training]
        self.training_frames = np.concatenate(self.training)
        # A hand-back ends a run as an episode's end does. A skipped pause does not.
        runs = np.cumsum(np.concatenate([_run_starts(episode) for episode in episodes]))
        runs = runs[self.training_frames]
        lengths = np.diff([0, *np.flatnonzero(np.diff(runs)) + 1, len(runs)])
        self._episode_ends = np.repeat(np.cumsum(lengths) - 1, lengths)
        corrects = np.repeat([one.assisted for one in self.fitted], [*map(len, self.training)])
        self.correction_frames = int(corrects.sum())
        self._weights = _weights(corrects)
        self.recurrent = DECODER_KINDS[config.decoder].recurrent
        restyled = np.concatenate(restyled_steps(episodes, whole=self.recurrent))
        self._restyled = restyled[self.training_frames]
        self._limits = cache(self._cumulative_chances)

    def sample(
        self, random: np.random.Generator, count: int, window: int, restyled_weight: float = 1.0
    ) -> np.ndarray:
        """Frame numbers (count, window). At a run's end, a window repeats the last frame.

        A step that `scene` restyles starts a window `restyled_weight` times as often as another.
        """
        if (limits := self._limits(restyled_weight)) is None:
            starts = random.integers(len(self.training_frames), size=(count, 1))
        else:
            starts = limits.searchsorted(random.random((count, 1)), side="right")
        return self.training_frames[
            np.minimum(starts + np.arange(window), self._episode_ends[starts])
        ]

    def _cumulative_chances(self, restyled_weight: float) -> np.ndarray | None:
        """Over the training frames, or None if all are alike. Summing at each step is too slow."""
        weights = self._weights * np.where(self._restyled, restyled_weight, 1.0)
        return weights.cumsum() / weights.cumsum()[-1] if np.ptp(weights) else None

    def labels(self, frames: np.ndarray, chunk: ChunkSpec | None) -> np.ndarray:
        """What to learn at training frames (...): actions (..., 7), or chunks (..., steps, 7)."""
        return self._chunk_labels.chunks(frames, chunk.steps) if chunk else self.actions[frames]

    @cached_property
    def _chunk_labels(self) -> ChunkLabels:
        # After a hand-back the task goes on, in a way that nobody has shown.
        last_runs = [
            ~np.logical_or.accumulate(~one.taught_steps[::-1]) for one in self.demonstrations
        ]
        finished = np.concatenate([one[::-1] for one in last_runs])[self.training_frames]
        return ChunkLabels(self.demonstrations, self.training_frames, self._episode_ends, finished)

    def probe_labels(self, frames: np.ndarray) -> ProbeLabels:
        """What the probes learn at frame numbers (N,)."""
        labels = self.states, self.actions, self._keyframes
        return ProbeLabels(*(torch.from_numpy(one[frames]) for one in labels))

    @cached_property
    def _keyframes(self) -> np.ndarray:
        return keyframes(self.demonstrations, self.reference_quaternion)

    def landmark_similarities(self, frames: np.ndarray) -> np.ndarray:
        """The landmarks' similarities (N, anchors) for frame numbers (N,). See landmarks.py."""
        return self._landmarks[frames] @ self._landmarks[self.anchor_frames].T

    def checksum(self) -> str:
        """A hash of everything that is learnt from, apart from the images."""
        arrays = (self.states, self.actions, self.training_frames, self.anchor_frames)
        return hashlib.sha256("".join(map(array_checksum, arrays)).encode()).hexdigest()


def _demonstrations(
    dataset: Dataset, keep_failed: bool
) -> tuple[list[Episode], dict[ExclusionReason, int]]:
    """The episodes to learn from, and the count of the others by reason, without redone replays."""
    latest = {episode.source_id: episode for episode in dataset.episodes} | dataset.by_source()
    reasons = {name: exclusion_reason(episode) for name, episode in latest.items()}
    accepted = (None, "failed") if keep_failed else (None,)
    episodes = [one for name, one in dataset.by_source().items() if reasons[name] in accepted]
    left_out = dict(Counter(one for one in reasons.values() if one and one not in accepted))
    if not episodes:
        counts = ", ".join(f"{count} {EXCLUSION_REASONS[name]}" for name, count in left_out.items())
        option = ", or pass --keep-failed if the marks are wrong" if "failed" in left_out else ""
        raise InputError(
            f"{dataset.path} has no episode to learn from ({counts}). Record good ones{option}."
        )
    for episode in episodes:
        episode.require_metres()
    return episodes, left_out


def _run_starts(episode: Episode) -> np.ndarray:
    """A mask (T,) of the steps at which an unbroken run of taught steps begins."""
    return np.diff(episode.taught_steps.astype(int), prepend=0) > 0


def _weights(corrects: np.ndarray) -> np.ndarray:
    """How often each frame is drawn, given which are corrections."""
    weight = np.clip((~corrects).sum() / max(corrects.sum(), 1), 1.0, MAX_CORRECTION_WEIGHT)
    return np.where(corrects, weight, 1.0)


def _mean_quaternion(quaternions: np.ndarray) -> np.ndarray:
    """The mean rotation, whichever of q and -q each sample is."""
    mean = np.linalg.eigh(quaternions.T @ quaternions)[1][:, -1]
    return mean * np.sign(mean[np.abs(mean).argmax()])
