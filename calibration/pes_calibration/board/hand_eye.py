"""Finds where a camera is, on the tool or beside the robot, from views of a board."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.optimize import OptimizeResult, least_squares
from scipy.spatial.transform import Rotation

from pes_calibration.board.pattern import Board
from pes_calibration.board.views import View, distinct_views, rms_px, worst_outlier
from pes_calibration.intrinsics import Intrinsics
from pes_calibration.uncertainty import standard_errors
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose

MOUNTS = ("wrist", "fixed")
_ADVICE = (
    "Turn the tool by 20 degrees or more each way about each of its three axes, at several places "
    "and distances, with the board in view."
)
_MIN_TURN_DEG = 5
_MAX_MISS_RAD = 0.012
_GOAL_M, _GOAL_DEG = 0.003, 0.5
_MAX_SCALE_ERROR = 0.005


@dataclass(frozen=True, eq=False)
class HandEye:
    """The optical frame in the tool frame (wrist) or the base frame (fixed).

    The position and rotation errors are standard errors.
    """

    parent_from_camera: Pose
    views: list[View]
    outliers: list[str]
    error_px: float
    position_error_m: float
    rotation_error_deg: float
    warnings: list[str]


def fit_hand_eye(views: Sequence[View], lens: Intrinsics, board: Board, mount: str) -> HandEye:
    """Fit the pose of a wrist camera to a still board, or of a fixed one to a board on the tool."""
    kept, outliers = distinct_views(views, _ADVICE), []
    while True:
        chain = _Chain(kept, lens, mount)
        if (worst := worst_outlier(chain.misses_px())) is None:
            break
        outliers.append(kept.pop(worst).name)
    _require_true_scale(chain, board)
    if not chain.closes(chain.solution):
        raise InputError(_why_open(chain, mount))
    errors = chain.standard_errors(chain.solution)
    error_m, error_deg = math.hypot(*errors[:3]), math.degrees(math.hypot(*errors[3:6]))
    doubt = f"in doubt by {2000 * error_m:.1f} mm and {2 * error_deg:.2f} degrees. {_ADVICE}"
    share_of_goal = 2 * max(error_m / _GOAL_M, error_deg / _GOAL_DEG)
    if not share_of_goal < 4:
        raise InputError(f"The views are too similar or too noisy: the pose is {doubt}")
    warnings = [f"The pose is {doubt}"] if share_of_goal > 1 else []
    error_px = rms_px(chain.solution.fun)
    return HandEye(chain.camera, kept, outliers, error_px, error_m, error_deg, warnings)


class _Chain:
    """Solves `holder_from_parent @ parent_from_camera @ camera_from_board = holder_from_board`.

    The parent carries the camera and the holder the board. One is the tool, the other the base.
    A step moves and turns the camera, then the board, and optionally scales the board.
    """

    def __init__(self, views: Sequence[View], lens: Intrinsics, mount: str) -> None:
        self.views, self.lens = views, lens
        tools = [view.base_from_tool for view in views if view.base_from_tool]
        _require_two_axes(tools)
        links = tools if mount == "wrist" else [tool.inverse() for tool in tools]
        self._start = _first_guess(links, [view.camera_from_board(lens) for view in views])
        counts = [len(view.ids) for view in views]
        self._view_of_corner = np.repeat(np.arange(len(views)), counts)
        self._parent_from_holder = np.array([_matrix(link.inverse()) for link in links])
        self._points_m = np.vstack([view.points_m for view in views])
        self._pixels = np.vstack([view.pixels for view in views])
        self.solution = self.solve(np.zeros(12))
        self.camera = self._start[0].moved(self.solution.x[:3], self.solution.x[3:6])

    def solve(self, step: np.ndarray) -> OptimizeResult:
        return least_squares(self._misses_px, step, x_scale="jac", ftol=1e-5, max_nfev=15)

    def misses_px(self) -> list[np.ndarray]:
        misses = self.solution.fun.reshape(-1, 2)
        return [misses[self._view_of_corner == index] for index in range(len(self.views))]

    def closes(self, solution: OptimizeResult) -> bool:
        return rms_px(solution.fun) < _MAX_MISS_RAD * self.lens.matrix[0, 0]

    def standard_errors(self, solution: OptimizeResult) -> np.ndarray:
        return standard_errors(solution.jac, solution.fun, np.repeat(self._view_of_corner, 2))

    def _misses_px(self, step: np.ndarray) -> np.ndarray:
        camera_from_parent = _matrix(self._start[0].moved(step[:3], step[3:6]).inverse())
        holder_from_board = _matrix(self._start[1].moved(step[6:9], step[9:12]))
        board_poses = camera_from_parent @ self._parent_from_holder @ holder_from_board
        board_poses = board_poses[self._view_of_corner, :3]
        points_m = self._points_m * (1 + step[12:].sum())
        points_m = np.einsum("nij,nj->ni", board_poses[..., :3], points_m) + board_poses[..., 3]
        return (self.lens.project(points_m) - self._pixels).ravel()


def _matrix(pose: Pose) -> np.ndarray:
    return np.block([[pose.rotation.as_matrix(), pose.position[:, None]], [np.zeros(3), 1]])


def _first_guess(links: Sequence[Pose], board_poses: Sequence[Pose]) -> tuple[Pose, Pose]:
    """Park and Martin's closed form: `parent_from_camera` and `holder_from_board`."""
    arm = Rotation.from_quat([link.quaternion for link in links])
    seen = Rotation.from_quat([pose.quaternion for pose in board_poses])
    first, second = np.transpose(list(combinations(range(len(links)), 2)))
    # Scaled by the sine, because a half turn's axis has no sign.
    turns = [
        (arm[first].inv() * arm[second]).as_quat(),
        (seen[first] * seen[second].inv()).as_quat(),
    ]
    camera = Rotation.align_vectors(*(turn[:, :3] * turn[:, 3:] for turn in turns))[0]
    known = (arm * camera).apply([pose.position for pose in board_poses])
    known += [link.position for link in links]
    slopes = np.vstack([np.hstack([-matrix, np.eye(3)]) for matrix in arm.as_matrix()])
    positions = np.linalg.lstsq(slopes, known.ravel(), rcond=None)[0]
    board = (arm * camera * seen).mean()
    return Pose(positions[:3], camera.as_quat()), Pose(positions[3:], board.as_quat())


def _require_two_axes(tools: Sequence[Pose]) -> None:
    """Turns about one axis leave the camera's place along that axis open."""
    rotations = Rotation.from_quat([tool.quaternion for tool in tools])
    turns = (rotations.mean().inv() * rotations).as_rotvec(degrees=True)
    spread_deg = np.linalg.svd(turns, compute_uv=False) / math.sqrt(len(turns))
    if spread_deg[1] < _MIN_TURN_DEG:
        what = "hardly turns" if spread_deg[0] < _MIN_TURN_DEG else "turns about one axis only"
        raise InputError(f"The views are too similar: the tool {what}. {_ADVICE}")


def _require_true_scale(chain: _Chain, board: Board) -> None:
    """The arm's motion is a ruler, and a print that was fitted to the page is 3% to 6% small."""
    free = chain.solve(np.append(chain.solution.x, 0.0))
    excess, error = free.x[12], chain.standard_errors(free)[12]
    if chain.closes(free) and abs(excess) > max(_MAX_SCALE_ERROR, 4 * error):
        raise InputError(
            f"By the arm's motion the squares measure {1000 * board.square_m * (1 + excess):.1f} "
            f"mm, not {1000 * board.square_m:g} mm. Measure the print and give that size in "
            "--board. If it is right, check the intrinsics."
        )


def _why_open(chain: _Chain, mount: str) -> str:
    other = next(name for name in MOUNTS if name != mount)
    swapped = _Chain(chain.views, chain.lens, other)
    if swapped.closes(swapped.solution):
        return f"These views fit a {other} camera, not a {mount} one. Pass --mount {other}."
    return (
        f"The poses and the images disagree by {rms_px(chain.solution.fun):.0f} pixels. Check that "
        "each pose is the tool's in the base frame, in metres, with the quaternion as x, y, z, w; "
        "that the board's size is right; and that neither camera nor board slipped."
    )
