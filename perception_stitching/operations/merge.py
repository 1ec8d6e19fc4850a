"""Join datasets of one set-up."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pes_models.anchors.anchor_set import AnchorSet, check_anchors
from pes_models.anchors.search import find_anchor_sets
from pes_models.dataset.duplicates import content_key, repeat_warnings
from pes_models.dataset.episode import Episode
from pes_models.dataset.folder import (
    Dataset,
    add_snapshot,
    damage_error,
    episode_name,
    read_episodes,
    require_same_setup,
    snapshot_warnings,
)
from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.output_kinds import DATASET
from pes_models.progress import Progress, silent


def merge(
    datasets: Sequence[str | Path],
    out: str | Path,
    *,
    anchors: Sequence[str | Path] = (),
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Copy the episodes of `datasets`, in order and with their ids, into a new dataset.

    `damaged` and `duplicates` list the files that were left out. `warnings` covers the damaged
    ones, repeated trajectories, and the anchor sets: `anchors`, and those that are found.
    """
    if isinstance(datasets, str | Path) or len(datasets) < 2:
        raise InputError("There is nothing to merge. Name at least two datasets.")
    paths, out = [Path(path) for path in datasets], Path(out)
    output = Output(out, DATASET, force, [*paths, *anchors])
    anchor_sets = find_anchor_sets(paths, [Path(path) for path in anchors])
    # A first pass without the images refuses a mistake at once.
    _read(paths, False, silent)
    episodes, damaged = _read(paths, True, progress)
    kept = _without_duplicates(episodes)
    with output.writing() as temporary:
        temporary.mkdir()
        for number, (file, episode) in enumerate(kept.items()):
            if episode.snapshot:
                add_snapshot(temporary, episode.snapshot)
            shutil.copyfile(file, temporary / episode_name(number))
            progress("Copying", number + 1, len(kept))
    merged = Dataset(out, tuple(kept.values()))
    return {
        "path": str(out),
        "episodes": len(kept),
        "steps": merged.steps,
        "damaged": [{"file": str(file), "problem": text} for file, text in damaged.items()],
        "duplicates": [str(file) for file in episodes if file not in kept],
        "anchor_sets": [str(path) for path in anchor_sets],
        "warnings": [
            *(f"Left out: {problem}" for problem in damaged.values()),
            *_label_warnings(episodes, kept),
            *snapshot_warnings(kept.values()),
            *repeat_warnings(kept),
            *_anchor_warnings(anchor_sets, merged),
        ],
    }


def _read(
    paths: Sequence[Path], with_images: bool, progress: Progress
) -> tuple[dict[Path, Episode], dict[Path, str]]:
    episodes: dict[Path, Episode] = {}
    damaged: dict[Path, str] = {}
    for path in paths:
        sound, unsound = read_episodes(path, with_images, progress)
        if not sound:
            raise damage_error(unsound)
        episodes |= sound
        damaged |= unsound
        first, this = (next(iter(group.values())).setup for group in (episodes, sound))
        require_same_setup(first, this, str(paths[0]), str(path))
    return episodes, damaged


def _without_duplicates(episodes: Mapping[Path, Episode]) -> dict[Path, Episode]:
    """A copy under another id stays, since anchors and replays may name either."""
    kept, copies = {}, set()
    originals: dict[str, Path] = {}
    for file, episode in episodes.items():
        if (key := (episode.id, episode.source_id, content_key(episode))) in copies:
            continue
        if not episode.replay and (other := originals.setdefault(episode.id, file)) != file:
            raise InputError(
                f"{other} and {file} differ but share the id {episode.id}, so anchors and replays "
                "could mean either. Set one aside with `pes remove`. If they are two views of one "
                "demonstration, keep the datasets apart: each serves as the other's replay."
            )
        copies.add(key)
        kept[file] = episode
    return kept


def _label_warnings(
    episodes: Mapping[Path, Episode], kept: Mapping[Path, Episode]
) -> Iterator[str]:
    copied = {(episode.id, content_key(episode)): file for file, episode in kept.items()}
    for file, episode in episodes.items():
        first = copied[episode.id, content_key(episode)]
        if file not in kept and episode.success != kept[first].success:
            yield f"{file} is {first} with another label. The label of {first} was kept."


def _anchor_warnings(anchor_sets: Mapping[Path, AnchorSet], merged: Dataset) -> Iterator[str]:
    trajectories = merged.by_source().keys()
    for path, anchors in anchor_sets.items():
        wanted = anchors.steps_by_episode().keys()
        if wanted.isdisjoint(episode.source_id for episode in merged.episodes):
            continue
        if missing := wanted - trajectories:
            yield (
                f"The anchor set {path} does not fit: {merged.path} has no usable episode for "
                f"{len(missing)} of its {len(wanted)} trajectories. Add those, or choose new "
                f"anchors with `pes anchors {merged.path}`."
            )
            continue
        try:
            check_anchors(anchors, merged)
        except InputError as error:
            yield f"The anchor set {path} does not fit. {error}"
        else:
            yield (
                f"The anchor set {path} still fits, with anchors in {len(wanted)} of the "
                f"{len(trajectories)} trajectories. Keep it to stitch with policies that were "
                f"trained on it. If the others show something new, run `pes anchors {merged.path}`."
            )
