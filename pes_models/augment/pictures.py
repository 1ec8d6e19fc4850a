"""Square pictures of other scenes, from a user's folder or generated."""

from pathlib import Path

import cv2
import numpy as np

from pes_models.errors import InputError
from pes_models.files.image_file import decode_image
from pes_models.robot.preprocess import Camera

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp")
GENERATED = "generated"
BACKDROP = "backdrop"
_LEAVES = 150


class OverlayPictures:
    """A source of random pictures: a folder, or else generated ones."""

    def __init__(self, folder: str | Path | None = None) -> None:
        self.files = files_in(Path(folder), IMAGE_SUFFIXES) if folder else []

    def draw(self, size: int, random: np.random.Generator) -> np.ndarray:
        """A uint8 RGB picture (size, size, 3). A folder is read as needed, so it can be huge."""
        if not self.files:
            return dead_leaves(size, random)
        return read_picture(self.files[random.integers(len(self.files))], size)


def source_label(folder: str | Path | None) -> str:
    return f"folder {Path(folder).resolve().name}" if folder else GENERATED


def shows_pictures(augment: tuple[str, ...]) -> bool:
    return "overlay" in augment or BACKDROP in augment


def overlays_label(augment: tuple[str, ...], folder: str | None) -> str | None:
    return source_label(folder) if shows_pictures(augment) else None


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The files with these suffixes at any depth, without hidden ones such as macOS leaves."""
    found = (one for one in folder.expanduser().rglob("[!.]*") if one.suffix.lower() in suffixes)
    if not (files := sorted(found)):
        raise InputError(
            f"{folder} is no folder with files that end in {', '.join(suffixes)}. Check the path."
        )
    return files


def read_picture(path: Path, size: int) -> np.ndarray:
    image = decode_image(np.fromfile(path, np.uint8), str(path))
    if image is None:
        raise InputError(f"{path} cannot be read as a picture. Remove it from the folder.")
    return squared(image, size)


def squared(bgr: np.ndarray, size: int) -> np.ndarray:
    """The central square as RGB (size, size, 3)."""
    return Camera("picture", size).prepare(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))


def dead_leaves(size: int, random: np.random.Generator) -> np.ndarray:
    """Heaped shapes of all sizes, which have edges at all scales as photographs do."""
    side = 2 * size
    palette = random.uniform(0, 255, (random.integers(2, 7), 3))
    colours = random.choice(palette, _LEAVES) + random.normal(0, 25, (_LEAVES, 3))
    radii = side / 2 * random.uniform(0.15, 1, _LEAVES) ** 2 / np.sqrt(1 + np.arange(_LEAVES) / 8)
    centres, widths = random.uniform(0, side, (_LEAVES, 2)), random.uniform(0.1, 1, _LEAVES)
    angles_deg, round_share = random.uniform(0, 180, _LEAVES), random.random()
    canvas = np.full((side, side, 3), palette[0], np.uint8)
    leaves = zip(centres.tolist(), radii, widths, angles_deg, colours.tolist(), strict=True)
    for centre, radius, width, angle_deg, colour in leaves:
        box = (centre, (4 * radius, 4 * radius * width), angle_deg)
        if random.random() < round_share:
            cv2.ellipse(canvas, box, colour, cv2.FILLED)
        else:
            cv2.fillConvexPoly(canvas, cv2.boxPoints(box).astype(np.int32), colour)
    return cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA)
