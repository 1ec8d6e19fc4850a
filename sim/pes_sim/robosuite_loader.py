"""Imports robosuite quietly, once MuJoCo has an OpenGL, since it too chooses one on import."""

import logging

from pes_models.extras import require_extra

require_extra("sim", "The simulator", "mujoco", "robosuite", "fast_simplification")
# A filter, because robosuite sets its logger's level as it is imported.
logging.getLogger("robosuite_logs").addFilter(lambda record: record.levelno >= logging.ERROR)

from pes_sim.rendering.gl import mujoco  # noqa: E402

# isort: split
import robosuite  # noqa: E402

__all__ = ["mujoco", "robosuite"]
