"""The forms in which recordings write a rotation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pes_models.exchange.importer import FieldError

if TYPE_CHECKING:
    from scipy.spatial.transform import Rotation

ROTATIONS = {
    "xyzw": (4, "a quaternion with w last"),
    "wxyz": (4, "a quaternion with w first"),
    "rotvec": (3, "a rotation vector (axis times angle)"),
    "rpy": (3, "roll, pitch and yaw about fixed axes"),
    "rpy_moving": (3, "turns about the moving x, y and z axes"),
    "rotvec_deg": (3, "a rotation vector in degrees"),
    "rpy_deg": (3, "roll, pitch and yaw in degrees"),
    "rot6d": (6, "the first column of the matrix, and then the second"),
    "rot6d_rows": (6, "the first row of the matrix, and then the second"),
    "rot6d_interleaved": (6, "the first two columns of the matrix, row by row"),
    "matrix": (9, "the matrix, row by row"),
    "matrix_columns": (9, "the matrix, column by column"),
}
"""By name, the number of values and what they are."""

_UNIT_TOLERANCE = 0.01
_ORTHONORMAL_TOLERANCE = 0.05


def width_of(form: str) -> int:
    """The number of columns in this form."""
    return ROTATIONS[form][0]


def described(form: str) -> str:
    """The form in words, for messages."""
    return ROTATIONS[form][1]


def same_width(form: str) -> list[str]:
    """The forms that the same columns could be in, with this one first."""
    return [form, *(one for one in ROTATIONS if one != form and width_of(one) == width_of(form))]


def rotations_of(values: np.ndarray, form: str, field: str, slack: float = 1.0) -> Rotation:
    """T rotations, from rows that start with a position and a rotation.

    `slack` times the usual error is allowed in the length and the right angles of their vectors.
    """
    from scipy.spatial.transform import Rotation

    turn, degrees = values[:, 3 : 3 + width_of(form)], form.endswith("_deg")
    if form.startswith("rotvec"):
        return Rotation.from_rotvec(turn, degrees)
    if form.startswith("rpy"):
        return Rotation.from_euler("XYZ" if form == "rpy_moving" else "xyz", turn, degrees)
    if form in ("xyzw", "wxyz"):
        wrong = np.abs(np.linalg.norm(turn, axis=1) - 1) > slack * _UNIT_TOLERANCE
        _require_none(wrong, field, "no unit quaternion")
        return Rotation.from_quat(np.roll(turn, -1, axis=1) if form == "wxyz" else turn)
    # Each row of `axes` is one of the vectors that were written.
    interleaved = form == "rot6d_interleaved"
    axes = turn.reshape(-1, 3, 2).swapaxes(1, 2) if interleaved else turn.reshape(len(turn), -1, 3)
    if axes.shape[1] == 2:
        axes = np.concatenate([axes, np.cross(axes[:, :1], axes[:, 1:])], axis=1)
    skew = np.abs(axes @ axes.swapaxes(1, 2) - np.eye(3)).max(axis=(1, 2))
    wrong = (skew > slack * _ORTHONORMAL_TOLERANCE) | (np.linalg.det(axes) < 0)
    _require_none(wrong, field, f"no rotation as {form}")
    return Rotation.from_matrix(axes if form in ("rot6d_rows", "matrix") else axes.swapaxes(1, 2))


def values_of(quaternion: np.ndarray, form: str) -> np.ndarray:
    """One rotation in this form. A quaternion's sign is kept, and so is a rotation vector's."""
    from scipy.spatial.transform import Rotation

    if form in ("xyzw", "wxyz"):
        return np.roll(quaternion, 1) if form == "wxyz" else quaternion
    rotation, degrees = Rotation.from_quat(quaternion), form.endswith("_deg")
    if form.startswith("rotvec"):
        sine = np.linalg.norm(quaternion[:3])
        rotvec = quaternion[:3] * 2 * np.arctan2(sine, quaternion[3]) / (sine or 1.0)
        return np.degrees(rotvec) if degrees else rotvec
    if form.startswith("rpy"):
        return rotation.as_euler("XYZ" if form == "rpy_moving" else "xyz", degrees)
    matrix = rotation.as_matrix()
    if form == "rot6d_interleaved":
        return matrix[:, :2].ravel()
    return (matrix if form in ("rot6d_rows", "matrix") else matrix.T).ravel()[: width_of(form)]


def poses_of(values: np.ndarray, form: str, field: str) -> np.ndarray:
    """Poses (T, 7), from rows that start with a position and a rotation."""
    return np.column_stack([values[:, :3], rotations_of(values, form, field).as_quat()])


def _require_none(wrong: np.ndarray, field: str, what: str) -> None:
    if wrong.any():
        raise FieldError(
            field,
            f"is {what} at step {wrong.argmax()}. If it never is one, "
            "correct --state or --rotation",
        )
