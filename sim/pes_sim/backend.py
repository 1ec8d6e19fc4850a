"""Imports MuJoCo and robosuite quietly, with a headless OpenGL that works on this machine.

Both choose their OpenGL as they are imported, so the rest of the package takes them from here.
"""

import importlib.util
import logging
import os
import subprocess
import sys

from pes_models.errors import InputError

_PROBE = "import mujoco; c = mujoco.GLContext(8, 8); c.make_current(); c.free()"


def choose_gl() -> str:
    """The user's MUJOCO_GL, or else the first of EGL and OSMesa that gives a context."""
    if chosen := os.environ.get("MUJOCO_GL"):
        return chosen
    for name in ("egl", "osmesa"):
        # A process can load only one OpenGL, so each is tried in a child.
        variables = os.environ | {"MUJOCO_GL": name, "PYOPENGL_PLATFORM": name}
        probe = subprocess.run([sys.executable, "-c", _PROBE], env=variables, capture_output=True)
        if probe.returncode == 0:
            return name
    raise InputError(
        "The simulator needs headless OpenGL, and neither EGL nor OSMesa works here. "
        "Run `sudo apt-get install libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri`."
    )


if not all(map(importlib.util.find_spec, ("mujoco", "robosuite", "fast_simplification"))):
    raise InputError(
        "The simulator is not installed. Run `pip install 'perception_stitching[sim]'`."
    )

os.environ["MUJOCO_GL"] = choose_gl()
# Pictures this small are drawn sooner by the calling thread than by Mesa's thread pool.
os.environ.setdefault("LP_NUM_THREADS", "0")
# A filter, because robosuite sets its logger's level as it is imported.
logging.getLogger("robosuite_logs").addFilter(lambda record: record.levelno >= logging.ERROR)

import mujoco  # noqa: E402
import robosuite  # noqa: E402

__all__ = ["mujoco", "robosuite"]
