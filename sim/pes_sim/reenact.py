"""Makes an episode of a raw demonstration by putting the world in each of its recorded states."""

from typing import Any

import numpy as np

from pes_models.actions import gripper_closes
from pes_models.episode import Episode
from pes_models.errors import InputError
from pes_models.geometry import Pose
from pes_sim.recording import Step, assemble
from pes_sim.robosuite_file import RawDemonstration
from pes_sim.world import World


def reenact(world: World, raw: RawDemonstration) -> Episode:
    """The episode is successful if its last state is."""
    _require_same_model(world, raw)
    steps: list[Step] = []
    start = _scene(world, raw, 0)
    world.restore(start)
    target, closed = world.pose(), False
    for index, action in enumerate(raw.actions):
        world.restore(_scene(world, raw, index))
        seen = world.observe()
        asked = world.setup.actions.target(action, seen.pose, target)
        keeps = raw.keeps_orientation and not action[3:6].any()
        target = Pose(asked.position, target.quaternion) if keeps else asked
        closed = gripper_closes(action[6], closed)
        steps.append(Step(seen, target, np.append(action[:6], 1.0 if closed else -1.0)))
    return assemble(world.setup, steps, start, world.success())


def _scene(world: World, raw: RawDemonstration, index: int) -> dict[str, Any]:
    model, arm = world.environment.sim.model, world.environment.robots[0].init_qpos
    return {
        "qpos": raw.states[index, 1 : 1 + model.nq].tolist(),
        "qvel": raw.states[index, 1 + model.nq :].tolist(),
        "warm_start": [0.0] * model.nv,
        # robosuite's recorder restarts the controllers with the arm at rest and fingers half shut.
        "posture": arm.tolist(),
        "fingers": [0.0],
        "half_sizes_m": raw.half_sizes_m,
    }


def _require_same_model(world: World, raw: RawDemonstration) -> None:
    model = world.environment.sim.model
    # robosuite 1.5 put the arm's name into the gripper's.
    own, theirs = (
        [name.replace("right_", "") for name in names] for names in (model.joint_names, raw.joints)
    )
    remedy = "Only robosuite's standard scene, with the robot's default gripper, can be imported."
    if own != theirs or raw.states.shape[1] != 1 + model.nq + model.nv:
        raise InputError(
            f"The states of {raw.name}, with joints {', '.join(raw.joints)}, do not fit "
            f"'{world.setup.task}' with a {world.setup.robot}. {remedy}"
        )
    for body, position in raw.body_positions_m.items():
        expected = model.body_pos[model.body_name2id(body)]
        if not np.allclose(position, expected, atol=1e-4):
            raise InputError(f"{raw.name} has '{body}' at {position}, not {expected}. {remedy}")
