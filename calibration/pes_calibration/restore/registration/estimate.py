"""A pose with its uncertainty."""

from dataclasses import dataclass

import numpy as np

from pes_calibration.restore.registration.rigid import adjoint, as_step, from_step, transform


@dataclass(frozen=True, eq=False)
class Estimate:
    """`a_from_b` (4, 4), and the covariance (6, 6) of a small motion in frame a."""

    pose: np.ndarray
    covariance: np.ndarray

    def __matmul__(self, other: "Estimate") -> "Estimate":
        carry = adjoint(self.pose)
        return Estimate(
            self.pose @ other.pose, self.covariance + carry @ other.covariance @ carry.T
        )

    def inverse(self) -> "Estimate":
        pose = np.linalg.inv(self.pose)
        return Estimate(pose, adjoint(pose) @ self.covariance @ adjoint(pose).T)

    def loosened(self, error_m: float, error_deg: float, about: np.ndarray) -> "Estimate":
        """With one more error: a slide, and a turn about a point (3,) of frame a."""
        carry = adjoint(transform(np.eye(3), about))
        variances = np.repeat([np.radians(error_deg), error_m], 3) ** 2
        return Estimate(self.pose, self.covariance + (carry * variances) @ carry.T)

    def spread_m(self) -> float:
        """The standard deviation of b's position, the way that it is known least well."""
        return float(np.linalg.eigvalsh(self.inverse().covariance[3:, 3:])[-1] ** 0.5)

    def spread_deg(self) -> float:
        return float(np.degrees(np.linalg.eigvalsh(self.covariance[:3, :3])[-1] ** 0.5))

    def sigmas_from(self, other: "Estimate") -> float:
        """The Mahalanobis distance between two estimates of one pose."""
        step = as_step(other.pose @ np.linalg.inv(self.pose))
        return float(step @ np.linalg.solve(self.covariance + other.covariance, step)) ** 0.5

    def fused_with(self, other: "Estimate") -> "Estimate":
        gain = self.covariance @ np.linalg.inv(self.covariance + other.covariance)
        step = gain @ as_step(other.pose @ np.linalg.inv(self.pose))
        return Estimate(from_step(step) @ self.pose, self.covariance - gain @ self.covariance)
