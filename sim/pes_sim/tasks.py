"""The tasks, robots and render qualities on offer, and the check of a set-up against them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pes_models.episode import Setup
from pes_models.errors import InputError, require_choice
from pes_models.preprocess import Camera
from pes_sim.cameras import parse_cameras


@dataclass(frozen=True)
class Task:
    """A robosuite environment, each box's range of half sizes, and the time for a rollout."""

    environment: str
    half_sizes_m: dict[str, tuple[float, float]]
    time_limit_s: float


TASKS = {
    "lift": Task("Lift", {"cube": (0.020, 0.022)}, time_limit_s=5.0),
    "stack": Task("Stack", {"cubeA": (0.020, 0.020), "cubeB": (0.025, 0.025)}, time_limit_s=10.0),
}
ROBOTS = ("Panda", "UR5e")
RENDER_QUALITIES = ("fast", "full")


def sim_setup(
    task: str, cameras: Sequence[str], robot: str = "Panda", render_quality: str = "fast"
) -> Setup:
    """A checked set-up with the default image size and actions."""
    setup = Setup(task, tuple(map(Camera, cameras)), robot=robot, render_quality=render_quality)
    require_simulated(setup)
    return setup


def require_simulated(setup: Setup) -> None:
    """Refuse a set-up that cannot be simulated. It loads no simulator, so it answers at once."""
    require_choice("task", setup.task, TASKS)
    require_choice("robot", setup.robot or ROBOTS[0], ROBOTS)
    require_choice("render quality", setup.render_quality or RENDER_QUALITIES[0], RENDER_QUALITIES)
    if not setup.cameras:
        raise InputError("No camera was named. Give at least one, such as agentview.")
    parse_cameras(setup.camera_names)


def with_cameras(setup: Setup, names: Sequence[str]) -> Setup:
    """`setup` with other cameras. Each slot keeps its image size, and new slots take the last."""
    sizes = [camera.size for camera in setup.cameras]
    cameras = (Camera(name, sizes[min(slot, len(sizes) - 1)]) for slot, name in enumerate(names))
    changed = replace(setup, cameras=tuple(cameras))
    require_simulated(changed)
    return changed
