"""robosuite as it comes: the baseline for the speed of a `World`."""

from typing import Any

import numpy as np

from pes_models.dataset.episode import Setup
from pes_sim.tasks import ROBOTS, TASKS, require_simulated
from pes_sim.world.scenes import environment_class


class StockWorld:
    """The set-up's task, robot and unshifted cameras, with robosuite's defaults for all else."""

    def __init__(self, setup: Setup) -> None:
        require_simulated(setup)
        sizes = [camera.size for camera in setup.cameras]
        self._environment = environment_class(TASKS[setup.task].environment)(
            robots=setup.robot or ROBOTS[0],
            control_freq=setup.actions.rate_hz,
            camera_names=list(setup.camera_names),
            camera_heights=sizes,
            camera_widths=sizes,
            ignore_done=True,
            seed=0,
        )

    def step(self, action: np.ndarray) -> dict[str, Any]:
        """One `env.step` with an action (7,). Its observations include each camera's image."""
        # robosuite assumes that no other renderer has drawn since its last step.
        self._environment.sim._render_context_offscreen.gl_ctx.make_current()
        return self._environment.step(action)[0]

    def close(self) -> None:
        self._environment.sim._render_context_offscreen.gl_ctx.make_current()
        self._environment.close()
