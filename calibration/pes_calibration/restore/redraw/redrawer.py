"""Composes the old view: live colours wherever anything has changed, and the plate elsewhere."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.restore.location import ViewLost
from pes_calibration.restore.redraw.foreground import foreground
from pes_calibration.restore.redraw.optics import Grid, Size, grown, resized, square
from pes_calibration.restore.redraw.plate import Plate, empty_scene
from pes_calibration.restore.redraw.source import Sight, Source, Verdict, tolerance
from pes_calibration.restore.snapshot import CameraSnapshot
from pes_models.robot.frame import Frame

_MOST_ROWS = 240
"""Stereo depth holds no finer detail. A larger picture has only its scenery at full size."""
_OVERSAMPLING = 1.4
_LEAST_DEPTH, _LEAST_CONTRAST, _LEAST_SCENERY = 0.4, 0.2, 0.3
"""Shares of what the camera had in its snapshot."""


class DepthRedrawer:
    """Redraws the `old` camera's view at `size`.

    `cameras` gives each live camera's snapshot and its pose `old_from_own` (4, 4), by name. The
    first is the one that moved. The others fill in what it cannot see, when they have a frame.

    Attributes:
        working_sizes: The size to which each camera's frames are reduced. They may come at it.
    """

    def __init__(
        self,
        old: CameraSnapshot,
        cameras: Mapping[str, tuple[CameraSnapshot, np.ndarray]],
        size: Size,
    ) -> None:
        self._lead = next(iter(cameras))
        self._grid = Grid(old.lens, _reduced(size, _MOST_ROWS))
        plate = _plate(old, list(cameras.values()))
        self._plate = plate.at(self._grid.size)
        self._backdrop = resized(old.color, size).copy()
        patched = resized(plate.guessed.astype(np.float32), size) > 0
        self._backdrop[patched] = resized(plate.color, size)[patched]
        rows = min(_OVERSAMPLING * min(size), _MOST_ROWS)
        self.working_sizes = {name: _working(one.lens, rows) for name, (one, _) in cameras.items()}
        self._sources = {
            name: Source(snapshot, pose, self.working_sizes[name], self._grid, self._plate)
            for name, (snapshot, pose) in cameras.items()
        }
        self._usual = {
            name: _health(source.at_first, source.judge(source.at_first))
            for name, source in self._sources.items()
        }

    def __call__(self, frames: Mapping[str, Frame]) -> np.ndarray:
        views, verdicts = [], []
        for name, source in self._sources.items():
            try:
                sight, verdict = self._look(name, frames.get(name))
            except ViewLost:
                if name == self._lead:
                    raise
                continue
            views.append((source, sight))
            verdicts.append(verdict)
        picture, live, gone = _scenery(self._plate, verdicts)
        front = foreground(self._grid, self._plate.disparity * ~gone, self._plate.support, views)
        _paint(picture, live, front, views)
        size, result = self._backdrop.shape[:2], self._backdrop.copy()
        mask = cv2.resize(live.view(np.uint8), size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return cv2.copyTo(resized(picture, size), mask, result)

    def _look(self, name: str, frame: Frame | None) -> tuple[Sight, Verdict]:
        if frame is None or frame.depth_mm is None:
            raise ViewLost(f"Camera '{name}' gives no depth. Check its depth stream.")
        sight = self._sources[name].look(frame)
        verdict = self._sources[name].judge(sight)
        depth, contrast, scenery = _health(sight, verdict) / self._usual[name]
        if depth < _LEAST_DEPTH:
            raise ViewLost(
                f"Camera '{name}' has lost most of its depth. Uncover it, or check its depth stream."
            )
        if contrast < _LEAST_CONTRAST:
            raise ViewLost(
                f"Camera '{name}' shows a blank picture. Uncover it, or check the light."
            )
        if scenery < _LEAST_SCENERY:
            raise ViewLost(
                f"Camera '{name}' no longer sees the scene. Clear its view or, if it has moved "
                "again, run `pes relocate`."
            )
        return sight, verdict


def _health(sight: Sight, verdict: Verdict) -> np.ndarray:
    """How much depth, contrast and scenery a frame has."""
    contrast = cv2.meanStdDev(sight.color)[1].max()
    scenery = np.count_nonzero(verdict.seen & ~verdict.gone)
    return np.array([sight.measured_share, contrast, scenery]) + 1e-6


def _plate(old: CameraSnapshot, cameras: Sequence[tuple[CameraSnapshot, np.ndarray]]) -> Plate:
    """The old snapshot's empty scene, less whatever the new one shows to have gone or changed."""
    assert old.depth_mm is not None
    grid = Grid(old.lens, _reduced(old.color.shape[:2], _MOST_ROWS))
    plate = empty_scene(old.color, old.depth_mm, grid)
    sources = [
        Source(one, pose, _working(one.lens, _MOST_ROWS), grid, plate) for one, pose in cameras
    ]
    _, changed, _ = _scenery(plate, [source.judge(source.at_first) for source in sources])
    # Thin streaks are edges that do not quite line up.
    stale = cv2.morphologyEx((changed & ~plate.guessed).view(np.uint8), cv2.MORPH_OPEN, square(7))
    return plate.without(grown(stale.view(bool), 2), grid)


def _scenery(
    plate: Plate, verdicts: Sequence[Verdict]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The plate under the live colours, where those are shown, and where the scenery has gone."""
    color, seen, gone = verdicts[0]
    led = seen
    for other in verdicts[1:]:
        fills = other.seen & ~seen
        cv2.copyTo(other.color, fills.view(np.uint8), color)
        seen, gone = seen | fills, gone | (fills & other.gone)
    changed = seen & plate.differs(color)
    # The other cameras may be far away, so a thin streak of theirs is only an edge out of line.
    changed = (changed & led) | ~grown(~changed, 1)
    live = seen & (grown(changed, 1) | plate.guessed)
    return cv2.copyTo(color, live.view(np.uint8), plate.color.copy()), live, gone


def _paint(
    picture: np.ndarray, live: np.ndarray, front: np.ndarray, views: Sequence[tuple[Source, Sight]]
) -> None:
    """Give each pixel of the foreground its colour from the first camera that sees it."""
    index = np.flatnonzero(front > 0)
    colors, settled = np.zeros((len(index), 3), np.uint8), np.zeros(len(index), bool)
    drawn = settled.copy()
    for source, sight in views:
        landing = source.from_old(front, index)
        margin = 2 * tolerance(landing.disparity)
        nearest = landing.read(sight.nearest)
        solid = landing.inside & (nearest > landing.disparity - margin)
        # A face that no camera sees takes the colour of the one that hides it.
        sees = solid & (landing.read(sight.disparity) < landing.disparity + 2 * margin)
        take = ~settled & (sees | (solid & ~drawn))
        colors[take] = source.colors(sight, landing)[take]
        drawn |= take
        settled |= sees | (landing.inside & ~solid & (nearest > 0))
    picture.reshape(-1, 3)[index[drawn]] = colors[drawn]
    live.ravel()[index[drawn]] = True


def _reduced(size: tuple[int, ...], rows: int) -> Size:
    scale = min(rows / min(size), 1)
    return round(size[0] * scale), round(size[1] * scale)


def _working(lens: Intrinsics, rows: float) -> Size:
    """The lens's size, divided by the whole number that leaves about that many rows."""
    factor = max(round(min(lens.height, lens.width) / rows), 1)
    return lens.height // factor, lens.width // factor
