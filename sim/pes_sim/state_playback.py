"""Makes an episode of a raw demonstration by putting the world in each of its recorded states."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pes_models.dataset.episode import Episode
from pes_models.dataset.split import with_split
from pes_models.exchange.importer import DamagedEpisode, FieldError, convert_or_skip, trajectory_id
from pes_models.exchange.labels import Labeller
from pes_sim.raw_demonstration import RawDemonstration
from pes_sim.recording import observed_fields
from pes_sim.world import World

_SIZES = {"free": (7, 6), "ball": (4, 3)}
"""A joint's number of positions and of velocities, where they are not 1."""
_PARKED = ("Milk_joint0", "Bread_joint0", "Cereal_joint0")
"""PickPlaceCan keeps these objects out of sight, and this simulator leaves them out."""
_REMEDY = "Only robosuite's standard scene, with the robot's default gripper, can be drawn"


@dataclass(frozen=True)
class StatePlayback:
    """A `map_in_worlds` job that draws a demonstration. Its caller clips the labels."""

    file: Path
    labeller: Labeller
    targets_in_base: bool

    def __call__(self, world: World, raw: RawDemonstration) -> Episode | DamagedEpisode:
        return convert_or_skip(self.file, raw.name, partial(self._episode, world, raw))

    def _episode(self, world: World, raw: RawDemonstration) -> Episode:
        """It is successful if its last state is."""
        setup, scenes, seen = world.setup, _scenes(world, raw), []
        if not np.allclose(np.diff(raw.states[:, 0]), setup.actions.period_s, atol=1e-4):
            raise FieldError("states", f"are not evenly spaced at {setup.actions.rate_hz:g} Hz")
        for scene in scenes:
            world.restore(scene)
            seen.append(world.observe())
        observed = observed_fields(setup, seen)
        base_m = np.zeros(3) if self.targets_in_base else _position_m(world, "robot0_base")
        target, labels = self.labeller.label(raw.actions, observed["pose"], base_m)
        episode = Episode(
            id=trajectory_id(raw.actions, raw.states),
            **observed,
            target=target,
            action=labels,
            success=world.success(),
            scene=scenes[0],
        )
        return with_split(episode, bool(raw.held_out))


def _scenes(world: World, raw: RawDemonstration) -> list[dict[str, Any]]:
    for body, position_m in raw.body_positions_m.items():
        expected = _position_m(world, body)
        if not np.allclose(position_m, expected, atol=1e-4):
            problem = f"has '{body}' at {position_m}, not {expected}. {_REMEDY}"
            raise FieldError("model_file", problem)
    positions, velocities = _own_columns(world, raw)
    fixed = {
        "warm_start": [0.0] * velocities.shape[1],
        # robosuite's recorder restarts the controllers with the arm at rest and fingers half shut.
        "posture": world.environment.robots[0].init_qpos.tolist(),
        "fingers": [0.0],
        "half_sizes_m": raw.half_sizes_m,
    } | ({"fixtures": raw.fixtures} if raw.fixtures else {})
    rows = zip(positions.tolist(), velocities.tolist(), strict=True)
    return [{"qpos": qpos, "qvel": qvel, **fixed} for qpos, qvel in rows]


def _own_columns(world: World, raw: RawDemonstration) -> tuple[np.ndarray, np.ndarray]:
    """The positions (T, nq) and velocities (T, nv) of the joints that `world` has."""
    model = world.environment.sim.model
    names = [name for name, _ in raw.joints]
    kept = np.array([name not in _PARKED for name in names], dtype=bool)
    sizes = np.array([_SIZES.get(kind, (1, 1)) for _, kind in raw.joints], int).reshape(-1, 2)
    # robosuite 1.5 put the arm's name into the gripper's.
    own, theirs = (
        [name.replace("right_", "") for name in listed if name not in _PARKED]
        for listed in (model.joint_names, names)
    )
    same_sizes = tuple(sizes[kept].sum(axis=0)) == (model.nq, model.nv)
    if own != theirs or not same_sizes or raw.states.shape[1] != 1 + sizes.sum():
        raise FieldError(
            "states",
            f"with joints {', '.join(names)} do not fit '{world.setup.task}' with a "
            f"{world.setup.robot}. {_REMEDY}",
        )
    positions, velocities = np.hsplit(raw.states[:, 1:], [sizes[:, 0].sum()])
    return positions[:, np.repeat(kept, sizes[:, 0])], velocities[:, np.repeat(kept, sizes[:, 1])]


def _position_m(world: World, body: str) -> np.ndarray:
    model = world.environment.sim.model
    if body not in model.body_names:
        raise FieldError("model_file", f"has a '{body}', which this task has not. {_REMEDY}")
    return model.body_pos[model.body_name2id(body)]
