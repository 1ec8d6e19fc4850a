"""Clips an import's labels, and looks for signs that they do not describe what the arm did."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pes_models.dataset.episode import Episode

SMALL_PEAK = 0.2
REVERSED_M = 0.01
_LEAST_COSINE = 0.2
_MAIN_AXIS_SHARE = 0.05
_GRASP_M = 0.02


class LabelCheck:
    """Clips and checks the labels of one import, whose actions are of one of `labels.KINDS`."""

    def __init__(self, kind: str) -> None:
        self.report: dict[str, Any] = {"clipped_actions": 0}
        self._kind = kind
        self._peak = 0.0
        # For each axis, the sums of label x motion, label x label and motion x motion.
        self._products = np.zeros((3, 3))
        self._gripper_mismatches: list[bool] = []

    def clipped(self, episode: Episode) -> Episode:
        """The episode with its labels as float32 in [-1, 1]."""
        self.report["clipped_actions"] += int((np.abs(episode.action) > 1 + 1e-6).any(axis=1).sum())
        self._peak = max(self._peak, np.abs(episode.action[:, :6]).max())
        labels, width_m = np.clip(episode.action, -1, 1), episode.gripper_width_m
        asked, moved_m = labels[:-1, :3], np.diff(episode.pose[:, :3], axis=0)
        self._products += np.sum([asked * moved_m, asked**2, moved_m**2], axis=1)
        closed = labels[:, 6] > 0
        unasked = not closed.any() and (np.maximum.accumulate(width_m) - width_m).max() > _GRASP_M
        self._gripper_mismatches.append(
            unasked or opened_by_closing_m(width_m, closed) > REVERSED_M
        )
        return replace(episode, action=labels.astype(np.float32))

    def notes(self) -> Iterator[str]:
        scaled_here = self._kind != "delta"
        if count := self.report["clipped_actions"]:
            remedy = " A larger --action-scale would keep them." if scaled_here else ""
            yield f"{count} actions were outside [-1, 1] and were clipped.{remedy}"
        elif 0 < self._peak < SMALL_PEAK:
            remedy = "Use a smaller --action-scale" if scaled_here else "Check --actions metric"
            yield f"No action is above {self._peak:.2g}, which is little to learn. {remedy}."
        if self._kind in ("delta", "metric") and (axes := self._stray_axes()):
            yield (
                f"Along {' and '.join(axes)}, the tool does not move the way that the actions "
                "point. If they are in another frame, or are joint commands, use --actions motion."
            )
        if 2 * sum(self._gripper_mismatches) > len(self._gripper_mismatches):
            yield (
                "The fingers do not follow the gripper's command, which is taken from the "
                "actions' last column. Check --gripper and --opening."
            )

    def _stray_axes(self) -> list[str]:
        together, asked, moved = self._products
        main = moved > _MAIN_AXIS_SHARE * moved.sum()
        stray = main & (together < _LEAST_COSINE * np.sqrt(asked * moved))
        return [axis for axis, strays in zip("xyz", stray, strict=True) if strays]


def opened_by_closing_m(width_m: np.ndarray, closed: np.ndarray) -> float:
    """How far the fingers moved against their commands, less how far they moved with them."""
    return float(np.diff(width_m) @ np.where(closed, 1, -1)[:-1])
