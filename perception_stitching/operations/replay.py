"""Replay a dataset in simulation under other cameras."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pes_models.dataset.episode import Episode
from pes_models.dataset.folder import Dataset, new_dataset, open_dataset
from pes_models.dataset.gaps import gap_fault
from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.output_kinds import DATASET
from pes_models.progress import Progress, silent
from pes_sim.tasks import with_cameras


def replay(
    dataset: str | Path,
    out: str | Path,
    *,
    cameras: Sequence[str],
    episodes: int | None = None,
    only: Sequence[int] | None = None,
    anchors: str | Path | None = None,
    workers: int | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write `dataset` as `cameras` see it: all, its first `episodes`, or the positions `only`.

    Positions count from 0. The arm settles at the frames of the anchor set `anchors`. A replay
    that fails is stored too, marked so that nothing learns from it, and is listed in `failed`.
    `left_out` lists the episodes that are mostly gaps, and so cannot be followed.
    """
    source = open_dataset(Path(dataset))
    chosen = _choose(source, episodes, only)
    for position, episode in chosen.items():
        if episode.scene is None:
            raise InputError(
                f"Episode {position} of {dataset} has no simulator scene, so it cannot be replayed "
                "in simulation. Replay a real robot's data on the robot, with `pes up replay`. "
                "Import a file that holds robosuite's states with --render."
            )
    setup = with_cameras(source.setup, cameras)
    settle_steps = {} if anchors is None else _anchor_steps(Path(anchors), source)
    output = Output(out, DATASET, force, [source.path, anchors], keep_unfinished=True)
    from perception_stitching.operations.sim_snapshot import dataset_snapshot
    from pes_sim.replay import ReplayJob, replay_episodes

    jobs = [
        ReplayJob(replace(episode, images={}), settle_steps.get(episode.source_id, ()))
        for episode in chosen.values()
    ]
    errors_m, failed = [], []
    with new_dataset(output, setup) as writer:
        progress("Replaying", 0, len(jobs))
        replays = replay_episodes(setup, jobs, workers, dataset_snapshot)
        for position, episode in zip(chosen, replays, strict=True):
            assert episode.replay
            writer.add(episode)
            errors_m.append(episode.replay.position_error_m)
            if episode.replay.failure:
                failed.append({"episode": position, "reason": episode.replay.failure})
            progress("Replaying", len(errors_m), len(jobs))
    error_m = np.concatenate(errors_m)
    return {
        "path": str(out),
        "episodes": len(jobs),
        "steps": len(error_m),
        "max_error_m": float(error_m.max()),
        "p95_error_m": float(np.percentile(error_m, 95)),
        "failed": failed,
        "left_out": [
            {"episode": position, "reason": fault}
            for position, episode in enumerate(source.episodes)
            if only is None and (fault := gap_fault(episode))
        ],
    }


def _choose(source: Dataset, count: int | None, only: Sequence[int] | None) -> dict[int, Episode]:
    """The episodes to replay, by position. Failed replays and those of mostly gaps are none."""
    numbered = enumerate(source.episodes)
    usable = {index: one for index, one in numbered if one.usable and not gap_fault(one)}
    if only is not None and count is not None:
        raise InputError("--episodes and --only both choose episodes. Give one of them.")
    for position in only or ():
        if not 0 <= position < len(source.episodes):
            raise InputError(
                f"{source.path} has no episode {position}. "
                f"Choose from 0 to {len(source.episodes) - 1}."
            )
        if fault := gap_fault(source.episodes[position]):
            raise InputError(
                f"Episode {position} of {source.path} cannot be replayed: {fault}. Record it again."
            )
        if position not in usable:
            raise InputError(
                f"Episode {position} of {source.path} is a failed replay. Use its source."
            )
    if count is not None and not 1 <= count <= len(usable):
        raise InputError(
            f"Cannot replay {count} episodes: {source.path} has {len(usable)} usable ones. "
            "Ask for at least 1 and at most that many."
        )
    positions = list(usable)[:count] if only is None else only
    if not positions:
        raise InputError(
            f"No usable episode of {source.path} was chosen. Choose at least one that is neither "
            "a failed replay nor mostly gaps."
        )
    return {position: usable[position] for position in positions}


def _anchor_steps(path: Path, source: Dataset) -> dict[str, list[int]]:
    from pes_models.anchors.anchor_set import read_anchors

    steps = read_anchors(path).steps_by_episode()
    if steps.keys().isdisjoint(source.by_source()):
        raise InputError(
            f"None of the anchors in {path} is a frame of {source.path}. "
            "Give the anchor set that was chosen from this dataset."
        )
    return steps
