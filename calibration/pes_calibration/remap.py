"""Makes a replacement camera on the same mount look like the one that it replaced."""

import cv2
import numpy as np

from pes_calibration.intrinsics import Intrinsics

Region = tuple[int, int, int, int]
_ENOUGH_COVERAGE = 0.99
_ALIASING_SCALE = 1.5
_UNSEEN_PX = -1e4


class LensRemap:
    """Turns a frame of the `new` camera into the frame that the `old` one would have taken.

    Both must share their optical centre and axes: only the lens and the resolution are converted.
    Where the new camera sees nothing of the old view, the frame is black.
    """

    def __init__(self, new: Intrinsics, old: Intrinsics) -> None:
        self.new, self.old = new, old
        source = _source_pixels(new, old)
        size = np.array([new.width, new.height])
        self._seen = ((source >= -1) & (source <= size)).all(axis=-1)
        # Sampling a much finer image would alias, so it is first averaged down.
        steps = np.linalg.norm(np.diff(source, axis=1), axis=-1)[self._seen[:, 1:]]
        scale = float(np.median(steps)) if steps.size else 1.0
        kept = np.ceil(size / scale).astype(int) if scale > _ALIASING_SCALE else size
        self._kept_size = (int(kept[0]), int(kept[1]))
        source = np.clip((source + 0.5) * kept / size - 0.5, 0, kept - 1).astype(np.float32)
        source[~self._seen] = _UNSEEN_PX
        self._maps = cv2.convertMaps(source[..., 0], source[..., 1], cv2.CV_16SC2)

    def __call__(self, frame: np.ndarray) -> np.ndarray:
        """From (new.height, new.width, channels) to (old.height, old.width, channels)."""
        height, width = frame.shape[:2]
        self.new.require_size(width, height)
        if (width, height) != self._kept_size:
            frame = cv2.resize(frame, self._kept_size, interpolation=cv2.INTER_AREA)
        return cv2.remap(frame, self._maps[0], self._maps[1], cv2.INTER_LINEAR)

    def coverage(self, region: Region | None = None) -> float:
        """The share of the old frame, or of its (x, y, width, height), that the new camera sees."""
        x, y, width, height = region or (0, 0, self.old.width, self.old.height)
        return float(self._seen[y : y + height, x : x + width].mean())

    def shortfall(self, region: Region | None = None) -> str | None:
        """Why the new camera cannot stand in for that region of the old one's frame."""
        if (coverage := self.coverage(region)) >= _ENOUGH_COVERAGE:
            return None
        return (
            f"the new camera sees only {coverage:.0%} of the old camera's view. Use a wider lens "
            "or sensor mode, or replay a few episodes and run `pes adapt`"
        )


def _source_pixels(new: Intrinsics, old: Intrinsics) -> np.ndarray:
    """For each old pixel, the new pixel that looks the same way: (old.height, old.width, 2)."""
    # Lenses are smooth, so a grid is enough. OpenCV interpolates exactly at powers of two to 32.
    step = 2 ** int(np.clip(np.log2(old.width / 128), 0, 5))
    xs, ys = (np.arange(0, length + step - 1, step) for length in (old.width, old.height))
    rays = old.rays(np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2))
    pixels = new.project(rays)
    # A distortion polynomial folds rays from far outside the view back into the image.
    folded = ~np.isclose(new.rays(pixels), rays, rtol=1e-2, atol=1e-3).all(axis=1)
    pixels[folded] = _UNSEEN_PX * 1e4
    grid = pixels.reshape(len(ys), len(xs), 2).astype(np.float32)
    rows, columns = np.indices((old.height, old.width), dtype=np.float32) / step
    return cv2.remap(grid, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
