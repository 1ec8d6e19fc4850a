"""Changes the pixels of a MuJoCo model's textures."""

from typing import Any

import cv2
import numpy as np

from pes_sim.rendering.gl import mujoco
from pes_sim.rendering.renderer import Renderer


class Texture:
    """One texture of a model. Each change starts from the pixels that the model came with."""

    def __init__(self, model: Any, index: int, renderer: Renderer) -> None:
        shape = (model.tex_height[index], model.tex_width[index], model.tex_nchannel[index])
        self._pixels = model.tex_data[model.tex_adr[index] :][: np.prod(shape)].reshape(shape)
        self._stock = self._pixels[..., :3].copy()
        self._index, self._renderer = index, renderer

    @classmethod
    def of_geom(cls, model: Any, geom: int, renderer: Renderer) -> "Texture | None":
        material, role = model.geom_matid[geom], mujoco.mjtTextureRole.mjTEXROLE_RGB
        index = model.mat_texid[material, role] if material >= 0 else -1
        return cls(model, index, renderer) if index >= 0 else None

    @classmethod
    def of_sky(cls, model: Any, renderer: Renderer) -> "Texture":
        index = np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX)[0]
        return cls(model, index, renderer)

    def offset_colour(self, offset: np.ndarray, darkest_stays: bool = False) -> None:
        """Add an RGB `offset`, in units of full brightness. With `darkest_stays` it fades in from
        black to the top of a gradient, as if only that end had been given another colour."""
        levels = np.arange(256.0)[:, None]
        top = np.percentile(self._stock[::16, ::16], 95, axis=(0, 1)).clip(min=1)
        share = np.minimum(levels / top, 1) if darkest_stays else 1.0
        table = (levels + 255 * offset * share).clip(0, 255).astype(np.uint8)
        self._set(cv2.LUT(self._stock, table[None]))

    def replace(self, picture: np.ndarray) -> None:
        """Stretch uint8 RGB over each face."""
        height, width = self._stock.shape[:2]
        faces = 6 if height == 6 * width else 1
        face = cv2.resize(picture, (width, height // faces), interpolation=cv2.INTER_AREA)
        self._set(np.tile(face, (faces, 1, 1)))

    def _set(self, pixels: np.ndarray) -> None:
        self._pixels[..., :3] = pixels
        self._renderer.upload(self._index)
