"""How much later a camera stamps an instant than the robot state does.

The image changes when the tool moves, so the lag is the offset in time that best lets the tool's
motion explain the amount of change. That needs no board, and works for wrist and fixed cameras.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import rankdata

from pes_calibration.latency.motion import Clip, Track
from pes_calibration.uncertainty import seconds_of, standard_errors
from pes_models.errors import InputError

ADVICE = (
    "Move the tool briskly back and forth by about 10 cm, with uneven pauses, for 20 s. Keep it "
    "in view, and everything else still."
)
MAX_LAG_S = 0.5
MAX_ERROR_S = 0.004
MIN_TRAVEL_M = 0.2
_SPAN_S = 0.06
_SEARCH_STEP_S = 0.02
_REFINING_S = 0.06
_TYPICAL_STROKE_M = 0.1
_MIN_PAIRS = 90
_MIN_CORRELATION = 0.6
_RIVAL_SHARE = 0.8


@dataclass(frozen=True)
class CameraLag:
    """How much later the images are stamped than the poses, with its standard error."""

    lag_s: float
    error_s: float


@dataclass(frozen=True, eq=False)
class _Pairs:
    """The stamps (N,) of pairs of frames in one clip, and how much the image changed in each."""

    track: Track
    starts_s: np.ndarray
    ends_s: np.ndarray
    change: np.ndarray

    def covered(self, least_lag_s: float, most_lag_s: float) -> "_Pairs":
        keep = self.track.covers(self.starts_s - most_lag_s, self.ends_s - least_lag_s)
        return _Pairs(self.track, self.starts_s[keep], self.ends_s[keep], self.change[keep])


def camera_lag(clips: Sequence[Clip], camera: str) -> CameraLag:
    """Fit a camera's lag. Motion that leaves it in doubt by about 10 ms is refused."""
    pairs = [_pairs(clip.from_zero(), camera) for clip in clips if len(clip.poses.stamps_s) > 2]
    rough_s = _search(pairs)
    near = [own.covered(rough_s - _REFINING_S, rough_s + _REFINING_S) for own in pairs]
    found = _refine(near, rough_s)
    if not (found.error_s < MAX_ERROR_S and abs(found.lag_s - rough_s) < _REFINING_S):
        doubt_s = max(2.5 * found.error_s, abs(found.lag_s - rough_s))
        raise InputError(f"its latency is in doubt by {1000 * doubt_s:.0f} ms. {ADVICE}")
    return found


def _refine(pairs: Sequence[_Pairs], rough_s: float) -> CameraLag:
    """Fits the lag together with how strongly each motion shows, and how that varies by place."""
    change = np.concatenate([own.change for own in pairs])
    change /= np.percentile(change, 70) or change.mean()
    moves_m = functools.cache(lambda lag_s: _moves_m(pairs, lag_s))
    typical_m = np.linalg.norm(moves_m(rough_s), axis=1).mean()
    places = np.vstack([own.track.at((own.starts_s + own.ends_s) / 2 - rough_s) for own in pairs])
    places = (places - places.mean(axis=0)) / _TYPICAL_STROKE_M
    axes = places.shape[1]
    upper = np.triu_indices(axes)
    plain = np.concatenate([[rough_s, 0.8, 0.1], np.zeros(axes), np.eye(axes)[upper]])

    def misses(values: np.ndarray) -> np.ndarray:
        (lag_s, power, floor), trend, weights = np.split(values, [3, 3 + axes])
        showing = np.zeros((axes, axes))
        showing[upper] = weights
        energy = np.sum((moves_m(lag_s) / typical_m @ showing.T) ** 2, axis=1)
        # Noise sets a floor, and large moves saturate.
        expected = (energy * np.exp(places @ trend) + floor**2) ** (power / 2)
        # The arctangent keeps a passing hand from pulling the fit. Unused axes stay plain.
        return np.concatenate([np.arctan(2 * (expected - change)), 0.1 * (values - plain)[1:]])

    with np.errstate(over="ignore"):
        fit = least_squares(misses, plain, ftol=1e-4, max_nfev=120)
    groups = np.append(seconds_of([own.starts_s for own in pairs]), [np.nan] * (len(plain) - 1))
    return CameraLag(float(fit.x[0]), float(standard_errors(fit.jac, fit.fun, groups)[0]))


def _pairs(clip: Clip, camera: str) -> _Pairs:
    frames = clip.cameras[camera].ordered()
    stamps_s = frames.stamps_s
    if len(stamps_s) < 2:
        return _Pairs(Track(clip.poses), *np.zeros((3, 0)))
    period_s = float(np.median(np.diff(stamps_s)))
    step = max(1, round(_SPAN_S / period_s))
    change = (frames.values[step:] - frames.values[:-step]).std(axis=(1, 2, 3), dtype=np.float64)
    starts_s, ends_s = stamps_s[:-step], stamps_s[step:]
    near = ends_s - starts_s < (step + 1.5) * period_s
    return _Pairs(Track(clip.poses), starts_s[near], ends_s[near], change[near])


def _moves_m(pairs: Sequence[_Pairs], lag_s: float) -> np.ndarray:
    """The tool's motion (N, axes) between the frames of each pair."""
    return np.vstack(
        [own.track.at(own.ends_s - lag_s) - own.track.at(own.starts_s - lag_s) for own in pairs]
    )


def _search(pairs: Sequence[_Pairs]) -> float:
    """The lag, to a search step, at which the tool's speed and the image's change agree best."""
    usable = [own.covered(0, 0) for own in pairs]
    if (count := sum(len(own.change) for own in usable)) < _MIN_PAIRS:
        raise InputError(
            f"only {count} of its frames are stamped while the robot state was. Record for longer, "
            "and check that both are stamped by the same clock."
        )
    if sum(own.track.travel_m for own in usable) < MIN_TRAVEL_M:
        raise InputError(f"the arm hardly moved. {ADVICE}")
    change = np.concatenate([own.change for own in usable])
    lags_s = np.arange(
        -MAX_LAG_S - _SEARCH_STEP_S, MAX_LAG_S + 1.5 * _SEARCH_STEP_S, _SEARCH_STEP_S
    )
    speeds = [np.linalg.norm(_moves_m(usable, lag_s), axis=1) for lag_s in lags_s]
    with np.errstate(invalid="ignore", divide="ignore"):
        agreement = np.nan_to_num(np.corrcoef(rankdata([change, *speeds], axis=1))[0, 1:])
    best = int(agreement.argmax())
    if agreement[best] < _MIN_CORRELATION or best in (0, len(lags_s) - 1):
        raise InputError(f"its image does not follow the arm within {MAX_LAG_S} s. {ADVICE}")
    if (np.diff(np.flatnonzero(agreement > _RIVAL_SHARE * agreement[best])) > 1).any():
        raise InputError(f"the motion is so regular that several latencies fit. {ADVICE}")
    return float(lags_s[best])
