"""How long the arm takes to follow its commands: a dead time, then a first-order lag."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.signal import lfilter

from pes_calibration.latency.camera_latency import ADVICE, MAX_ERROR_S, MIN_TRAVEL_M
from pes_calibration.latency.motion import GRID_S, Clip, Track, interpolated
from pes_calibration.uncertainty import seconds_of, standard_errors
from pes_models.errors import InputError

_MAX_DELAY_S = 1.0
_STEP_S = 0.05
_SETTLING_S = 0.5
_MIN_STEPS = 60
_MIN_EXPLAINED = 0.8


@dataclass(frozen=True)
class ArmDelay:
    """The arm's `delay_s` at steady speed, of which `dead_time_s` passes before it stirs.

    `error_s` is the standard error of `delay_s`.
    """

    delay_s: float
    dead_time_s: float
    error_s: float


def arm_delay(clips: Sequence[Clip]) -> ArmDelay:
    """Fit the delay from a command's stamp to the stamp of the state that shows it."""
    runs = []
    for clip in map(Clip.from_zero, clips):
        if min(len(clip.commands.stamps_s), len(clip.poses.stamps_s)) > 2:
            sent, measured = Track(clip.commands), Track(clip.poses)
            at_s = np.arange(sent.grid_s[0], sent.grid_s[-1], _STEP_S)
            covered = sent.covers(at_s - _SETTLING_S, at_s + _STEP_S)
            runs.append((sent, measured, at_s[covered & measured.covers(at_s, at_s + _STEP_S)]))
    steps = sum(len(at_s) for _, _, at_s in runs)
    if steps < _MIN_STEPS or sum(sent.travel_m for sent, _, _ in runs) < MIN_TRAVEL_M:
        raise InputError(f"it was hardly commanded to move. Teleoperate it. {ADVICE}")
    # Steps are compared, not places, so that sag and frame offsets drop out.
    moved = np.vstack([pose.at(at_s + _STEP_S) - pose.at(at_s) for _, pose, at_s in runs])[:, :6]

    def misses(values: np.ndarray) -> np.ndarray:
        delay_s, lag_share = values
        expected = [
            _response(sent, at_s, delay_s * (1 - lag_share), delay_s * lag_share)
            for sent, _, at_s in runs
        ]
        return (np.vstack(expected) - moved).ravel()

    starts = [np.array([delay_s, 0.5]) for delay_s in (0.03, 0.1, 0.2, 0.4, 0.8)]
    start = min(starts, key=lambda values: float(np.linalg.norm(misses(values))))
    fit = least_squares(misses, start, bounds=([0, 0], [_MAX_DELAY_S, 1]), gtol=None, ftol=1e-5)
    if not np.sum(fit.fun**2) < (1 - _MIN_EXPLAINED) * np.sum(moved**2) or fit.active_mask[0] > 0:
        raise InputError("it did not follow its commands. Arm the gate, and move in free space.")
    groups = np.repeat(seconds_of([at_s for _, _, at_s in runs]), 6)
    error_s = float(standard_errors(fit.jac, fit.fun, groups)[0])
    if not error_s < MAX_ERROR_S:
        raise InputError(f"its delay is in doubt by {2500 * error_s:.0f} ms. {ADVICE}")
    return ArmDelay(float(fit.x[0]), float(fit.x[0] * (1 - fit.x[1])), error_s)


def _response(sent: Track, at_s: np.ndarray, dead_time_s: float, lag_s: float) -> np.ndarray:
    """The steps (N, 6) from `at_s` on of an arm that starts at rest."""
    kept = lag_s / (lag_s + GRID_S)
    path = lfilter([1 - kept], [1, -kept], sent.values - sent.values[0], axis=0)
    after, before = (
        interpolated(at_s + ahead_s - dead_time_s, sent.grid_s, path) for ahead_s in (_STEP_S, 0)
    )
    return after - before
