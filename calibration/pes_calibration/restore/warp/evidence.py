"""How well the edges bear out a fitted knock."""

import numpy as np
from scipy.linalg import eigh

from pes_calibration.restore.warp.comparison import Comparison
from pes_calibration.restore.warp.knock import Knock

PLAIN_RIM = 0.9
"""A share of the rim that is as good as all of it."""

_FEW = 0.02
"""A weight of edges that is too small to prove much."""
_LEAST_FOUND, _LEAST_SCENERY = 0.2, 0.01
_SAMPLES_A_SIDE = 128
_OTHER_COLOUR = 0.45


def finds_enough(pair: Comparison, knock: Knock) -> bool:
    """The shares below are of what is in view. A wrong turn can put nearly everything out of it."""
    scenery = pair.weights * ~knock.on_table
    some_scenery = scenery @ knock.found >= _LEAST_SCENERY * scenery.sum()
    telling = some_scenery or rim_share(pair, knock) > PLAIN_RIM
    return bool(telling and pair.weights @ knock.found > _LEAST_FOUND)


def rim_share(pair: Comparison, knock: Knock) -> float:
    """The share of the table's rim that is in place, in the picture that shows it better."""
    found, seen = ((knock.rims & one) @ pair.weights for one in (knock.found, knock.in_view))
    return float((found / (seen + _FEW / 2)).max())


def scenery_share(pair: Comparison, knock: Knock) -> float:
    """The share of the edges off the table that is in place, in their worst direction.

    A square table looks the same from four sides, and a long edge matches wherever it slides.
    """
    normals, weights = pair.old.normals, pair.weights * ~knock.on_table
    found, seen = (normals.T * (weights * one) @ normals for one in (knock.found, knock.in_view))
    return float(eigh(found + _FEW / 2 * np.eye(2), seen + _FEW * np.eye(2))[0][0])


def widest_misfit(pair: Comparison, knock: Knock) -> float:
    """The width of the widest patch off the table that the warp leaves in another colour.

    It is the parallax of something near, such as the arm, unless something has moved.
    """
    step = pair.side / _SAMPLES_A_SIDE
    corners = zip(pair.old.points.min(axis=0), pair.old.points.max(axis=0), strict=True)
    x, y = np.meshgrid(*(np.arange(low - 2 * step, high + 2 * step, step) for low, high in corners))
    points = np.column_stack([x.ravel(), y.ravel()])
    moved = knock.moved(points)
    seen = pair.before.sees(points, 1) & pair.after.sees(moved, 1)
    before, after = pair.before.colours_at(points), pair.after.colours_at(moved)
    # Another light changes brightness, contrast and tint, and does so smoothly.
    terms = np.column_stack([np.ones(len(points)), points, before.mean(axis=1)])
    light = terms @ np.linalg.lstsq(terms[seen], (after - before)[seen], rcond=None)[0]
    differs = seen & (np.abs(after - before - light).max(axis=1) > _OTHER_COLOUR)
    off_table = (pair.old_table.beyond(points) > 0) & (pair.new_table.beyond(moved) > 0)
    misfit = (off_table & differs).reshape(x.shape)
    width = 0
    while misfit.any():
        misfit = misfit[1:, 1:] & misfit[1:, :-1] & misfit[:-1, 1:] & misfit[:-1, :-1]
        width += 1
    return width * step
