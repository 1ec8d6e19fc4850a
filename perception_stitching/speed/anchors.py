"""Choosing anchors, against k-means on raw pixels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from perception_stitching.speed.timing import seconds
from pes_models.anchors.clustering import representative_frames
from pes_models.dataset.episode import Episode


def measure_anchors(episodes: Sequence[Episode], frames: int, count: int) -> dict[str, Any]:
    """Time both ways. They start from frames in memory, and are scored on raw pixels."""
    camera = episodes[0].setup.camera_names[0]
    images = np.concatenate([episode.images[camera] for episode in episodes])[:frames]
    clips = [clip.view for clip in np.array_split(images, len(episodes))]
    pixels = images.reshape(len(images), -1).astype(np.float32)
    labels: dict[str, np.ndarray] = {}

    def ours() -> None:
        labels["ours"] = representative_frames(clips, count, seed=0)[1]

    def baseline() -> None:
        labels["baseline"] = KMeans(count, n_init=1, random_state=0).fit(pixels).labels_

    before_s, baseline_s, after_s = map(seconds, (ours, baseline, ours))
    ours_s = (before_s + after_s) / 2
    return {
        "frames": len(images),
        "count": count,
        "seconds": ours_s,
        "kmeans_seconds": baseline_s,
        "inertia_ratio": inertia(pixels, labels["ours"]) / inertia(pixels, labels["baseline"]),
        "ratios": {"anchors": baseline_s / ours_s},
    }


def inertia(points: np.ndarray, labels: np.ndarray) -> float:
    """The summed squared distance of points from the means of their clusters."""
    clusters = (points[labels == label].astype(np.float64) for label in np.unique(labels))
    return float(sum(np.square(cluster - cluster.mean(axis=0)).sum() for cluster in clusters))
