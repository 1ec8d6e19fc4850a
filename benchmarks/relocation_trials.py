"""Seeded random moves of a simulated camera, each with its two snapshots and the true answer."""

from dataclasses import dataclass, replace

import numpy as np

from perception_stitching.operations.sim_snapshot import FRAME_SIZE, sim_snapshot
from pes_calibration.restore.registration.rigid import from_pose
from pes_calibration.restore.snapshot import Snapshot
from pes_sim.placements import training_placement, unseen_placement
from pes_sim.tasks import sim_setup
from pes_sim.world import World

OTHER_CAMERA = "frontview"
# Each task's moving camera, and the widest orbit in degrees that restoration is meant for.
SCENES = {
    "lift": ("agentview", 65),
    "stack": ("agentview", 65),
    "push": ("agentview", 50),
    "can": ("agentview", 50),
    "door": ("closeview", 50),
    "lift_cluttered": ("agentview", 50),
}
_TASKS = ("lift", "stack", *SCENES)
KINDS = ("in range", "beyond", "arm elsewhere")
_KIND_OF = (0, 0, 1, 0, 2)
_ARM_REACH_M = ((-0.08, -0.15, -0.12), (0.12, 0.15, 0.08))


@dataclass(frozen=True)
class Trial:
    seed: int
    index: int
    task: str
    kind: str
    camera: str
    moved: str


def trial(seed: int, index: int) -> Trial:
    rng = np.random.default_rng([seed, index])
    task, kind = _TASKS[index % len(_TASKS)], KINDS[_KIND_OF[index % len(_KIND_OF)]]
    camera, widest = SCENES[task]
    orbit = rng.uniform(widest, 180) if kind == "beyond" else widest * rng.random() ** 0.5
    if kind == "beyond" and rng.random() < 0.3:
        # From these, a square table looks as it did.
        orbit = rng.choice([90, 180])
    extras = {
        rng.choice(["up", "back"]): rng.uniform(-15, 15),
        "tilt": rng.uniform(-8, 8),
        "roll": rng.uniform(-15, 15),
        "fov": rng.uniform(40, 65),
    }
    shifts = {"orbit": orbit * rng.choice([-1, 1])} | (extras if rng.random() < 0.75 else {})
    moved = camera + "".join(f"+{name}{amount:.1f}" for name, amount in shifts.items())
    return Trial(seed, index, task, kind, camera, moved)


def world_for(task: str) -> World:
    quality = "full" if task == "lift_cluttered" else "fast"
    return World(sim_setup(task, [OTHER_CAMERA], render_quality=quality))


def snapshots(world: World, trial: Trial) -> tuple[Snapshot, Snapshot, np.ndarray]:
    """The old and the new snapshot, with the objects at other places, and `old_from_new`."""
    before, after = (
        pick(trial.seed, trial.index) for pick in (training_placement, unseen_placement)
    )
    old = sim_snapshot(world, [OTHER_CAMERA, trial.camera], before)
    new = sim_snapshot(world, [OTHER_CAMERA, trial.moved], after)
    if trial.kind == "arm elsewhere":
        new = _with_arm_elsewhere(world, new, np.random.default_rng(after))
    return (
        old,
        new,
        from_pose(world.camera_pose(trial.camera).inverse() @ world.camera_pose(trial.moved)),
    )


def _with_arm_elsewhere(world: World, snapshot: Snapshot, rng: np.random.Generator) -> Snapshot:
    # An arm that is only a little off misleads more than one that is far off.
    share = rng.choice([0.15, 0.4, 1.0])
    offset_m, turn_rad = rng.uniform(*_ARM_REACH_M), (0, 0, rng.uniform(-0.5, 0.5))
    goal = world.pose().moved(share * offset_m, share * np.array(turn_rad))
    for _ in range(25):
        world.step(goal, closed=False)
    cameras = {}
    for name, camera in snapshot.cameras.items():
        color, depth_mm = world.frame_with_depth(name, FRAME_SIZE)
        cameras[name] = replace(camera, color=color, depth_mm=depth_mm)
    return replace(snapshot, cameras=cameras, tool_pose=world.pose())
