"""How far a policy's actions are from the labels, as training and `pes check` both measure it."""

import numpy as np


def mean_errors(
    actions: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """The mean absolute error (7,) of actions (N, 7)."""
    return np.average(np.abs(actions - labels), axis=0, weights=weights)


def motion_error(
    actions: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The translation's error, as a share of the best constant action's.

    That sets the scale, whatever the rig's units and the operator's pace.
    """
    constant = mean_errors(np.median(labels, axis=0), labels, weights)[:3].mean()
    return float(mean_errors(actions, labels, weights)[:3].mean() / max(constant, 1e-6))
