"""The before-and-after picture by which a person judges a relocation."""

import io

import cv2
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from pes_calibration.restore.location import ViewLost
from pes_calibration.restore.relocation import Relocation
from pes_models.files.output_kinds import OutputKind, begins
from pes_models.files.video import captioned, tiled
from pes_models.robot.frame import Frame

BEFORE_AND_AFTER = OutputKind(
    "a before-and-after picture", begins(rb"\x89PNG\r\n.{0,64}pes relocate")
)
_PANEL_WIDTH = 400
_NOTHING = 64


def before_and_after(relocation: Relocation) -> np.ndarray:
    """RGB, with a row for each camera: its old view, its new one, and the restored one."""
    panels = []
    for name, present in relocation.pairs.items():
        old, new = relocation.old.cameras[name].color, relocation.new.cameras[present].color
        panels += [
            _panel(old, f"Before: {name}"),
            _panel(new, f"Now: {present}"),
            _panel(*_outcome(relocation, name)),
        ]
    return tiled(panels, columns=3, gap=4)


def picture_png(picture: np.ndarray) -> bytes:
    """A file of the kind BEFORE_AND_AFTER, which a later relocation may replace."""
    mark, content = PngInfo(), io.BytesIO()
    mark.add_text("Software", "pes relocate")
    Image.fromarray(picture).save(content, "PNG", pnginfo=mark)
    return content.getvalue()


def _outcome(relocation: Relocation, name: str) -> tuple[np.ndarray, str]:
    blank = np.full_like(relocation.old.cameras[name].color, _NOTHING)
    if name in relocation.doubts:
        return blank, "Not located"
    now = relocation.new.cameras[relocation.pairs[name]]
    if relocation.locations[name].method is None:
        return now.color, "On the wrist: left as it is" if now.on_wrist else "Has not moved"
    frames = {key: Frame(one.color, one.depth_mm) for key, one in relocation.new.cameras.items()}
    try:
        return relocation.located.restorer(name)(frames), "Restored: the old view of the scene now"
    except ViewLost:
        return blank, "Located, but cannot be redrawn"


def _panel(image: np.ndarray, caption: str) -> np.ndarray:
    size = _PANEL_WIDTH, max(round(_PANEL_WIDTH * image.shape[0] / image.shape[1]), 1)
    return captioned(cv2.resize(image, size, interpolation=cv2.INTER_AREA), caption)
