"""Rigid poses. Positions are in metres and quaternions are (x, y, z, w), as in ROS."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation


@dataclass(frozen=True, eq=False)
class Pose:
    """A frame's position (3,) and orientation (4,) in its parent: `a_from_b @ b_from_c`."""

    position: np.ndarray = field(default_factory=lambda: np.zeros(3))
    quaternion: np.ndarray = field(default_factory=lambda: np.array([0.0, 0.0, 0.0, 1.0]))

    @classmethod
    def from_array(cls, values: ArrayLike) -> Pose:
        """From (x, y, z, qx, qy, qz, qw)."""
        array = np.array(values, dtype=np.float64)
        return cls(array[:3], array[3:])

    def as_array(self) -> np.ndarray:
        return np.concatenate([self.position, self.quaternion])

    @property
    def rotation(self) -> Rotation:
        return Rotation.from_quat(self.quaternion)

    def is_valid(self) -> bool:
        """Whether all values are finite and the quaternion has unit length."""
        finite = bool(np.isfinite(self.as_array()).all())
        return finite and abs(math.hypot(*self.quaternion) - 1.0) < 1e-3

    def __matmul__(self, other: Pose) -> Pose:
        rotation = self.rotation
        return Pose(
            self.position + rotation.apply(other.position), (rotation * other.rotation).as_quat()
        )

    def inverse(self) -> Pose:
        rotation = self.rotation.inv()
        return Pose(-rotation.apply(self.position), rotation.as_quat())

    def moved(self, translation_m: ArrayLike, rotvec_rad: ArrayLike = (0.0, 0.0, 0.0)) -> Pose:
        """Shifted along, and turned in place about, the parent's axes."""
        turned = Rotation.from_rotvec(rotvec_rad) * self.rotation
        return Pose(self.position + np.asarray(translation_m), turned.as_quat())

    def offset_to(self, other: Pose) -> tuple[np.ndarray, np.ndarray]:
        """The translation and rotation vector for which `moved` gives `other`."""
        return other.position - self.position, (other.rotation * self.rotation.inv()).as_rotvec()

    def distance_m(self, other: Pose) -> float:
        return math.dist(self.position, other.position)

    def angle_rad(self, other: Pose) -> float:
        chord = min(
            math.dist(self.quaternion, other.quaternion),
            math.dist(self.quaternion, -other.quaternion),
        )
        return 4 * math.asin(min(chord / 2, 1.0))

    def toward(self, other: Pose, max_distance_m: float, max_angle_rad: float) -> Pose:
        """As far along the straight way to `other` as each of the two bounds allows."""
        translation, rotvec = self.offset_to(other)
        return self.moved(clip_norm(translation, max_distance_m), clip_norm(rotvec, max_angle_rad))


def clip_norm(vector: np.ndarray, limit: float) -> np.ndarray:
    """`vector`, shortened to `limit` if it is longer."""
    length = math.hypot(*vector)
    return vector if length <= limit else vector * (limit / length)
