"""Draws a MuJoCo scene off screen, from any view and at any size."""

import math
from typing import Any

import numpy as np

from pes_sim.rendering.cameras import Viewpoint
from pes_sim.rendering.gl import mujoco, open_gl

# Kept from the garbage collector, which would free textures in whichever context is current.
_open: set["Renderer"] = set()
_SPARE_GEOMS = 256
"""For sites and tendons."""


class Renderer:
    """An off-screen renderer. Use it from one thread, which its OpenGL context belongs to."""

    def __init__(
        self, model: Any, data: Any, fast: bool, pivot_m: tuple[float, float] = (0.0, 0.0)
    ) -> None:
        """Cameras orbit the vertical through `pivot_m`."""
        self._model, self._data, self._pivot_m = model, data, pivot_m
        self._gl = open_gl()
        _open.add(self)
        self._context: Any = None
        self._scene = mujoco.MjvScene(model, maxgeom=model.ngeom + _SPARE_GEOMS)
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self.options = mujoco.MjvOption()
        if fast:
            model.vis.quality.offsamples = 0
            model.vis.quality.shadowsize = 0
            model.vis.quality.numslices = 8
            model.vis.quality.numstacks = 2
            model.vis.quality.numquads = 1
            for flag in ("SHADOW", "REFLECTION", "SKYBOX"):
                self.show(flag, False)

    def show(self, effect: str, shown: bool) -> None:
        """Switch one of MuJoCo's rendering flags, such as SKYBOX."""
        self._scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{effect}")] = shown

    def upload(self, texture: int) -> None:
        """Draw with the pixels that the model now holds for that texture."""
        if self._context is not None:
            self._gl.make_current()
            mujoco.mjr_uploadTexture(self._model, self._context, texture)

    def intrinsics(self, view: Viewpoint, height: int, width: int) -> np.ndarray:
        """OpenCV's camera matrix (3, 3). The field of view spans the shorter side."""
        half_angle = math.radians(view.fov_deg or self._model.camera(view.camera).fovy[0]) / 2
        focal = min(height, width) / 2 / math.tan(half_angle)
        return np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])

    def draw(self, view: Viewpoint, height: int, width: int) -> np.ndarray:
        """An upright uint8 RGB picture (height, width, 3)."""
        self._gl.make_current()
        self._reserve(height, width)
        self._aim(view, widen=max(height / width, 1.0))
        viewport = mujoco.MjrRect(0, 0, width, height)
        picture = np.empty((height, width, 3), np.uint8)
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(picture, None, viewport, self._context)
        return picture[::-1].copy()

    def placed(self, view: Viewpoint) -> tuple[np.ndarray, np.ndarray]:
        """The camera's position (3,) and MuJoCo's axes for it (3, 3), in the world."""
        mount = self._data.camera(view.camera)
        return view.placed(mount.xpos.copy(), mount.xmat.reshape(3, 3).copy(), self._pivot_m)

    def nothing_drawn(self) -> np.ndarray:
        """Where the last picture shows sky or emptiness: bool (height, width)."""
        return self._depth_buffer() >= 1

    def depth_m(self) -> np.ndarray:
        """The last picture's exact depth along the camera's axis: float32 (height, width)."""
        eye = self._scene.camera[0]
        near, far = eye.frustum_near, eye.frustum_far
        return near / (1 - self._depth_buffer() * (1 - near / far))

    def close(self) -> None:
        if self._context is not None:
            self._gl.make_current()
            self._context.free()
            self._context = None
        self._gl.free()
        _open.discard(self)

    def _depth_buffer(self) -> np.ndarray:
        height, width = self._context.offHeight, self._context.offWidth
        depth = np.empty((height, width), np.float32)
        mujoco.mjr_readPixels(None, depth, mujoco.MjrRect(0, 0, width, height), self._context)
        return depth[::-1]

    def _aim(self, view: Viewpoint, widen: float) -> None:
        model, data = self._model, self._data
        lens, mount = model.camera(view.camera), data.camera(view.camera)
        self._camera.fixedcamid = lens.id
        mounted = mount.xpos.copy(), mount.xmat.copy(), lens.fovy.copy()
        position, axes = self.placed(view)
        mount.xpos, mount.xmat, lens.fovy = position, axes.ravel(), view.fov_deg or lens.fovy
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            model, data, self.options, None, self._camera, everything, self._scene
        )
        mount.xpos, mount.xmat, lens.fovy = mounted
        if widen > 1:
            for eye in self._scene.camera:
                eye.frustum_top *= widen
                eye.frustum_bottom *= widen

    def _reserve(self, height: int, width: int) -> None:
        buffer = self._model.vis.global_
        if self._context is None:
            buffer.offheight, buffer.offwidth = height, width
            self._context = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_50)
            mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        elif (height, width) != (self._context.offHeight, self._context.offWidth):
            mujoco.mjr_resizeOffscreen(width, height, self._context)
