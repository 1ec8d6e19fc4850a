"""Anchors: the moments of the demonstrations against which every encoder describes its images."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from pes_models.anchors.clustering import representative_frames
from pes_models.dataset.episode import Episode
from pes_models.dataset.folder import Dataset, open_dataset
from pes_models.dataset.gaps import gap_fault
from pes_models.dataset.stored_images import frames_of
from pes_models.errors import InputError
from pes_models.files.json_file import read_json
from pes_models.files.limits import MAX_ANCHORS
from pes_models.files.output import Output
from pes_models.files.output_kinds import ANCHORS
from pes_models.files.storage import require_version
from pes_models.progress import Progress, silent

FORMAT_VERSION = 1
DEFAULT_COUNT = 256
MAX_ERROR_M = 0.01
_CLUSTERED_SIDE = 84
_FRAMES = TypeAdapter(tuple[tuple[str, NonNegativeInt], ...])
_POSITIONS = TypeAdapter(dict[str, NonNegativeInt])


@dataclass(frozen=True)
class AnchorSet:
    """Anchors as `frames` of (source episode id, step), in the order of an encoder's outputs.

    `positions` says where each episode lies in the source dataset. It serves only messages.
    """

    frames: tuple[tuple[str, int], ...]
    positions: Mapping[str, int] = field(default_factory=dict, compare=False)

    @cached_property
    def id(self) -> str:
        listed = json.dumps(self.frames, separators=(",", ":"))
        return hashlib.sha256(listed.encode()).hexdigest()[:16]

    def __len__(self) -> int:
        return len(self.frames)

    def steps_by_episode(self) -> dict[str, list[int]]:
        steps: dict[str, list[int]] = {}
        for source_id, step in self.frames:
            steps.setdefault(source_id, []).append(step)
        return steps

    def name_episodes(self, source_ids: Iterable[str]) -> str:
        return ", ".join(
            f"{self.positions[name]} (id {name})" if name in self.positions else f"id {name}"
            for name in source_ids
        )


def choose_anchors(
    dataset: Dataset,
    count: int = DEFAULT_COUNT,
    seed: int = 0,
    progress: Progress = silent,
    replays: Sequence[Dataset] = (),
) -> AnchorSet:
    """Cluster the first camera's frames, in the episodes that all `replays` hold in usable form."""
    # An episode that is mostly gaps is never replayed, so its anchors could not be shown.
    episodes = {name: one for name, one in dataset.by_source().items() if not gap_fault(one)}
    for replay in replays:
        _require_related(dataset, replay)
        usable = replay.by_source()
        episodes = {name: episode for name, episode in episodes.items() if name in usable}
    frames = [(name, step) for name, episode in episodes.items() for step in range(len(episode))]
    if count < 2:
        raise InputError(f"An anchor set needs at least 2 anchors, not {count}. Raise --count.")
    if count > MAX_ANCHORS:
        raise InputError(f"An anchor set holds at most {MAX_ANCHORS}, not {count}. Lower --count.")
    if count > len(frames):
        shared = " that were replayed successfully" if replays else ""
        raise InputError(
            f"More anchors than frames: {count} anchors were asked for, but {dataset.path} has "
            f"{len(frames)} usable frames{shared}. Lower --count, or add episodes."
        )
    camera = dataset.setup.camera_names[0]
    clips = [partial(_clustered_frames, episode, camera) for episode in episodes.values()]
    numbers, _ = representative_frames(clips, count, seed, progress)
    chosen = tuple(frames[number] for number in numbers)
    used = {name for name, _ in chosen}
    return AnchorSet(
        chosen,
        {episode.id: index for index, episode in enumerate(dataset.episodes) if episode.id in used},
    )


def _clustered_frames(episode: Episode, camera: str) -> np.ndarray:
    """Large frames are shrunk one by one. The main components have no finer detail."""
    side = min(episode.setup.cameras[0].size, _CLUSTERED_SIDE)
    frames = np.empty((len(episode), side, side, 3), np.uint8)
    for step, frame in enumerate(frames_of(episode, camera)):
        frames[step] = cv2.resize(frame, (side, side), interpolation=cv2.INTER_AREA)
    return frames


def check_anchors(anchors: AnchorSet, dataset: Dataset) -> None:
    """Refuse a dataset that lacks an anchor's frame, or whose replay missed one by over 1 cm."""
    wanted = anchors.steps_by_episode()
    recorded = {episode.source_id for episode in dataset.episodes}
    if recorded.isdisjoint(wanted):
        raise InputError(
            f"{dataset.path} is not a replay of the demonstrations that the anchors were chosen "
            "in, nor those demonstrations. Make it with `pes replay`, or use its own anchors."
        )
    episodes = dataset.by_source()
    faults: dict[str, list[str]] = {}
    for name, steps in wanted.items():
        episode = episodes.get(name)
        if episode is None:
            fault = "their replay failed" if name in recorded else "they were not replayed"
        elif max(steps) >= len(episode):
            fault = "their replay ends early"
        elif episode.replay and not np.all(episode.replay.position_error_m[steps] <= MAX_ERROR_M):
            fault = f"their anchors are more than {MAX_ERROR_M * 100:g} cm off"
        else:
            continue
        faults.setdefault(fault, []).append(name)
    if faults:
        lists = (f"{anchors.name_episodes(names)}: {fault}" for fault, names in faults.items())
        raise InputError(
            f"{dataset.path} does not show every anchor. Redo these episodes: {'; '.join(lists)}."
        )


def build_anchors(
    dataset_paths: Sequence[Path],
    out: Path,
    count: int = DEFAULT_COUNT,
    seed: int = 0,
    force: bool = False,
    progress: Progress = silent,
) -> AnchorSet:
    """Choose anchors in the first dataset, check them in all, and write them to `out`."""
    if not dataset_paths:
        raise InputError("No dataset was named. Name the one to choose anchors in.")
    source, *replays = map(open_dataset, dataset_paths)
    for replay in replays:
        _require_related(source, replay)
    output = Output(out, ANCHORS, force, dataset_paths)
    anchors = choose_anchors(source, count, seed, progress, replays)
    for dataset in (source, *replays):
        check_anchors(anchors, dataset)
    output.write(_as_json(anchors))
    return anchors


def write_anchors(anchors: AnchorSet, path: Path, force: bool = False) -> None:
    Output(path, ANCHORS, force).write(_as_json(anchors))


def _as_json(anchors: AnchorSet) -> str:
    content = {
        "format_version": FORMAT_VERSION,
        "id": anchors.id,
        "frames": anchors.frames,
        "positions": dict(anchors.positions),
    }
    return json.dumps(content) + "\n"


def read_anchors(path: Path) -> AnchorSet:
    if not path.is_file():
        raise InputError(f"{path} is not an anchor file. Make one with `pes anchors`.")
    damaged = InputError(
        f"The anchor file {path} is damaged, truncated or edited, or is another kind of file. "
        "Restore it from a copy, or make it again with `pes anchors`."
    )
    try:
        content = read_json(path)
        require_version(content.get("format_version"), FORMAT_VERSION, path)
        anchors = AnchorSet(
            _FRAMES.validate_python(content["frames"]),
            _POSITIONS.validate_python(content.get("positions", {})),
        )
    except (ValidationError, ValueError, KeyError, AttributeError) as error:
        raise damaged from error
    if anchors.id != content.get("id"):
        raise damaged
    return anchors


def _require_related(source: Dataset, replay: Dataset) -> None:
    recorded = {episode.source_id for episode in source.episodes}
    if recorded.isdisjoint(episode.source_id for episode in replay.episodes):
        raise InputError(
            f"{source.path} and {replay.path} are not replays of each other: they share no "
            f"trajectory. Make the second with `pes replay {source.path}`."
        )
    source.setup.actions.require_same(replay.setup.actions, str(source.path), str(replay.path))
