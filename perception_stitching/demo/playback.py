"""Runs a recorded trial again in the simulator, so that it can be drawn larger."""

from collections.abc import Iterator

from pes_models.dataset.episode import Episode
from pes_models.robot.actions import gripper_closes
from pes_models.robot.geometry import Pose
from pes_sim.world import World


def played(world: World, trial: Episode) -> Iterator[int]:
    """Yield each step's number, with the world as that step saw it, and then take its command."""
    assert trial.scene, "the sim bridge gives every trial a scene"
    world.restore(trial.scene)
    closed = False
    for step, (target, action) in enumerate(zip(trial.target, trial.action, strict=True)):
        yield step
        closed = gripper_closes(action[6], closed)
        world.step(Pose.from_array(target), closed)
