"""Imports MuJoCo with a headless OpenGL that works on this machine.

It chooses its OpenGL as it is imported, so the rest of the package takes it from here.
"""

import ctypes
import importlib.util
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from pes_models.errors import InputError, require_choice
from pes_models.extras import require_extra

_BACKENDS = ("egl", "osmesa")
_INSTALL = "`sudo apt-get install libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri`"
_PROBE = "import mujoco; c = mujoco.GLContext(8, 8); c.make_current(); c.free()"


def choose_gl() -> str:
    """The user's MUJOCO_GL, or else the first of EGL and OSMesa that gives a context."""
    if chosen := os.environ.get("MUJOCO_GL"):
        return require_choice("MUJOCO_GL", chosen.strip().lower(), (*_BACKENDS, "glfw"))
    for name in _BACKENDS:
        # A process can load only one OpenGL, so each is tried in a child.
        variables = os.environ | {"MUJOCO_GL": name, "PYOPENGL_PLATFORM": name}
        probe = subprocess.run([sys.executable, "-c", _PROBE], env=variables, capture_output=True)
        if probe.returncode == 0:
            return name
    raise InputError(
        "The simulator needs headless OpenGL, and neither EGL nor OSMesa works here. "
        f"Run {_INSTALL}."
    )


def _load_triton_before_mesa() -> None:
    """Both hold an LLVM. Loaded second, as by any torch optimiser, Triton's crashes the process."""
    triton = importlib.util.find_spec("triton")
    if triton and triton.origin:
        with suppress(OSError):
            ctypes.CDLL(str(Path(triton.origin).parent / "_C" / "libtriton.so"))


require_extra("sim", "The simulator", "mujoco")
_load_triton_before_mesa()
os.environ["MUJOCO_GL"] = _GL = choose_gl()
# Pictures this small are drawn sooner by the calling thread than by Mesa's thread pool.
os.environ.setdefault("LP_NUM_THREADS", "0")


def _unusable(error: Exception) -> InputError:
    return InputError(
        f"OpenGL does not work with MUJOCO_GL={_GL} ({error}). Unset MUJOCO_GL, or run {_INSTALL}."
    )


try:
    # MuJoCo's own default is a window, if the caller imported it before this module.
    _gl = importlib.import_module(f"mujoco.{_GL}")
except (ImportError, AttributeError, RuntimeError) as error:
    raise _unusable(error) from error

import mujoco  # noqa: E402

__all__ = ["mujoco", "open_gl"]


def open_gl() -> Any:
    """A new OpenGL context, with `make_current` and `free`."""
    # MuJoCo's destructor prints a traceback at exit, and for a context that failed to open.
    context = type("GLContext", (_gl.GLContext,), {"__del__": lambda context: None})
    try:
        return context(1, 1)
    except (ImportError, RuntimeError) as error:
        raise _unusable(error) from error
