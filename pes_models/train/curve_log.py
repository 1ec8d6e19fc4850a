"""Gathers the curves of a run, and their part of its checkpoint."""

import math
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor

from pes_models.config.curves import Curves

OnCurve = Callable[[dict[str, Any]], None]
"""Called with the fields of `Curves` whenever they gain a point."""
LOSS_POINTS = 100
_SERIES = ("loss", "validation_error")


class CurveLog:
    """The `curves` of a run so far. It reads losses only for a point, since a GPU must wait."""

    def __init__(self, steps: int, on_curve: OnCurve | None = None) -> None:
        self.curves = Curves(steps)
        self._on_curve = on_curve
        self._period = math.ceil(steps / LOSS_POINTS)
        self._done = 0
        self._losses: list[Tensor] = []

    def add(self, loss: Tensor, validation_error: float | None = None) -> None:
        """Note the next step."""
        self._done = done = self._done + 1
        self._losses.append(loss.detach())
        if validation_error is not None:
            self.curves.validation_error.append((done, validation_error))
        if done % self._period == 0 or done == self.curves.steps:
            self.curves.loss.append((done, float(torch.stack(self._losses).mean())))
            self._losses.clear()
        if self._on_curve and (validation_error is not None or not self._losses):
            self._on_curve(asdict(self.curves))

    def state(self) -> dict[str, Tensor]:
        values = {name: getattr(self.curves, name) for name in _SERIES}
        values["pending"] = [*map(float, self._losses)]
        return {
            f"curves/{key}": torch.tensor(one, dtype=torch.double) for key, one in values.items()
        }

    def restore(self, state: dict[str, Tensor], done: int, device: torch.device) -> None:
        """A checkpoint without curves leaves them to begin where it was made."""
        self._done, none = done, torch.empty(0)
        for name in _SERIES:
            points = state.get(f"curves/{name}", none).tolist()
            getattr(self.curves, name)[:] = [(int(step), value) for step, value in points]
        self._losses = list(state.get("curves/pending", none).to(device, torch.float))
