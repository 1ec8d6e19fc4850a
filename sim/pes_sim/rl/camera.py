"""One camera on a MuJoCo scene, with a picture in place of the sky if one is given."""

from typing import Any

import cv2
import numpy as np

from pes_models.rl.settings import EnvironmentConfig
from pes_sim.rendering.cameras import Viewpoint
from pes_sim.rendering.renderer import Renderer

HIDDEN_GROUP = 5
"""Geoms in it are not drawn."""
OVERSAMPLING = 2
"""In place of OpenGL's own smoothing, which would blend edges with a sky that is then replaced."""


class SceneCamera:
    """A camera that draws the agent's frames. A backdrop is uint8 RGB (side, side, 3)."""

    def __init__(
        self, model: Any, data: Any, camera: str, scene: EnvironmentConfig, sky: bool = True
    ) -> None:
        model.vis.quality.offsamples = 0
        self.renderer = Renderer(model, data, fast=scene.render_quality == "fast")
        self.renderer.show("SKYBOX", sky)
        self.side = OVERSAMPLING * scene.image_size
        self._view, self._size = Viewpoint(camera), scene.image_size

    def draw(self, backdrop: np.ndarray | None = None) -> np.ndarray:
        picture = self.renderer.draw(self._view, self.side, self.side)
        if backdrop is not None:
            np.copyto(picture, backdrop, where=self.renderer.nothing_drawn()[..., None])
        return cv2.resize(picture, (self._size, self._size), interpolation=cv2.INTER_AREA)
