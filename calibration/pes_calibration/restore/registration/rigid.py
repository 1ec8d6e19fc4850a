"""Rigid transforms as (4, 4) matrices, or as stacks of them (..., 4, 4)."""

import numpy as np
from scipy.spatial.transform import Rotation

from pes_models.robot.geometry import Pose


def transform(rotation: np.ndarray, translation: np.ndarray) -> np.ndarray:
    matrix = np.zeros((*translation.shape[:-1], 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = rotation, translation, 1
    return matrix


def from_pose(pose: Pose) -> np.ndarray:
    return transform(pose.rotation.as_matrix(), pose.position)


def from_step(step: np.ndarray) -> np.ndarray:
    """From small motions (..., 6): a rotation vector, then a translation."""
    return transform(Rotation.from_rotvec(step[..., :3]).as_matrix(), step[..., 3:])


def as_step(pose: np.ndarray) -> np.ndarray:
    return np.concatenate([Rotation.from_matrix(pose[:3, :3]).as_rotvec(), pose[:3, 3]])


def adjoint(a_from_b: np.ndarray) -> np.ndarray:
    """The matrix (6, 6) that expresses a small motion of frame b in frame a."""
    rotation = a_from_b[:3, :3]
    lever = np.cross(a_from_b[:3, 3], rotation, axis=0)
    return np.block([[rotation, np.zeros((3, 3))], [lever, rotation]])


def turned(poses: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Vectors (N, 3) under each rotation: (..., N, 3)."""
    return vectors @ poses[..., :3, :3].swapaxes(-1, -2).astype(vectors.dtype)


def moved(poses: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points (N, 3) under each transform: (..., N, 3)."""
    return turned(poses, points) + poses[..., None, :3, 3].astype(points.dtype)


def apart(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distance in metres and the angle in degrees between two cameras."""
    trace = (first[..., :3, :3] * second[..., :3, :3]).sum((-1, -2))
    distance_m = np.linalg.norm(first[..., :3, 3] - second[..., :3, 3], axis=-1)
    return distance_m, np.degrees(np.arccos(np.clip((trace - 1) / 2, -1, 1)))


def within(first: np.ndarray, second: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    """Whether two cameras are less than so many metres and degrees apart."""
    distance_m, angle_deg = apart(first, second)
    return (distance_m < limits[0]) & (angle_deg < limits[1])


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", first, second)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(dot(vectors, vectors) + 1e-20)[..., None]
