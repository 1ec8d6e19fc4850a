"""Lift in a less kind scene: a wooden table, clutter on it, and a brick wall behind the robot."""

import xml.etree.ElementTree as ET
from typing import Any

from pes_sim.robosuite_loader import robosuite

# Each piece's MuJoCo shape, its size, the height of its middle, and one of robosuite's textures.
_PIECES = {
    "carton": ("box", "0.04 0.02 0.06", 0.06, "yellow-plaster"),
    "tin": ("cylinder", "0.03 0.05", 0.05, "brass-ambra"),
    "loaf": ("box", "0.04 0.025 0.02", 0.02, "bread"),
    "lemon": ("ellipsoid", "0.04 0.028 0.028", 0.028, "lemon"),
    "block": ("box", "0.025 0.025 0.035", 0.035, "blue-wood"),
    "card": ("box", "0.04 0.03 0.0005", 0.0005, "green-wood"),
}


class ClutteredLift(robosuite.Lift):
    """The clutter is solid, and fixed where a placement puts it."""

    def _load_model(self) -> None:
        super()._load_model()
        model = self.model
        model.mujoco_arena.table_visual.set("material", _material(model, "wood-tiles"))
        wall = {"type": "box", "size": "0.01 1 1", "pos": "-1 0 1", "contype": "0"}
        _add_geom(model.worldbody, "brick_wall", _material(model, "white-bricks"), wall)
        for name, (shape, size, height_m, texture) in _PIECES.items():
            body = ET.SubElement(model.worldbody, "body", name=f"{name}_main", pos="0 2 0")
            piece = {"type": shape, "size": size, "pos": f"0 0 {height_m}"}
            _add_geom(body, f"{name}_g0", _material(model, texture), piece)


def _add_geom(body: ET.Element, name: str, material: str, shape: dict[str, str]) -> None:
    ET.SubElement(body, "geom", shape, name=name, material=material, group="1")


def _material(model: Any, texture: str) -> str:
    name, file = f"clutter_{texture}", f"{robosuite.models.assets_root}/textures/{texture}.png"
    ET.SubElement(model.asset, "texture", name=name, file=file, type="cube")
    ET.SubElement(model.asset, "material", name=name, texture=name, specular="0.2")
    return name
