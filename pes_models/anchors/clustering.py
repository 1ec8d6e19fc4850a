"""Representative frames by k-means, without ever holding all the frames in memory."""

from collections.abc import Callable, Sequence

import numpy as np

from pes_models.progress import Progress, silent

COMPONENTS = 96
PCA_FRAMES = 1024
PCA_CLIPS = 48
KMEANS_FRAMES_PER_CENTRE = 64
KMEANS_ITERATIONS = 30


def representative_frames(
    clips: Sequence[Callable[[], np.ndarray]], count: int, seed: int, progress: Progress = silent
) -> tuple[np.ndarray, np.ndarray]:
    """Cluster frames on their principal components, and take the frame nearest each centre.

    Args:
        clips: Each loads some uint8 frames (T, ...). Frames are numbered through all the clips.

    Returns:
        The numbers of `count` different frames, ascending, and every frame's cluster.
    """
    random = np.random.default_rng(seed)
    basis = _principal_axes(_sample(clips, random), seed)
    projected = []
    for done, load in enumerate(clips, start=1):
        frames = _flat(load())
        for start in range(0, len(frames), PCA_FRAMES):
            projected.append(frames[start : start + PCA_FRAMES].astype(np.float32) @ basis)
        progress("Reading frames", done, len(clips))
    points = np.concatenate(projected)
    points -= points.mean(axis=0)
    labels, distances = _cluster(points, count, random, seed)
    by_distance = np.argsort(distances, kind="stable")
    nearest = by_distance[np.unique(labels[by_distance], return_index=True)[1]]
    # Identical frames can leave clusters empty; the worst represented frames fill their places.
    spare = by_distance[~np.isin(by_distance, nearest)][::-1]
    return np.sort(np.concatenate([nearest, spare[: count - len(nearest)]])), labels


def _flat(frames: np.ndarray) -> np.ndarray:
    return frames.reshape(len(frames), -1)


def _sample(clips: Sequence[Callable[[], np.ndarray]], random: np.random.Generator) -> np.ndarray:
    chosen = random.permutation(len(clips))[:PCA_CLIPS]
    each = PCA_FRAMES // len(chosen)
    parts = []
    for index in chosen:
        frames = _flat(clips[index]())
        parts.append(frames[random.permutation(len(frames))[:each]])
    return np.concatenate(parts).astype(np.float32)


def _principal_axes(sample: np.ndarray, seed: int) -> np.ndarray:
    """(values per frame, components), orthonormal."""
    from sklearn.utils.extmath import randomized_svd

    sample -= sample.mean(axis=0)
    axes = randomized_svd(sample, min(COMPONENTS, *sample.shape), n_iter=1, random_state=seed)[2]
    return np.ascontiguousarray(axes.T)


def _cluster(
    points: np.ndarray, count: int, random: np.random.Generator, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's cluster, and its distance from that cluster's centre."""
    import warnings

    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    fitted = points[random.permutation(len(points))[: KMEANS_FRAMES_PER_CENTRE * count]]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        kmeans = KMeans(count, n_init=1, max_iter=KMEANS_ITERATIONS, random_state=seed).fit(fitted)
    labels = kmeans.predict(points)
    return labels, np.linalg.norm(points - kmeans.cluster_centers_[labels], axis=1)
