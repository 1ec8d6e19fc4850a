"""A search of every turn that a knock could have given the camera."""

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.spatial.transform import Rotation

from pes_calibration.restore.warp.comparison import Comparison
from pes_calibration.restore.warp.outline import askew

_CELLS_A_SIDE = 48
_REACH_CELLS = 15
_ROLLS_RAD = np.radians(np.arange(-14, 15, 2))
_VOTERS = 250


def likely_turns(pair: Comparison, count: int) -> np.ndarray:
    """(count, 3) rotation vectors that lay most old edges on like new ones, the best first."""
    cell = pair.side / _CELLS_A_SIDE
    origin = pair.new.points.min(axis=0) - 3 * cell
    support = _support(pair, ((pair.new.points - origin) / cell).astype(int))
    voters, height, width = support.shape
    steps = np.arange(-_REACH_CELLS, _REACH_CELLS + 1) * cell
    turns = np.stack(np.meshgrid(steps, steps, _ROLLS_RAD, indexing="ij"), axis=-1)
    to_cells = np.array([[1, 0, -origin[0]], [0, 1, -origin[1]], [0, 0, cell]])
    matrices = (to_cells @ Rotation.from_rotvec(turns.reshape(-1, 3)).as_matrix()).astype("f4")
    rays = np.vstack([pair.old.points[:voters].T, np.ones(voters)]).astype("f4")
    starts, votes = np.arange(voters) * height * width, []
    for some in np.array_split(matrices, len(steps)):
        x, y, z = some.swapaxes(0, 1) @ rays
        z = np.maximum(z, 1e-6)
        columns, rows = (x / z).clip(0, width - 1), (y / z).clip(0, height - 1)
        cells = starts + rows.astype(int) * width + columns.astype(int)
        votes.append(support.take(cells) @ pair.weights[:voters])
    score = np.concatenate(votes).reshape(turns.shape[:3])
    # Of equal turns, the smaller wins.
    score *= 1 - 0.05 * np.linalg.norm(turns, axis=-1)
    peaks = score == maximum_filter(score, 5)
    return turns[peaks][np.argsort(-score[peaks])[:count]]


def _support(pair: Comparison, cells: np.ndarray) -> np.ndarray:
    """(voters, height, width): 2 where a cell has an edge like the voter, and 1 next to those."""
    angles = askew(pair.old.normals[:_VOTERS] @ pair.new.normals.T)
    voter, edge = np.nonzero(pair.unlikeness[:_VOTERS] + angles / 2 < 1)
    width, height = cells.max(axis=0) + 3
    support = np.zeros((len(angles), height, width), np.uint8)
    columns, rows = cells[edge].T
    for down, right in np.ndindex(3, 3):
        support[voter, rows + down - 1, columns + right - 1] = 1
    support[voter, rows, columns] = 2
    return support
