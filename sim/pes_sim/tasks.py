"""The tasks, robots and render qualities on offer, and the check of a set-up against them.

A task is an entry in `TASKS`, and an expert in `experts/` that is listed in `EXPERTS` there. A new
scene goes in `world/scenes.py`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pes_models.dataset.episode import Episode, Setup
from pes_models.errors import InputError, require_choice
from pes_models.files.limits import require_input_size
from pes_models.robot.preprocess import DEFAULT_IMAGE_SIZE, Camera
from pes_sim.placements import SPREAD
from pes_sim.rendering.cameras import FIXED_CAMERAS, parse_cameras

ROBOTS = ("Panda", "UR5e")


@dataclass(frozen=True)
class Task:
    """A robosuite environment, where its objects start, and the time for a rollout.

    Attributes:
        half_sizes_m: Each box's range of half sizes.
        free_objects: The other loose objects, by robosuite's names.
        fixtures: The objects that are fixed to the world where they are placed.
        clutter: Fixtures that the task does not need, which stand on either side of the work.
        centre_m: The middle of the placements, in the world frame. Boxes stand on it, and other
            objects have their origin at its height.
        yaw_rad: The middle of the placements' headings.
        spread: How far either way from there an object may start: x, y and yaw.
        pivot_m: The (x, y) of the vertical axis that cameras orbit.
        cameras: The arena's fixed cameras.
        robots: Those that the expert can do the task with.
    """

    environment: str
    half_sizes_m: dict[str, tuple[float, float]]
    time_limit_s: float
    free_objects: tuple[str, ...] = ()
    fixtures: tuple[str, ...] = ()
    clutter: tuple[str, ...] = ()
    centre_m: tuple[float, float, float] = (0.0, 0.0, 0.8)
    yaw_rad: float = 0.0
    spread: tuple[float, float, float] = SPREAD
    pivot_m: tuple[float, float] = (0.0, 0.0)
    cameras: tuple[str, ...] = FIXED_CAMERAS
    robots: tuple[str, ...] = ROBOTS


TASKS = {
    "lift": Task("Lift", {"cube": (0.020, 0.022)}, time_limit_s=5.0),
    "stack": Task("Stack", {"cubeA": (0.020, 0.020), "cubeB": (0.025, 0.025)}, time_limit_s=10.0),
    "push": Task(
        "Push",
        {"cube": (0.020, 0.022)},
        time_limit_s=6.0,
        centre_m=(-0.06, 0.0, 0.8),
        # Far wider than the fingers, or one straight sweep would often meet the cube unseen.
        spread=(0.06, 0.15, 0.3),
    ),
    "can": Task(
        "PickPlaceCan",
        {},
        time_limit_s=15.0,
        free_objects=("Can",),
        centre_m=(0.1, -0.25, 0.86),
        # robosuite's own range: the whole bin but for a margin.
        spread=(0.11, 0.16, math.pi),
        pivot_m=(0.1, -0.25),
        cameras=("frontview", "agentview", "closeview", "birdview", "robot0_robotview"),
    ),
    "door": Task(
        "Door",
        {},
        time_limit_s=9.0,
        fixtures=("Door",),
        centre_m=(-0.12, -0.35, 1.1),
        yaw_rad=-math.pi / 2 - 0.125,
        spread=(0.08, 0.08, 0.125),
        pivot_m=(-0.08, -0.23),
        cameras=(*FIXED_CAMERAS, "closeview"),
        # Pointing at the door, the UR5e's wrist is singular.
        robots=("Panda",),
    ),
    "square": Task(
        "NutAssemblySquare",
        {},
        time_limit_s=15.0,
        free_objects=("SquareNut",),
        centre_m=(-0.07, 0.13, 0.83),
        # The handle points at the robot, or up to 80 degrees to either side.
        yaw_rad=math.pi,
        spread=(0.06, 0.08, 1.4),
        pivot_m=(0.08, 0.1),
        robots=("Panda",),
    ),
    "lift_cluttered": Task(
        "ClutteredLift",
        {"cube": (0.020, 0.022)},
        time_limit_s=5.0,
        clutter=("carton", "tin", "loaf", "lemon", "block", "card"),
    ),
}
RENDER_QUALITIES = ("fast", "full")
SCENE_CHANGES = ("lighting", "table", "background")


def sim_setup(
    task: str,
    cameras: Sequence[str],
    robot: str = "Panda",
    render_quality: str = "fast",
    size: int = DEFAULT_IMAGE_SIZE,
) -> Setup:
    """A checked set-up with the default actions, and images of `size` pixels a side."""
    require_input_size(size, "--size")
    sized = tuple(Camera(name, size) for name in cameras)
    setup = Setup(task, sized, robot=robot, render_quality=render_quality)
    require_simulated(setup)
    return setup


def require_simulated(setup: Setup) -> None:
    """Refuse a set-up that cannot be simulated. It loads no simulator, so it answers at once."""
    task = TASKS[require_choice("task", setup.task, TASKS)]
    robot = require_choice("robot", setup.robot or ROBOTS[0], ROBOTS)
    if robot not in task.robots:
        raise InputError(f"'{setup.task}' has no {robot}. Use {' or '.join(task.robots)}.")
    require_choice("render quality", setup.render_quality or RENDER_QUALITIES[0], RENDER_QUALITIES)
    if not setup.cameras:
        raise InputError("No camera was named. Give at least one, such as agentview.")
    parse_cameras(setup.camera_names, task.cameras)


def is_simulated(setup: Setup) -> bool:
    """Whether a set-up is the simulator's. A real rig's may only happen to have its names."""
    try:
        require_simulated(setup)
    except InputError:
        return False
    return setup.robot is not None


def can_be_scripted(episodes: Sequence[Episode]) -> bool:
    """Whether this simulator made these episodes, so that the experts' would fit with them."""
    return is_simulated(episodes[0].setup) and all(one.scene for one in episodes)


def with_cameras(setup: Setup, names: Sequence[str]) -> Setup:
    """`setup` with other cameras. Each slot keeps its image size, and new slots take the last."""
    sizes = [camera.size for camera in setup.cameras]
    cameras = (Camera(name, sizes[min(slot, len(sizes) - 1)]) for slot, name in enumerate(names))
    changed = replace(setup, cameras=tuple(cameras))
    require_simulated(changed)
    return changed
