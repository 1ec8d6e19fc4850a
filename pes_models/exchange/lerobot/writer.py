"""Writes a dataset in LeRobot's v3 layout. Pictures are PNG, so that no value is lost."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pes_models.dataset.episode import Episode, Setup
from pes_models.dataset.folder import Dataset
from pes_models.errors import InputError
from pes_models.exchange import sidecar
from pes_models.exchange.lerobot.folder import INFO
from pes_models.exchange.lerobot.stats import Stats, column_stats, image_stats, pooled
from pes_models.exchange.recording import intervention_column, safe_names
from pes_models.files.json_file import read_json
from pes_models.files.output_kinds import OutputKind, any_content
from pes_models.progress import Progress

STATE = "observation.state"
ACTION = "action"
_NAMES = {
    STATE: ["x", "y", "z", "qx", "qy", "qz", "qw", "gripper_width"],
    ACTION: ["delta_x", "delta_y", "delta_z", "delta_wx", "delta_wy", "delta_wz", "gripper"],
}
_DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
_FILES_PER_CHUNK = 1000
_FILE_MB = 100
_PICTURE = pa.struct({"bytes": pa.binary(), "path": pa.string()})
# LeRobot reads the tasks with pandas, and expects their texts as the index.
_TASK_INDEX = {
    "index_columns": ["task"],
    "columns": [
        {"name": "task_index", "pandas_type": "int64", "numpy_type": "int64", "metadata": None},
        {"name": "task", "pandas_type": "unicode", "numpy_type": "object", "metadata": None},
    ],
}


def _is_export(root: Path) -> bool:
    """Not once LeRobot has added episodes of its own to it."""
    with suppress(InputError, OSError, ValueError, KeyError, TypeError):
        last = max(read_json(root / INFO)["total_episodes"] - 1, 0)
        return (root / sidecar_path(last)).is_file()
    return False


_WRITTEN = (
    r"data/chunk-\d+/file-\d+\.parquet",
    r"meta/(info\.json|stats\.json|tasks\.parquet)",
    r"meta/episodes/chunk-000/file-000\.parquet",
    rf"meta/{sidecar.NAME}/episode_\d+\.safetensors",
)
KIND = OutputKind("an export for LeRobot", _is_export, dict.fromkeys(_WRITTEN, any_content))


def write(dataset: Dataset, root: Path, progress: Progress) -> None:
    """Write the dataset as the folder `root`."""
    rows: list[dict[str, Any]] = []
    stats: list[dict[str, Stats]] = []
    tables: list[pa.Table] = []
    first = files = 0
    assisted = any(episode.assisted for episode in dataset.episodes)
    for index, episode in enumerate(dataset.episodes):
        columns = _columns(episode, index, first) | intervention_column(episode, assisted)
        images = {key: episode.images[name] for name, key in camera_keys(episode.setup).items()}
        tables.append(_table(columns, images))
        stats.append(
            {key: column_stats(values) for key, values in columns.items()}
            | {key: image_stats(values) for key, values in images.items()}
        )
        chunk, file = divmod(files, _FILES_PER_CHUNK)
        rows.append(_row(episode, index, first, chunk, file, stats[-1]))
        _new_file(root / sidecar_path(index)).write_bytes(sidecar.pack(episode))
        first += len(episode)
        if first == dataset.steps or sum(table.nbytes for table in tables) > _FILE_MB << 20:
            _write_tables(root / _DATA_PATH.format(chunk_index=chunk, file_index=file), tables)
            tables, files = [], files + 1
        progress("Exporting", index + 1, len(dataset.episodes))
    tasks = pa.table({"task_index": [0], "task": [dataset.setup.task]})
    tasks = tasks.replace_schema_metadata({"pandas": json.dumps(_TASK_INDEX)})
    _write_tables(root / "meta/tasks.parquet", [tasks])
    _write_tables(root / "meta/episodes/chunk-000/file-000.parquet", [pa.Table.from_pylist(rows)])
    overall = {key: pooled([one[key] for one in stats]) for key in stats[0]}
    (root / "meta/stats.json").write_text(json.dumps(overall, indent=4))
    (root / INFO).write_text(json.dumps(_info(dataset, columns), indent=4))


def arrays(episode: Episode) -> dict[str, np.ndarray]:
    """The state (T, 8) and the actions (T, 7)."""
    state = np.column_stack([episode.pose, episode.gripper_width_m])
    return {STATE: state.astype(np.float32), ACTION: episode.action.astype(np.float32)}


def camera_keys(setup: Setup) -> dict[str, str]:
    """The feature that holds each camera's frames."""
    names = safe_names(setup.camera_names)
    return {name: f"observation.images.{safe}" for name, safe in names.items()}


def sidecar_path(episode_index: int) -> str:
    """Where an episode's sidecar lies in the folder."""
    return f"meta/{sidecar.NAME}/episode_{episode_index:06d}.safetensors"


def _columns(episode: Episode, index: int, first: int) -> dict[str, np.ndarray]:
    steps = np.arange(len(episode))
    return arrays(episode) | {
        "next.success": (steps == steps[-1]) & bool(episode.success),
        # LeRobot requires even steps. The real stamps are with the sidecar.
        "timestamp": (steps / episode.setup.actions.rate_hz).astype(np.float32),
        "frame_index": steps,
        "episode_index": np.full_like(steps, index),
        "index": first + steps,
        "task_index": np.zeros_like(steps),
    }


def _table(columns: Mapping[str, np.ndarray], images: Mapping[str, np.ndarray]) -> pa.Table:
    cells = {
        key: pa.FixedSizeListArray.from_arrays(one.ravel(), one.shape[1]) if one.ndim > 1 else one
        for key, one in columns.items()
    }
    for key, frames in images.items():
        files = (cv2.imencode(".png", frame[..., ::-1])[1].tobytes() for frame in frames)
        cells[key] = pa.array([{"bytes": file, "path": None} for file in files], _PICTURE)
    return pa.table(cells)


def _row(
    episode: Episode, index: int, first: int, chunk: int, file: int, stats: Mapping[str, Stats]
) -> dict[str, Any]:
    return {
        "episode_index": index,
        "tasks": [episode.setup.task],
        "length": len(episode),
        "data/chunk_index": chunk,
        "data/file_index": file,
        "dataset_from_index": first,
        "dataset_to_index": first + len(episode),
        **{f"stats/{key}/{name}": one for key in stats for name, one in stats[key].items()},
        "meta/episodes/chunk_index": 0,
        "meta/episodes/file_index": 0,
    }


def _info(dataset: Dataset, columns: Mapping[str, np.ndarray]) -> dict[str, Any]:
    setup, rate_hz = dataset.setup, dataset.setup.actions.rate_hz
    features = {
        key: {"dtype": one.dtype.name, "shape": one.shape[1:] or (1,), "names": _NAMES.get(key)}
        for key, one in columns.items()
    }
    for camera, key in zip(setup.cameras, camera_keys(setup).values(), strict=True):
        shape = (camera.size, camera.size, 3)
        features[key] = {"dtype": "image", "shape": shape, "names": ["height", "width", "channels"]}
    return {
        "codebase_version": "v3.0",
        "robot_type": setup.robot,
        "total_episodes": len(dataset.episodes),
        "total_frames": dataset.steps,
        "total_tasks": 1,
        "chunks_size": _FILES_PER_CHUNK,
        "data_files_size_in_mb": _FILE_MB,
        "video_files_size_in_mb": 2 * _FILE_MB,
        "fps": int(rate_hz) if rate_hz == int(rate_hz) else rate_hz,
        "splits": {"train": f"0:{len(dataset.episodes)}"},
        "data_path": _DATA_PATH,
        "video_path": None,
        "features": features,
    }


def _write_tables(path: Path, tables: list[pa.Table]) -> None:
    """Each becomes a row group, so that an episode can be read alone."""
    with pq.ParquetWriter(_new_file(path), tables[0].schema) as writer:
        for table in tables:
            writer.write_table(table)


def _new_file(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
