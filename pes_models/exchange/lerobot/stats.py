"""The statistics by which LeRobot normalises each feature."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Stats = dict[str, list[Any]]
_QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
_SAMPLED_PIXELS = 20_000


def column_stats(values: np.ndarray) -> Stats:
    """The statistics of (T,) or (T, ...), over the steps."""
    rows = (values[:, None] if values.ndim == 1 else values).astype(np.float64)
    stats = {name: getattr(rows, name)(axis=0) for name in ("min", "max", "mean", "std")}
    stats |= zip(_QUANTILES, np.quantile(rows, list(_QUANTILES.values()), axis=0), strict=True)
    return {name: one.tolist() for name, one in stats.items()} | {"count": [len(values)]}


def image_stats(frames: np.ndarray) -> Stats:
    """The statistics of uint8 (T, H, W, 3), for each channel in [0, 1], shaped (3, 1, 1)."""
    pixels = frames.reshape(-1, 3, 1, 1)
    sample = pixels[np.random.default_rng(0).integers(len(pixels), size=_SAMPLED_PIXELS)]
    return column_stats(sample / 255) | {"count": [len(frames)]}


def pooled(parts: Sequence[Stats]) -> Stats:
    """The statistics of all episodes. As in LeRobot, a quantile is the mean of their own."""
    stacked = {name: np.array([part[name] for part in parts]) for name in parts[0]}
    counts = stacked["count"][:, 0]
    stats = {name: np.average(one, axis=0, weights=counts) for name, one in stacked.items()}
    spread = stacked["std"] ** 2 + (stacked["mean"] - stats["mean"]) ** 2
    stats |= {
        "min": stacked["min"].min(axis=0),
        "max": stacked["max"].max(axis=0),
        "std": np.sqrt(np.average(spread, axis=0, weights=counts)),
        "count": counts.sum(keepdims=True),
    }
    return {name: one.tolist() for name, one in stats.items()}
