"""Opens the Gymnasium environment of a scene, in one of its modes."""

from pathlib import Path
from typing import TYPE_CHECKING

from pes_models.extras import require_extra
from pes_models.rl.settings import EnvironmentConfig
from pes_sim.rl.tasks import find_task, require_mode

if TYPE_CHECKING:
    from pes_sim.rl.pixel_environment import PixelEnvironment


def open_environment(
    scene: EnvironmentConfig, mode: str = "train", backgrounds: Path | None = None
) -> "PixelEnvironment":
    """The environment in one mode. `backgrounds` is a folder of videos or pictures."""
    require_mode(scene.task, mode, backgrounds)
    require_extra("rl", "Reinforcement learning", "gymnasium", "mujoco", "dm_control", "metaworld")
    # First, since each of those libraries would choose an OpenGL of its own.
    import pes_sim.rendering.gl  # noqa: F401

    family = find_task(scene.task).family
    if family == "control":
        from pes_sim.rl.control_suite import ControlSuite

        return ControlSuite(scene, mode, backgrounds)
    if family == "duplo":
        from pes_sim.rl.duplo import ReachDuplo

        return ReachDuplo(scene, mode)
    if family == "drawer":
        from pes_sim.rl.drawer import Drawer

        return Drawer(scene, mode, backgrounds)
    from pes_sim.rl.gymnasium_adapter import GymnasiumEnvironment

    return GymnasiumEnvironment(scene)
