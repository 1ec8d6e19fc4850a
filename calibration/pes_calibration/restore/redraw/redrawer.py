"""Composes the old view: live colours wherever anything has changed, and the plate elsewhere."""

from collections.abc import Mapping, Sequence
from functools import reduce

import cv2
import numpy as np

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.restore.location import ViewLost
from pes_calibration.restore.redraw.foreground import foreground
from pes_calibration.restore.redraw.known_scenery import KnownScenery
from pes_calibration.restore.redraw.optics import Grid, Link, Size, Window, grown, resized, square
from pes_calibration.restore.redraw.painting import paint
from pes_calibration.restore.redraw.plate import (
    SHADING,
    ColorRange,
    Plate,
    empty_scene,
    whole_things,
)
from pes_calibration.restore.redraw.source import Sight, Source, Verdict
from pes_calibration.restore.snapshot import CameraSnapshot
from pes_models.robot.frame import Frame

_MOST_ROWS = 240
"""Stereo depth holds no finer detail. A larger picture has only its scenery at full size."""
_OVERSAMPLING, _FINER = 1.4, 1.25
"""The second is for the cameras that fill in, whose cleaning blunts thin things."""
_WORK_DEPTHS = np.array([0.45, 0.7, 1, 2])
"""Shares of the work's depth, which span what the other cameras are to fill in."""
_LEAST_DEPTH, _LEAST_CONTRAST, _LEAST_SCENERY, _MOST_NEARNESS = 0.4, 0.2, 0.3, 1.7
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
        self._lead, self._size = next(iter(cameras)), size
        self._grid = Grid(old.lens, _reduced(size, _MOST_ROWS))
        plate = _plate(old, list(cameras.values()))
        self._plate = plate.at(self._grid.size)
        self._outer = self._plate.outer(self._grid)
        self._backdrop = resized(old.color, size).copy()
        patched = resized(plate.guessed.astype(np.float32), size) > 0
        self._backdrop[patched] = resized(plate.color, size)[patched]
        rows = min(_OVERSAMPLING * min(size), _MOST_ROWS)
        self.working_sizes, self._sources, self._known = {}, {}, {}
        for name, (snapshot, pose) in cameras.items():
            lens, leads = snapshot.lens, name == self._lead
            if leads:
                grid = Grid(lens, _working(lens, rows))
            else:
                grid = Grid(lens, _as_fine(lens, pose, old.lens, rows, plate.work_m))
                grid = Grid(lens, grid.size, self._window(grid, pose))
            source = self._sources[name] = Source(snapshot, pose, grid, self._grid, self._plate)
            # Off the table, edges and thin parts never quite line up between two views. The other
            # cameras may be far and low, and to them a bin's wall can pass for its floor.
            source.tolerate(self._plate, ~(self._plate.table(self._grid) & leads))
            self._known[source] = KnownScenery(source, self._plate, self._grid)
            self.working_sizes[name] = grid.whole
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
        front = foreground(self._grid, self._outer * ~gone, self._plate.support, views, self._known)
        hidden = ~reduce(np.logical_or, (verdict.seen for verdict in verdicts))
        live |= paint(picture, front, hidden, self._outer, views)
        size, result = self._size, self._backdrop.copy()
        mask = cv2.resize(live.view(np.uint8), size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return cv2.copyTo(resized(picture, size), mask, result)

    def _window(self, grid: Grid, old_from_own: np.ndarray) -> Window | None:
        """The part of another camera's picture that holds the near part of the old view."""
        link = Link(self._grid, grid, np.linalg.inv(old_from_own))
        depths_m = _WORK_DEPTHS * self._plate.work_m
        ends = [link(np.full(self._grid.size, 1 / one, np.float32)) for one in depths_m]
        covered = np.zeros(grid.size, np.uint8)
        covered.ravel()[np.concatenate([end.index[end.inside] for end in ends])] = 1
        left, top, width, height = cv2.boundingRect(covered)
        return (top, left, height, width) if min(height, width) > 8 else None

    def _look(self, name: str, frame: Frame | None) -> tuple[Sight, Verdict]:
        if frame is None or frame.depth_mm is None:
            raise ViewLost(f"Camera '{name}' gives no depth. Check its depth stream.")
        sight = self._sources[name].look(frame)
        verdict = self._sources[name].judge(sight)
        depth, contrast, scenery, nearness = _health(sight, verdict) / self._usual[name]
        if depth < _LEAST_DEPTH:
            raise ViewLost(
                f"Camera '{name}' has lost most of its depth. Uncover it, or check its stream."
            )
        if contrast < _LEAST_CONTRAST:
            raise ViewLost(
                f"Camera '{name}' shows a blank picture. Uncover it, or check the light."
            )
        # The arm or a door may hide most of the scenery too, but from farther away.
        if scenery < _LEAST_SCENERY and nearness > _MOST_NEARNESS:
            raise ViewLost(f"Something near camera '{name}' hides the scene. Clear its view.")
        return sight, verdict


def _health(sight: Sight, verdict: Verdict) -> np.ndarray:
    """How much depth, contrast and scenery a frame has, and how near it all is."""
    contrast = cv2.meanStdDev(sight.color[::3])[1].max()
    scenery = np.count_nonzero(verdict.seen & ~verdict.gone)
    nearness = cv2.mean(sight.depth.disparity)[0]
    return np.array([sight.depth.measured_share, contrast, scenery, nearness]) + 1e-6


def _plate(old: CameraSnapshot, cameras: Sequence[tuple[CameraSnapshot, np.ndarray]]) -> Plate:
    """The old snapshot's empty scene, less whatever the new one shows to have gone or changed."""
    assert old.depth_mm is not None
    grid = Grid(old.lens, _reduced(old.color.shape[:2], _MOST_ROWS))
    plate = empty_scene(old.color, old.depth_mm, grid)
    sources = [
        Source(one, pose, Grid(one.lens, _working(one.lens, _MOST_ROWS)), grid, plate)
        for one, pose in cameras
    ]
    picture, changed, gone = _scenery(plate, [source.judge(source.at_first) for source in sources])
    # Off the table, a surface faces the two cameras differently, and so is shaded differently.
    changed &= plate.table(grid) | gone | ColorRange(plate.color, levels=SHADING).excludes(picture)
    # Thin streaks are edges that do not quite line up.
    stale = cv2.morphologyEx((changed & ~plate.guessed).view(np.uint8), cv2.MORPH_OPEN, square(7))
    return plate.without(whole_things(stale.view(bool), plate.color), grid)


def _scenery(
    plate: Plate, verdicts: Sequence[Verdict]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The plate under the live colours, where those are shown, and where the scenery has gone."""
    color, seen, changed, gone = verdicts[0]
    # Beside what is hidden, an occluder's own edge can pass for a change.
    changed = changed & ~grown(~seen, 1)
    for other in verdicts[1:]:
        fills = other.seen & ~seen
        cv2.copyTo(other.color, fills.view(np.uint8), color)
        # The other cameras may be far away, so a thin streak of theirs is only an edge out of line.
        changed = changed | (fills & grown(~grown(~other.changed, 1), 1))
        seen, gone = seen | fills, gone | (fills & other.gone & changed)
    live = seen & (grown(changed, 1) | plate.guessed)
    return cv2.copyTo(color, live.view(np.uint8), plate.color.copy()), live, gone


def _reduced(size: tuple[int, ...], rows: int) -> Size:
    scale = min(rows / min(size), 1)
    return round(size[0] * scale), round(size[1] * scale)


def _working(lens: Intrinsics, rows: float) -> Size:
    """The lens's size, divided by the whole number that leaves about that many rows."""
    factor = max(round(min(lens.height, lens.width) / rows), 1)
    return lens.height // factor, lens.width // factor


def _as_fine(
    lens: Intrinsics, old_from_own: np.ndarray, old: Intrinsics, rows: float, work_m: float
) -> Size:
    """The size at which a camera shows the work as finely as the old one does in that many rows."""
    away_m = np.linalg.norm(old_from_own[:3, 3] - (0, 0, work_m))
    wanted_px_per_m = _FINER * old.matrix[1, 1] * rows / min(old.height, old.width) / work_m
    factor = max(int(lens.matrix[1, 1] / max(away_m, work_m) / wanted_px_per_m), 1)
    return min((lens.height // factor, lens.width // factor), _working(lens, _MOST_ROWS))
