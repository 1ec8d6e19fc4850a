"""Guesses poses by laying a plane of one view on a plane of the other.

That leaves a turn and a slide. Points of the two views that are alike in height and slope vote
on those.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from pes_calibration.restore.registration.rigid import moved, transform, turned
from pes_calibration.restore.registration.scan import Samples, Scan

_TURNS = 60
_TURN_SPREAD = np.arange(-2, 3)
_SLIDES = 64
_CELL_SHARE = 0.04
"""Of the distance to the subject."""
_VOTERS = 350
_PEAKS = 6


@dataclass(frozen=True, eq=False)
class _Voters:
    """In a plane's frame: points (N, 3), the heading and rise of their axes, and their shade."""

    points: np.ndarray
    headings: np.ndarray
    rises: np.ndarray
    shades: np.ndarray


def voted_poses(old: Scan, new: Scan) -> np.ndarray:
    """Guesses (H, 4, 4) at `old_from_new`, a few for each pair of planes."""
    cell_m = _CELL_SHARE * (old.depth_m + new.depth_m) / 2
    poses: list[np.ndarray] = []
    old_frames, new_frames = (_frames(scan, cell_m) for scan in (old, new))
    for old_frame, *old_voters in old_frames:
        for new_frame, *new_voters in new_frames:
            tally = sum(
                _tally(ours, theirs, cell_m, signed)
                for ours, theirs, signed in zip(old_voters, new_voters, (True, False), strict=True)
            )
            motions = _peaks(np.reshape(tally, (_TURNS, _SLIDES, _SLIDES)), cell_m)
            poses.extend(np.linalg.inv(old_frame) @ motions @ new_frame)
    return np.reshape(poses, (-1, 4, 4))


def _frames(scan: Scan, cell_m: float) -> list[tuple[np.ndarray, _Voters, _Voters]]:
    """For each plane: `plane_from_camera`, with its origin under the subject, and the voters."""
    near = scan.patches.points[scan.patches.points[:, 2] <= 1.3 * scan.depth_m].mean(0)
    thinned = [_thinned(samples, near, cell_m) for samples in (scan.patches, scan.edges)]
    frames = []
    for plane in scan.planes:
        rotation = Rotation.align_vectors([0, 0, 1], -plane)[0].as_matrix()
        origin = np.array([*-(rotation @ near)[:2], 1 / np.linalg.norm(plane)])
        frame = transform(rotation, origin)
        frames.append((frame, *(_voters(scan, samples, frame) for samples in thinned)))
    return frames  # type: ignore[return-value]


def _thinned(samples: Samples, centre: np.ndarray, cell_m: float) -> Samples:
    """One for each cell of space around the subject, so that near things get no extra votes."""
    samples = samples[np.linalg.norm(samples.points - centre, axis=1) < cell_m * _SLIDES / 2]
    cells = np.floor(samples.points / (0.7 * cell_m)).astype(int) @ [1, 2**10, 2**20]
    return samples[np.sort(np.unique(cells, return_index=True)[1])]


def _voters(scan: Scan, samples: Samples, frame: np.ndarray) -> _Voters:
    # An axis that stands upright says nothing of the turn.
    samples = samples[np.abs(turned(frame, samples.axes)[:, 2]) < 0.85][:_VOTERS]
    x, y, z = turned(frame, samples.axes).T
    shades = np.log(scan.colors[samples.cells].mean(1) + 30)
    return _Voters(moved(frame, samples.points), np.arctan2(y, x), np.arcsin(z), shades)


def _tally(old: _Voters, new: _Voters, cell_m: float, signed: bool) -> np.ndarray:
    """Votes for each turn and slide, flat. An axis that is not `signed` may point either way."""
    level = np.abs(old.points[:, 2, None] - new.points[:, 2]) < 0.6 * cell_m
    ours, theirs = np.nonzero(level & (np.abs(old.shades[:, None] - new.shades) < 0.8))
    turn = old.headings[ours] - new.headings[theirs]
    alike = np.abs(old.rises[ours] - new.rises[theirs]) < 0.4
    if not signed:
        opposed = np.abs(old.rises[ours] + new.rises[theirs]) < 0.4
        ours, theirs, turn = np.tile(ours, 2), np.tile(theirs, 2), np.append(turn, turn + np.pi)
        alike = np.append(alike, opposed)
    ours, theirs, turn = ours[alike], theirs[alike], turn[alike]
    # A point that is like many others says less.
    weights = (np.bincount(ours)[ours] * np.bincount(theirs)[theirs]) ** -0.25
    turns = (np.rint(turn * _TURNS / (2 * np.pi)).astype(int) + _TURN_SPREAD[:, None]) % _TURNS
    spins = np.exp(2j * np.pi * np.arange(_TURNS) / _TURNS).astype(np.complex64)
    here, there = (
        (voters.points[:, 0] + 1j * voters.points[:, 1]) / cell_m for voters in (old, new)
    )
    slides = here[ours] - spins[turns] * there[theirs] + (1 + 1j) * _SLIDES / 2
    x, y = (np.clip(part, 0, _SLIDES - 1).astype(int) for part in (slides.real, slides.imag))
    index = (turns * _SLIDES + x) * _SLIDES + y
    return np.bincount(index.ravel(), np.tile(weights, len(turns)), _TURNS * _SLIDES**2)


def _peaks(tally: np.ndarray, cell_m: float) -> np.ndarray:
    """The best motions (K, 4, 4) in the plane, well apart."""
    # The rim holds the votes that fell outside.
    tally = tally[:, 1:-1, 1:-1].astype(np.float32)
    tally = tally[:, 1:] + tally[:, :-1]
    tally = tally[:, :, 1:] + tally[:, :, :-1]
    motions = []
    for _ in range(_PEAKS):
        turn, x, y = np.unravel_index(tally.argmax(), tally.shape)
        if not tally[turn, x, y]:
            break
        rotation = Rotation.from_rotvec([0, 0, 2 * np.pi * turn / _TURNS]).as_matrix()
        slide = np.array([x + 2 - _SLIDES / 2, y + 2 - _SLIDES / 2, 0]) * cell_m
        motions.append(transform(rotation, slide))
        around = (turn + np.arange(-3, 4)) % _TURNS
        tally[around, max(x - 3, 0) : x + 4, max(y - 3, 0) : y + 4] = 0
    return np.reshape(motions, (-1, 4, 4))
