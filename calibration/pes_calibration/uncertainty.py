"""How sure a least-squares fit is, when errors come in groups such as the corners of one view."""

from collections.abc import Sequence

import numpy as np


def standard_errors(jacobian: np.ndarray, residuals: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Standard errors (P,), from a Jacobian (N, P), residuals (N,) and group labels (N,).

    This is the jackknife, to first order: how far the fit would move without each group. Rows
    labelled NaN are priors, and always stay.
    """
    norms = np.linalg.norm(jacobian, axis=0) + 1e-30
    scaled = jacobian / norms
    information = scaled.T @ scaled + 1e-12 * np.eye(len(norms))
    moves = []
    for group in np.unique(groups):
        own = scaled[groups == group]
        moves.append(np.linalg.solve(information - own.T @ own, own.T @ residuals[groups == group]))
    return np.sqrt(np.sum(np.square(moves), axis=0)) / norms


def seconds_of(stamps_s: Sequence[np.ndarray]) -> np.ndarray:
    """Group labels for the samples of several clips: one group for each second of each clip."""
    return np.concatenate([own // 1 * len(stamps_s) + index for index, own in enumerate(stamps_s)])
