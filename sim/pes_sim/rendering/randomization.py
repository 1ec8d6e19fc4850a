"""Scene randomisation for evaluation: lighting, table and background, drawn by placement."""

import colorsys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pes_models.augment.pictures import read_picture
from pes_models.errors import InputError
from pes_sim.rendering.renderer import Renderer
from pes_sim.rendering.textures import Texture
from pes_sim.robosuite_loader import robosuite
from pes_sim.tasks import SCENE_CHANGES

BRIGHTNESS = (0.4, 1.6)
TINT = (0.6, 1.0)
ELEVATION_DEG = (30, 80)
SATURATION, VALUE = (0.3, 0.8), (0.4, 1.0)
SURFACES = (
    *("blue-wood", "brass-ambra", "bread", "cereal", "clay", "dark-wood", "dirt", "gray-felt"),
    *("green-wood", "lemon", "pink-plaster", "soda", "white-bricks", "wood-tiles"),
    *("wood-varnished-panels", "yellow-plaster"),
)
"""Photographs that come with robosuite."""
_SURFACE_SIDE = 256


class SceneRandomizer:
    """Applies some of `SCENE_CHANGES` to a model."""

    def __init__(self, model: Any, renderer: Renderer, changes: Sequence[str]) -> None:
        self._model, self._changes = model, changes
        headlight = model.vis.headlight
        lamps = (model.light_diffuse, model.light_specular, headlight.ambient, headlight.diffuse)
        self._lamps = [(lamp, lamp.copy()) for lamp in lamps]
        names = [model.geom(index).name for index in range(model.ngeom)]
        if "table" in changes and "table_visual" not in names:
            raise InputError("This task's arena has no table to recolour. Leave `table` out.")
        room = ("floor", "wall_rear_visual") if "background" in changes else ()
        self._room = [Texture.of_geom(model, names.index(name), renderer) for name in room]

    def draw(self, placement: int) -> None:
        """A change looks the same on a placement whichever others come with it."""
        model = self._model
        lighting, table, room = np.random.default_rng(placement).spawn(len(SCENE_CHANGES))
        if "lighting" in self._changes:
            gain = lighting.uniform(*BRIGHTNESS) * lighting.uniform(*TINT, 3)
            for lamp, stock in self._lamps:
                lamp[:] = gain * stock
            up, turn = np.radians([lighting.uniform(*ELEVATION_DEG), lighting.uniform(0, 360)])
            model.light_dir[:] = np.cos(up) * np.cos(turn), np.cos(up) * np.sin(turn), -np.sin(up)
        if "table" in self._changes:
            hsv = (table.random(), table.uniform(*SATURATION), table.uniform(*VALUE))
            model.geom("table_visual").rgba[:3] = colorsys.hsv_to_rgb(*hsv)
        folder = Path(robosuite.models.assets_root) / "textures"
        for texture in filter(None, self._room):
            texture.replace(read_picture(folder / f"{room.choice(SURFACES)}.png", _SURFACE_SIDE))
