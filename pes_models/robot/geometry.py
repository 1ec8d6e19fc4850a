"""Rigid poses. Positions are in metres and quaternions are (x, y, z, w), as in ROS.

Poses arrive at up to 1 kHz, and on single ones scipy's Rotation is ten times slower than plain
floats. The tests hold this arithmetic to scipy's.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from scipy.spatial.transform import Rotation


@dataclass(frozen=True, eq=False)
class Pose:
    """A frame's position (3,) and orientation (4,) in its parent: `a_from_b @ b_from_c`."""

    position: np.ndarray = field(default_factory=lambda: np.zeros(3))
    quaternion: np.ndarray = field(default_factory=lambda: np.array([0.0, 0.0, 0.0, 1.0]))

    @classmethod
    def from_array(cls, values: ArrayLike) -> Pose:
        """The pose (x, y, z, qx, qy, qz, qw)."""
        array = np.array(values, dtype=np.float64)
        return cls(array[:3], array[3:])

    def as_array(self) -> np.ndarray:
        return np.concatenate([self.position, self.quaternion])

    @property
    def rotation(self) -> Rotation:
        from scipy.spatial.transform import Rotation

        return Rotation.from_quat(self.quaternion)

    def is_valid(self) -> bool:
        """Whether all values are finite and the quaternion has unit length."""
        finite = bool(np.isfinite(self.as_array()).all())
        return finite and abs(math.hypot(*self.quaternion) - 1.0) < 1e-3

    def __matmul__(self, other: Pose) -> Pose:
        own = self.quaternion.tolist()
        turned = _product(_product(own, [*other.position.tolist(), 0.0]), _conjugate(own))
        position = self.position + np.array(turned[:3]) / math.hypot(*own) ** 2
        return Pose(position, _unit(_product(own, other.quaternion.tolist())))

    def inverse(self) -> Pose:
        return Pose(quaternion=np.array(_conjugate(self.quaternion.tolist()))) @ Pose(
            -self.position
        )

    def moved(self, translation_m: ArrayLike, rotvec_rad: ArrayLike = (0.0, 0.0, 0.0)) -> Pose:
        """This pose, translated along, and turned in place about, the parent's axes."""
        rotvec = np.asarray(rotvec_rad, dtype=np.float64).tolist()
        angle = math.hypot(*rotvec)
        scale = math.sin(angle / 2) / angle if angle else 0.0
        turn = [*(scale * value for value in rotvec), math.cos(angle / 2)]
        turned = _unit(_product(turn, self.quaternion.tolist()))
        return Pose(self.position + np.asarray(translation_m), turned)

    def offset_to(self, other: Pose) -> tuple[np.ndarray, np.ndarray]:
        """The translation and rotation vector for which `moved` gives `other`."""
        *axis, w = _product(other.quaternion.tolist(), _conjugate(self.quaternion.tolist()))
        sine = math.hypot(*axis)
        scale = math.copysign(2 * math.atan2(sine, abs(w)) / sine, w) if sine else 0.0
        return other.position - self.position, np.array(axis) * scale

    def distance_m(self, other: Pose) -> float:
        return math.dist(self.position, other.position)

    def angle_rad(self, other: Pose) -> float:
        chord = min(
            math.dist(self.quaternion, other.quaternion),
            math.dist(self.quaternion, -other.quaternion),
        )
        return 4 * math.asin(min(chord / 2, 1.0))

    def toward(self, other: Pose, max_distance_m: float, max_angle_rad: float) -> Pose:
        """The pose as far along the straight way to `other` as each of the two bounds allows."""
        translation, rotvec = self.offset_to(other)
        return self.moved(clip_norm(translation, max_distance_m), clip_norm(rotvec, max_angle_rad))


def clip_norm(vector: np.ndarray, limit: float) -> np.ndarray:
    """`vector`, shortened to `limit` if it is longer."""
    length = math.hypot(*vector)
    return vector if length <= limit else vector * (limit / length)


def _product(left: list[float], right: list[float]) -> list[float]:
    (x1, y1, z1, w1), (x2, y2, z2, w2) = left, right
    return [
        w1 * x2 + x1 * w2 + y1 * z2 - z1 * y2,
        w1 * y2 - x1 * z2 + y1 * w2 + z1 * x2,
        w1 * z2 + x1 * y2 - y1 * x2 + z1 * w2,
        w1 * w2 - x1 * x2 - y1 * y2 - z1 * z2,
    ]


def _conjugate(quaternion: list[float]) -> list[float]:
    x, y, z, w = quaternion
    return [-x, -y, -z, w]


def _unit(quaternion: list[float]) -> np.ndarray:
    return np.array(quaternion) / math.hypot(*quaternion)
