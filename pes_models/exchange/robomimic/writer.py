"""Writes a dataset as one robomimic HDF5 file."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from pes_models.dataset.episode import Episode, Setup
from pes_models.dataset.folder import Dataset
from pes_models.dataset.split import is_held_out
from pes_models.exchange import sidecar
from pes_models.exchange.recording import intervention_column, safe_names
from pes_models.exchange.robomimic.environment import (
    ENVIRONMENTS,
    HAND_FROM_SITE,
    PANDA_PADS_M,
    ROBOSUITE_TYPE,
)
from pes_models.exchange.robomimic.hdf5_output import hdf5_writer
from pes_models.files.output_kinds import OutputKind
from pes_models.progress import Progress
from pes_models.robot.actions import ActionSpec
from pes_models.robot.geometry import Pose

POSITION = "obs/robot0_eef_pos"
QUATERNION = "obs/robot0_eef_quat"
GRIPPER_JOINTS = "obs/robot0_gripper_qpos"
_GYM_TYPE = 2


def _is_export(path: Path) -> bool:
    with suppress(OSError), h5py.File(path, "r", locking=False) as file:
        return f"data/demo_0/{sidecar.NAME}" in file
    return False


KIND = OutputKind("a dataset that `pes export` wrote for robomimic", _is_export)


def write(dataset: Dataset, path: Path, progress: Progress) -> None:
    """Write the dataset as the file `path`."""
    assisted = any(episode.assisted for episode in dataset.episodes)
    with hdf5_writer(path) as add:
        for index, episode in enumerate(dataset.episodes):
            add(_write_demo, index, episode, assisted)
            progress("Exporting", index + 1, len(dataset.episodes))
        add(_write_summary, dataset)


def arrays(episode: Episode) -> dict[str, np.ndarray]:
    """The state and actions (T, ...). Those of robosuite's own tasks are in robosuite's frames."""
    pose, width_m = episode.pose, episode.gripper_width_m
    if _is_stock(episode.setup):
        world_from_base = Pose(np.array(ENVIRONMENTS[episode.setup.task][1]))
        site_from_hand = HAND_FROM_SITE.inverse()
        hands = (world_from_base @ Pose.from_array(row) @ site_from_hand for row in pose)
        pose, width_m = np.array([hand.as_array() for hand in hands]), width_m + PANDA_PADS_M
    return {
        POSITION: pose[:, :3],
        QUATERNION: pose[:, 3:],
        GRIPPER_JOINTS: np.column_stack([width_m / 2, -width_m / 2]),
        "actions": episode.action,
    }


def camera_keys(setup: Setup) -> dict[str, str]:
    """The array that holds each camera's frames."""
    return {name: f"obs/{safe}_image" for name, safe in safe_names(setup.camera_names).items()}


def _write_summary(file: h5py.File, dataset: Dataset) -> None:
    file["data"].attrs.update(total=dataset.steps, env_args=json.dumps(_environment(dataset.setup)))
    masks: dict[str, list[str]] = {}
    for index, episode in enumerate(dataset.episodes):
        if is_held_out(episode) or episode.usable:
            masks.setdefault("valid" if is_held_out(episode) else "train", []).append(
                f"demo_{index}"
            )
    for mask, names in masks.items():
        file[f"mask/{mask}"] = np.array(names, dtype="S")


def _write_demo(file: h5py.File, index: int, episode: Episode, marked: bool) -> None:
    group, steps = file.create_group(f"data/demo_{index}"), len(episode)
    group.attrs["num_samples"] = steps
    images = {key: episode.images[name] for name, key in camera_keys(episode.setup).items()}
    for key, values in (arrays(episode) | intervention_column(episode, marked) | images).items():
        chunks = (1, *values.shape[1:]) if key in images else None
        group.create_dataset(key, data=values, chunks=chunks, compression=chunks and "lzf")
        if key.startswith("obs/"):
            _write_next(group, key)
    last = np.arange(steps) == steps - 1
    group["dones"] = last.astype(np.int64)
    group["rewards"] = last * float(bool(episode.success))
    # Rows, since the limit on an episode's steps applies to every array's first axis.
    group[sidecar.NAME] = np.frombuffer(sidecar.pack(episode), np.uint8)[None]


def _write_next(group: h5py.Group, key: str) -> None:
    """`next_obs` is a view of `obs` one step on, which takes no space. The last step repeats."""
    stored = group[key]
    source = h5py.VirtualSource(".", stored.name, stored.shape, stored.dtype)
    layout = h5py.VirtualLayout(stored.shape, stored.dtype)
    if len(stored) > 1:
        layout[:-1] = source[1:]
    layout[-1:] = source[-1:]
    group.create_virtual_dataset(f"next_{key}", layout)


def _is_stock(setup: Setup) -> bool:
    """Whether robosuite's own environment, with its default controller, gives these data."""
    default = ActionSpec(rate_hz=setup.actions.rate_hz)
    return setup.task in ENVIRONMENTS and setup.robot == "Panda" and setup.actions == default


def _environment(setup: Setup) -> dict[str, Any]:
    settings: dict[str, Any] = {"control_freq": setup.actions.rate_hz}
    if not _is_stock(setup):
        return {"env_name": setup.task, "type": _GYM_TYPE, "env_kwargs": settings}
    settings |= {
        "robots": [setup.robot],
        "camera_names": list(setup.camera_names),
        "camera_heights": [camera.size for camera in setup.cameras],
        "camera_widths": [camera.size for camera in setup.cameras],
    }
    name = ENVIRONMENTS[setup.task][0]
    return {"env_name": name, "env_version": "1.5", "type": ROBOSUITE_TYPE, "env_kwargs": settings}
