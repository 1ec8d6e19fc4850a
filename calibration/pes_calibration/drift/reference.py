"""What one picture says about its camera, beside the summary of what it saw in training."""

import copy
from typing import TYPE_CHECKING

import numpy as np

from pes_calibration.drift.any_look import AnyLookViewpoint
from pes_calibration.drift.exposure import DARKEST, highlight
from pes_calibration.drift.history import moves_between
from pes_calibration.drift.viewpoint import ViewCheck, Viewpoint
from pes_models.dataset.mount import Mount
from pes_models.dataset.views import ViewSummary, edge_strength, median_background

if TYPE_CHECKING:
    from pes_calibration.drift.table_depth import TableDepth

_MANY_EPISODES = 5
_MOST_VIEWPOINTS = 8
_EPISODES_OF_A_PLACE = 3


class Reference:
    """A camera's views in training: a wrist camera's first frames, or all of a fixed one's.

    A fixed camera that was moved during training is right in each place that it often had.

    Attributes:
        any_look: Whether its encoder was trained to survive other light, tables and backgrounds.
        table: How the table lies, for a camera that was relocated with depth.
    """

    def __init__(
        self, summary: ViewSummary, mount: Mount | None = None, any_look: bool = False
    ) -> None:
        self.summary, self.any_look = summary, any_look
        self.table: TableDepth | None = None
        self.on_wrist = mount == "wrist" if mount else summary.on_wrist
        kind = AnyLookViewpoint if any_look else Viewpoint
        self._viewpoints = (
            [kind(summary.home_background, summary.home_steadiness)]
            if self.on_wrist
            else _fixed_viewpoints(summary, kind)
        )

    @property
    def viewpoint(self) -> Viewpoint:
        """The one to put the camera back to: that of the most episodes, or else the latest."""
        return self._viewpoints[0]

    @property
    def has_edges(self) -> bool:
        return all(viewpoint.has_edges for viewpoint in self._viewpoints)

    def judge(
        self, image: np.ndarray, at_home: bool, depth_mm: np.ndarray | None = None
    ) -> ViewCheck:
        check = self._judge_picture(image, at_home)
        if self.table is None or depth_mm is None or check.finding in ("moved", "covered"):
            return check
        return ViewCheck("moved") if self.table.has_moved(depth_mm) else check

    def _judge_picture(self, image: np.ndarray, at_home: bool) -> ViewCheck:
        share = edge_strength(image) / max(self.summary.least_detail, 1e-9)
        if self.any_look:
            # Detail fades with the light.
            light = highlight(image) / highlight(self.viewpoint.background)
            share /= float(np.clip(light, DARKEST, 1))
        if self.summary.least_detail and share < 0.2:
            return ViewCheck("bright" if image.mean() > 245 else "covered")
        if self.on_wrist and not at_home:
            return ViewCheck("unknown")
        checks = []
        for viewpoint in self._viewpoints:
            checks.append(viewpoint.judge(image))
            if checks[-1].finding == "right":
                return checks[-1]
        # A camera that may be in one of its places has not moved. Else the nearest place counts.
        check = min(checks, key=lambda one: (one.finding == "moved", one.shift_px or np.inf))
        if check.finding in ("moved", "blocked") and check.shift_px is None:
            # A wrist camera sees little but the objects. Few episodes do not tell which will stay.
            if self.on_wrist and self.summary.episodes < _MANY_EPISODES:
                return ViewCheck("unknown")
            if check.finding == "moved" and share < 0.4:
                return ViewCheck("covered")
        return check

    def settled_at(self, image: np.ndarray) -> "Reference":
        """Without the places that this image does not show, so that going to one is a move."""
        if len(self._viewpoints) == 1:
            return self
        settled = copy.copy(self)
        settled._viewpoints = [one for one in self._viewpoints if one.fits(image)]
        return settled if settled._viewpoints else self

    def fits(self, image: np.ndarray, at_home: bool) -> bool:
        """Whether this is recognisably a view of training."""
        comparable = at_home or not self.on_wrist
        return comparable and any(viewpoint.fits(image) for viewpoint in self._viewpoints)


def _fixed_viewpoints(summary: ViewSummary, kind: type[Viewpoint]) -> list[Viewpoint]:
    backgrounds, steadiness = summary.episode_backgrounds, summary.episode_steadiness
    starts = [after for after, _ in moves_between(zip(backgrounds, steadiness, strict=True))]
    if not starts:
        many = summary.episodes >= _MANY_EPISODES
        samples = [summary.home_background, *backgrounds] if many else []
        return [kind(summary.background, summary.steadiness, samples)]
    stays = np.split(np.arange(len(backgrounds)), starts)
    stays.sort(key=lambda stay: (len(stay), stay[0]), reverse=True)
    viewpoints = []
    # A stray episode or two do not teach a place.
    least = min(len(stays[0]) // 3 + 1, _EPISODES_OF_A_PLACE)
    for stay in [one for one in stays if len(one) >= least][:_MOST_VIEWPOINTS]:
        background, agreement = median_background(backgrounds[stay])
        steady = np.minimum(agreement, steadiness[stay].mean(axis=0).astype(np.uint8))
        viewpoints.append(kind(background, steady))
    return viewpoints
