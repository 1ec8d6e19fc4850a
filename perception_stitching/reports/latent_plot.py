"""Two encoders' outputs in three principal components."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

_PHASES = {"start": "#0072b2", "middle": "#e69f00", "end": "#009e73"}
_MOST_POINTS = 1500


def latent_plot(outputs: Mapping[str, np.ndarray], phases: np.ndarray) -> tuple[Figure, float]:
    """A panel for each title's outputs (N, width), and the share of variance that they show.

    All are projected on the first's components and drawn to one scale, so that encoders which
    agree give the same picture. Each on components of its own, a rotated copy would look alike too.
    """
    reference = next(iter(outputs.values())).astype(np.float64)
    mean = reference.mean(axis=0)
    _, strengths, directions = np.linalg.svd(reference - mean, full_matrices=False)
    shares = strengths**2 / max((strengths**2).sum(), 1e-12)
    missing = max(3 - len(shares), 0)
    shares, components = (
        np.pad(shares[:3], (0, missing)),
        np.pad(directions[:3].T, ((0, 0), (0, missing))),
    )
    shown = np.s_[:: -(-len(phases) // _MOST_POINTS)]
    points = {title: (values[shown] - mean) @ components for title, values in outputs.items()}
    colours = np.array(list(_PHASES.values()))[np.minimum(3 * phases[shown], 2).astype(int)]
    every = np.vstack(list(points.values()))
    limits = np.stack([every.min(axis=0) - 1e-6, every.max(axis=0) + 1e-6], axis=1)

    figure = Figure(figsize=(4.6 * len(points), 4.9))
    figure.subplots_adjust(left=0, right=0.97, bottom=0.12, top=0.9, wspace=0.05)
    for column, (title, values) in enumerate(points.items(), start=1):
        axes = figure.add_subplot(1, len(points), column, projection="3d")
        axes.scatter(*values.T, c=colours, s=7, alpha=0.7, linewidths=0, depthshade=False)
        axes.set_title(title, fontsize=11, parse_math=False)
        axes.tick_params(labelsize=8)
        axes.locator_params(nbins=5)
        for number, (name, limit, share) in enumerate(zip("xyz", limits, shares, strict=True), 1):
            axes.set(**{f"{name}lim": limit, f"{name}label": f"PC {number} ({share:.0%})"})
    marks = [Line2D([], [], color=colour, marker="o", linestyle="") for colour in _PHASES.values()]
    labels = [f"{name} of the task" for name in _PHASES]
    figure.legend(marks, labels, loc="lower center", ncols=3, frameon=False)
    return figure, float(shares.sum())
