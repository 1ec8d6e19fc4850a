"""Reads a LeRobot dataset, v2.1 or v3, without LeRobot."""

import math
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from pes_models.dataset.episode import Episode
from pes_models.errors import InputError
from pes_models.exchange.conversion import convert
from pes_models.exchange.importer import (
    DamagedEpisode,
    EpisodeSource,
    FieldError,
    ImportOptions,
    reading,
)
from pes_models.exchange.lerobot import writer
from pes_models.exchange.lerobot.episode import LeRobotEpisode, OpenFiles
from pes_models.exchange.lerobot.folder import INFO, Folder, open_folder
from pes_models.exchange.lerobot.names import (
    column_names,
    gripper_column,
    named_rotation,
    named_state,
    names_joints,
)
from pes_models.exchange.pixels import frame_size
from pes_models.exchange.recording import Recording
from pes_models.files.limits import require_frame
from pes_models.robot.actions import ACTION_SIZE

_HELD_OUT_SPLITS = ("val", "valid", "validation", "test")
_DEPTH_MARKS = ("video.is_depth_map", "is_depth_map")
_BOOKKEEPING = ("timestamp", "frame_index", "episode_index", "index", "task_index")


def read_lerobot(root: Path, options: ImportOptions) -> EpisodeSource:
    """Open a LeRobot dataset for import."""
    files = OpenFiles()
    try:
        folder = open_folder(root)
        listed = list(folder.episode_rows())
        rows = [row for row in listed if not isinstance(row, FieldError)]
        faults = [row for row in listed if isinstance(row, FieldError)]
        if not rows:
            raise faults[0] if faults else FieldError("meta/episodes", "lists no episode")
        with reading(INFO):
            rows.sort(key=lambda row: row["episode_index"])
            recording = _recording(folder, files, rows, options)
    except FieldError as error:
        raise InputError(
            f"{root} is damaged, or its recording was never finalised: {error}. "
            "Copy or record it again."
        ) from error
    for name in options.cameras or recording.cameras:
        if key := recording.cameras.get(name):
            height, width = frame_size(tuple(folder.info["features"][key]["shape"])) or (0, 0)
            require_frame(height, width, f"{root / INFO}, '{key}'")
    source = convert(recording, options)

    def episodes() -> Iterator[Episode | DamagedEpisode]:
        yield from (one.in_episode(root, "the list of episodes") for one in faults)
        with closing(files):
            yield from source.episodes

    return replace(source, count=source.count + len(faults), episodes=episodes())


def _is_colour(feature: Mapping[str, Any], shape: tuple[int, ...]) -> bool:
    video = feature.get("info") or feature.get("video_info") or {}
    marks = (one.get(key) for one in (feature, video) for key in _DEPTH_MARKS)
    return frame_size(shape) is not None and not any(marks)


def _recording(
    folder: Folder, files: OpenFiles, rows: list[Mapping[str, Any]], options: ImportOptions
) -> Recording:
    info, widths, names = folder.info, {}, {}
    cameras: dict[str, str] = {}
    not_colour: list[str] = []
    for key, feature in sorted(info["features"].items()):
        shape = tuple(map(int, feature["shape"]))
        if feature["dtype"] in ("image", "video"):
            name = key.removeprefix("observation.").removeprefix("images.")
            if _is_colour(feature, shape):
                cameras[key if name in cameras else name] = key
            else:
                not_colour += [name, key]
        elif len(shape) == 1 and feature["dtype"] != "string" and key not in _BOOKKEEPING:
            widths[key], names[key] = shape[0], column_names(feature.get("names"), shape[0])
    action_key = "actions" if "actions" in widths else writer.ACTION
    if action_key not in widths:
        raise FieldError(INFO, "has no feature 'action'")
    if not 0 < info["fps"] < math.inf:
        raise FieldError(INFO, f"has {info['fps']} as its fps")
    state_key = "state" if "state" in widths else writer.STATE
    state = named_state({state_key: names.get(state_key, ())})
    if state.state is None:
        # DROID's state is its joints, and its pose and gripper are features beside it.
        state = named_state({key: names[key] for key in names if key.startswith(f"{state_key}.")})
    commanded = named_rotation(names[action_key])
    # A change of three values is a rotation vector, whatever its columns are called.
    is_pose = options.actions == "absolute" or widths[action_key] != ACTION_SIZE
    if state.rotation and commanded and is_pose:
        state = replace(state, rotation=f"{state.rotation},{commanded}")
    joints = names_joints(names[action_key])
    tasks = sorted({str(task) for row in rows for task in row.get("tasks") or ()})
    known = ImportOptions(task=tasks[0] if len(tasks) == 1 else None, rate_hz=info["fps"])
    notes = []
    if len(tasks) > 1:
        notes.append(f"It has {len(tasks)} tasks, and a policy is told nothing of which to do.")
    if info.get("total_episodes", 0) > len(rows):
        notes.append(
            f"{INFO} counts {info['total_episodes']} episodes, but {len(rows)} are listed."
        )
    spans = [
        range(*map(int, span.split(":")))
        for split, span in (info.get("splits") or {}).items()
        if split in _HELD_OUT_SPLITS
    ]
    if all(any(row["episode_index"] in span for span in spans) for row in rows):
        # A folder of nothing but a test split would leave nothing to train on.
        spans = []

    def held_out(row: Mapping[str, Any]) -> bool | None:
        return any(row["episode_index"] in span for span in spans) if spans else None

    return Recording(
        path=folder.root,
        episodes=[LeRobotEpisode(folder, files, row, held_out(row)) for row in rows],
        cameras=cameras,
        widths=widths,
        action_key=action_key,
        known=state.over(known),
        exported=writer.arrays,
        camera_keys=writer.camera_keys,
        not_colour=not_colour,
        column_names=names,
        doubt=f"The columns of '{action_key}' are named as joints." if joints else None,
        gripper_column=gripper_column(names[action_key]),
        notes=notes,
    )
