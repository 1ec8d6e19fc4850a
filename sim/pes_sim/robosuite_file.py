"""Reads the raw demonstration files of robosuite 1.4 and 1.5: states and actions, no images."""

import json
import re
import xml.etree.ElementTree as ET
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from pes_models.actions import ACTION_SIZE, ActionSpec
from pes_models.episode import Setup
from pes_models.errors import InputError, require_choice
from pes_sim.tasks import TASKS, sim_setup

VERSIONS = ("1.4", "1.5")


@dataclass(frozen=True, eq=False)
class RawDemonstration:
    """T steps of MuJoCo's state, each with the action that followed it.

    Attributes:
        states: (T, 1 + nq + nv) time, positions and velocities.
        actions: (T, 7) in [-1, 1].
        clipped: The number of steps whose action was outside that range.
        keeps_orientation: Whether an action that does not turn keeps the last target's
            orientation, as in robosuite 1.4, and not the measured one.
        joints: The model's joint names, in the order of the state.
        body_positions_m: Where the model has the robot's base and the table.
    """

    name: str
    states: np.ndarray
    actions: np.ndarray
    clipped: int
    keeps_orientation: bool
    joints: list[str]
    half_sizes_m: dict[str, list[float]]
    body_positions_m: dict[str, list[float]]


def is_robosuite_file(path: Path) -> bool:
    if not (path.is_file() and h5py.is_hdf5(path)):
        return False
    with _open(path) as file:
        return "data" in file and "env_info" in file["data"].attrs


def read_robosuite_file(
    path: Path, cameras: Sequence[str], render_quality: str
) -> tuple[Setup, list[RawDemonstration]]:
    """The file's task, robot and action scale with these cameras, and its demonstrations."""
    with _open(path) as file:
        try:
            return _read(file["data"], cameras, render_quality)
        except (OSError, LookupError, ValueError, TypeError, AttributeError, SyntaxError) as error:
            raise _damaged(path, error) from error


def _open(path: Path) -> h5py.File:
    try:
        return h5py.File(path, "r", locking=False)
    except OSError as error:
        raise _damaged(path, error) from error


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is damaged or truncated ({error}). Copy or record it again.")


def _read(
    data: h5py.Group, cameras: Sequence[str], render_quality: str
) -> tuple[Setup, list[RawDemonstration]]:
    version = ".".join(_text(data.attrs["repository_version"]).split(".")[:2])
    require_choice("robosuite version", version, VERSIONS)
    info = json.loads(data.attrs["env_info"])
    tasks = {task.environment: name for name, task in TASKS.items()}
    task = tasks[require_choice("robosuite environment", info["env_name"], tasks)]
    robot = "+".join(np.atleast_1d(info["robots"]))
    setup = sim_setup(task, cameras, robot, render_quality)
    actions = _action_scale(info.get("controller_configs") or {})
    names = sorted(data, key=lambda name: [*map(int, re.findall(r"\d+", name))])
    demonstrations = [_demonstration(name, data[name], task, version) for name in names]
    if not demonstrations:
        raise ValueError("it holds no demonstrations")
    periods_s = np.concatenate([np.diff(raw.states[:, 0]) for raw in demonstrations])
    if len(periods_s) == 0 or periods_s.min() <= 0 or np.ptp(periods_s) > 1e-4:
        raise ValueError("its states are not evenly spaced in time")
    actions = replace(actions, rate_hz=round(1 / float(periods_s.mean()), 3))
    return replace(setup, actions=actions), demonstrations


def _action_scale(config: dict[str, Any]) -> ActionSpec:
    """From 1.4's flat controller settings, or 1.5's, which are nested by body part."""
    for key in ("body_parts", "arms", "right"):
        config = config.get(key, config)
    kind = config.get("type", "OSC_POSE")
    if not config.get("control_delta", True) or config.get("input_type", "delta") != "delta":
        kind = f"absolute {kind}"
    if config.get("impedance_mode", "fixed") != "fixed":
        kind = f"variable-impedance {kind}"
    if kind != "OSC_POSE":
        raise InputError(
            f"The demonstrations were made with the {kind} controller, whose actions are not pose "
            "deltas. Record them with robosuite's default, OSC_POSE."
        )
    high = np.broadcast_to(config.get("output_max", [0.05] * 3 + [0.5] * 3), 6)
    unit_input = np.all(np.equal(config.get("input_max", 1), 1)) and np.all(
        np.equal(config.get("input_min", -1), -1)
    )
    symmetric = np.allclose(config.get("output_min", -high), -high)
    if not (unit_input and symmetric and high.min() > 0) or np.ptp(high[:3]) or np.ptp(high[3:]):
        raise InputError(
            "The demonstrations' controller scales its axes or directions differently. Only "
            "inputs in [-1, 1], with one scale for position and one for rotation, can be imported."
        )
    return ActionSpec(float(high[0]), float(high[3]))


def _demonstration(name: str, group: h5py.Group, task: str, version: str) -> RawDemonstration:
    states, actions = group["states"][()], group["actions"][()]
    if states.ndim != 2 or len(states) == 0 or actions.shape != (len(states), ACTION_SIZE):
        raise ValueError(f"{name} has states {states.shape} and actions {actions.shape}")
    if not (np.isfinite(states).all() and np.isfinite(actions).all()):
        raise ValueError(f"{name} holds a NaN or an infinity")
    # The model is only read, never compiled: its asset paths belong to another machine.
    model = ET.fromstring(_text(group.attrs["model_file"])).findall("worldbody")[0]

    def vector(tag: str, element_name: str, attribute: str) -> list[float]:
        element = model.find(f".//{tag}[@name='{element_name}']")
        if element is None:
            raise ValueError(f"the model of {name} has no {tag} '{element_name}'")
        x, y, z = map(float, element.get(attribute, "0 0 0").split())
        return [x, y, z]

    return RawDemonstration(
        name=name,
        states=states,
        actions=np.clip(actions, -1, 1),
        clipped=int((np.abs(actions) > 1).any(axis=1).sum()),
        keeps_orientation=version == "1.4",
        joints=[part.get("name", "") for part in model.iter() if part.tag.endswith("joint")],
        half_sizes_m={box: vector("geom", f"{box}_g0", "size") for box in TASKS[task].half_sizes_m},
        body_positions_m={body: vector("body", body, "pos") for body in ("robot0_base", "table")},
    )


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)
