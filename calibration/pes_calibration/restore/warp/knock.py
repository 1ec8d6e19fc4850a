"""A fit of the camera's turn and slide, and of the table's plane, to the edges that stayed.

A ray x goes to R x + t * nearness, where nearness is the work area's distance over the point's.
The table's edges share a plane, whose homography is the result. Any other edge has a nearness of
its own that is not known, so it tells of the turn but little of the slide.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from pes_calibration.restore.warp.comparison import Comparison
from pes_calibration.restore.warp.outline import normals_of, tangents_of

_TURN, _SLIDE, _SLOPE, _FOCAL = slice(0, 3), slice(3, 6), slice(6, 8), slice(8, 10)
# A camera looks down on a table, so the table is nearer towards the bottom of the picture.
_USUAL = np.array([0, 0, 0, 0, 0, 0, 0, 1.1, 0, 0])
_SPREAD = np.array([1, 1, 1, 0.03, 0.03, 0.03, 0.3, 0.6, 0.05, 0.05])
_OTHER_NEARNESS, _OTHER_SPREAD, _TABLE_SPREAD = 0.55, 0.4, 0.03
_RIM_NEARNESS = 0.7
_LEAST_SLIDE = 0.01
_NOISE_PX = 0.4
_INDEPENDENT_EDGES = 60
_WINDOWS = (0.05, 0.05, 0.035, 0.035, 0.025, 0.025, 0.018, 0.012, 0.012, 0.008, 0.008, 0.008)
"""How far an edge is sought in each round, as a share of the picture's side."""
_LEAST_WINDOW_PX = 1.2
_KNOCK_PARALLAX = 0.022
_RIM_PX = 2.5
_PATTERN_SHARE, _PATTERN_WIDTH, _PATTERN_WEIGHT = 0.45, 0.06, 0.4


@dataclass(frozen=True, eq=False)
class Knock:
    """How the camera moved. Lengths are in the plane z = 1, and masks (N,) are of the old edges.

    Attributes:
        homography: (3, 3) of the table, from old rays to new ones.
        slide: How far the camera went, as a share of its distance to the work area.
        doubt: The standard error of where the work area has gone.
        found: The edges that are in place, but for a knock's parallax off the table.
        in_view: Those that the new camera should see.
        on_table: Those on the table or its rim.
        rims: (2, N) those on its rim, as the old picture and as the new one has it.
    """

    homography: np.ndarray
    slide: float
    doubt: float
    found: np.ndarray
    in_view: np.ndarray
    on_table: np.ndarray
    rims: np.ndarray

    def moved(self, points: np.ndarray) -> np.ndarray:
        """Where points (N, 2) of the table are now."""
        return _flat(_rays(points) @ self.homography.T)


@dataclass(frozen=True, eq=False)
class _Model:
    """The fitted values, and the point of the old picture at which nearness is 1."""

    values: np.ndarray
    centre: np.ndarray

    @property
    def slide(self) -> np.ndarray:
        return self.values[_SLIDE]

    def turn(self) -> np.ndarray:
        # Focal lengths may be a guess, so they are fitted too.
        lens = np.append(np.exp(self.values[_FOCAL]), 1)
        return Rotation.from_rotvec(self.values[_TURN]).as_matrix() * lens[:, None] / lens

    def plane(self) -> np.ndarray:
        """(3,) whose product with a ray is the table's nearness."""
        return np.append(self.values[_SLOPE], 1 - self.values[_SLOPE] @ self.centre)

    def moved(self, points: np.ndarray, on_table: np.ndarray | bool = True) -> np.ndarray:
        rays = _rays(points)
        nearness = np.where(on_table, rays @ self.plane(), _OTHER_NEARNESS)
        return _flat(rays @ self.turn().T + nearness[:, None] * self.slide)

    def slopes(self, points: np.ndarray, on_table: np.ndarray | bool = True) -> np.ndarray:
        """(values, N, 2) the derivatives of `moved`."""
        step = 1e-6
        nudged = [self.plus(change) for change in step * np.eye(len(self.values))]
        moved = np.array([model.moved(points, on_table) for model in nudged])
        return (moved - self.moved(points, on_table)) / step

    def plus(self, change: np.ndarray) -> "_Model":
        return _Model(self.values + change, self.centre)


class _Forecast:
    """Where a model expects each old edge, and how much `parallax` may add along its normal."""

    def __init__(self, pair: Comparison, model: _Model) -> None:
        points = pair.old.points
        # Something that covers the table in one picture may be gone in the other.
        beyond = [pair.old_table.beyond(points), pair.new_table.beyond(model.moved(points))]
        self.on_table = np.min(beyond, axis=0) < _RIM_PX * pair.pixel
        self.rims = np.abs(beyond) < _RIM_PX * pair.pixel
        self.points = model.moved(points, self.on_table)
        ahead = model.moved(points + pair.pixel * tangents_of(pair.old.normals), self.on_table)
        self.normals = normals_of(self.points, ahead)
        flow = model.slide[:2] - self.points * model.slide[2]
        self.parallax = np.hypot((flow * self.normals).sum(axis=1), _LEAST_SLIDE)
        self.parallax *= np.where(self.on_table, _TABLE_SPREAD, _OTHER_SPREAD)


def fit_knock(pair: Comparison, turn: np.ndarray, slide: np.ndarray) -> Knock:
    """By matching edges in ever narrower windows, from a guess at the `slide` (3,).

    `turn` is a rotation vector that alone lays the old edges roughly on the new ones.
    """
    turn = turn - _RIM_NEARNESS * np.cross((0, 0, 1), slide)
    values = np.concatenate([turn, slide, _USUAL[_SLIDE.stop :]])
    model = _Model(values, pair.work_area.mean(axis=0))
    windows = np.maximum(np.array(_WINDOWS) * pair.side, _LEAST_WINDOW_PX * pair.pixel)
    for window in windows:
        model, covariance = _improved(pair, model, window)
    slopes, expected = model.slopes(pair.work_area), _Forecast(pair, model)
    # This window does not grow with the slide, or a long slide would excuse any misfit.
    reach = np.maximum(windows[-1], ~expected.on_table * _KNOCK_PARALLAX)
    found = pair.matches(expected.points, expected.normals, reach)[1]
    return Knock(
        homography=model.turn() + np.outer(model.slide, model.plane()),
        slide=float(np.linalg.norm(model.slide)),
        doubt=float(np.sqrt(np.einsum("pna,pq,qna->n", slopes, covariance, slopes).mean())),
        found=found,
        in_view=pair.after.sees(expected.points) | found,
        on_table=expected.on_table,
        rims=expected.rims,
    )


def _improved(pair: Comparison, model: _Model, window: float) -> tuple[_Model, np.ndarray]:
    """One round of matching and of robust least squares. It gives the values' covariance too."""
    expected = _Forecast(pair, model)
    reach = np.hypot(window, 1.5 * expected.parallax)
    partners, found = pair.matches(expected.points, expected.normals, reach)
    target = pair.new[partners]
    # The edges of one object share their parallax, so it does not average out.
    variance = (_NOISE_PX * pair.pixel) ** 2 + (3 * expected.parallax) ** 2
    weights = _INDEPENDENT_EDGES * pair.weights * found / variance
    inside = expected.on_table & ~expected.rims.any(axis=0)
    weights[inside] *= _PATTERN_WEIGHT * _is_pattern(pair, inside, found)
    spread = _SPREAD.copy()
    # A slide that is plainly there may well be a long one.
    spread[_SLIDE] = np.hypot(spread[_SLIDE], np.linalg.norm(model.slide))
    slopes = model.slopes(pair.old.points, expected.on_table)
    rows = np.einsum("pna,na->np", slopes, target.normals)
    for _ in range(2):
        offsets = target.points - model.moved(pair.old.points, expected.on_table)
        gaps = (offsets * target.normals).sum(axis=1)
        weighted = rows.T * weights / (1 + gaps**2 / ((window / 3) ** 2 + expected.parallax**2))
        covariance = np.linalg.inv(weighted @ rows + np.diag(spread**-2))
        model = model.plus(covariance @ (weighted @ gaps + (_USUAL - model.values) / spread**2))
    return model, covariance


def _is_pattern(pair: Comparison, inside: np.ndarray, found: np.ndarray) -> bool:
    """Whether the edges within the table's rim stayed, all over it.

    If they are only an object or two, these may have moved a little, and would drag the fit along.
    """
    stayed = inside & found
    if stayed.sum() < 10 or pair.weights @ stayed < _PATTERN_SHARE * (pair.weights @ inside):
        return False
    narrowest = np.linalg.eigvalsh(np.cov(pair.old.points[stayed].T))[0]
    return bool(narrowest > (_PATTERN_WIDTH * pair.side) ** 2)


def _rays(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points, np.ones(len(points))])


def _flat(rays: np.ndarray) -> np.ndarray:
    return rays[:, :2] / np.maximum(rays[:, 2:], 1e-3)
