"""The speeds, tolerances and timeouts of a replay."""

import math
from dataclasses import dataclass
from typing import Annotated

from pes_models.errors import InputError
from pes_models.robot.bounds import Bounds

_Tolerance = Annotated[float, Bounds(1e-5, 0.1, "m")]
_Wait = Annotated[float, Bounds(0.1, 60, "s")]


@dataclass(frozen=True)
class ReplaySettings:
    """A replay's speeds, tolerances and timeouts. The defaults are meant for a real arm.

    Attributes:
        approach_speed_m_s: On the way to the first pose.
        approach_speed_rad_s: The same, for turning.
        lift_m: From farther away than this, the arm first rises this far above the lower end.
        half_rate_speed_m_s: Where the source was this fast, tracking takes about twice as long.
        repeat_tolerance_m: While the arm is this close, the source's own targets are repeated.
        settle_tolerance_m: The error to wait for at the start and at anchor steps.
        position_tolerance_m: The error to wait for at other steps.
        rotation_tolerance_rad: The turn that counts as much as `position_tolerance_m`.
        max_error_m: No frame is taken from farther away.
        max_lead_m: How far the target may be from the measured pose. While the source's targets
            are repeated, it leads as far as it did in the source.
        max_lead_rad: The same, for turning.
        max_correction_m: The largest offset that is added to make up for sag and friction.
        patience_s: After this long without a frame, the target returns to the awaited pose.
        timeout_s: After this long without progress, the replay fails.
        gripper_timeout_s: The time that the fingers have to open or close.
        grasp_tolerance_m: How far the width of a grasp may differ from the source's.
    """

    approach_speed_m_s: Annotated[float, Bounds(0.001, 0.5, "m/s")] = 0.05
    approach_speed_rad_s: Annotated[float, Bounds(0.01, 2, "rad/s")] = 0.4
    lift_m: Annotated[float, Bounds(0.001, 0.5, "m")] = 0.05
    half_rate_speed_m_s: Annotated[float, Bounds(0.001, 5, "m/s")] = 0.32
    repeat_tolerance_m: _Tolerance = 0.002
    settle_tolerance_m: _Tolerance = 0.003
    position_tolerance_m: _Tolerance = 0.005
    rotation_tolerance_rad: Annotated[float, Bounds(0.001, 0.5, "rad")] = 0.05
    max_error_m: _Tolerance = 0.01
    max_lead_m: Annotated[float, Bounds(0.001, 0.3, "m")] = 0.04
    max_lead_rad: Annotated[float, Bounds(0.01, 1.5, "rad")] = 0.3
    max_correction_m: _Tolerance = 0.015
    patience_s: Annotated[float, Bounds(0.01, 20, "s")] = 0.5
    timeout_s: _Wait = 3.0
    gripper_timeout_s: _Wait = 3.0
    grasp_tolerance_m: _Tolerance = 0.008

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (math.isfinite(value) and value > 0):
                raise InputError(f"The replay setting {name} is {value}. Use a positive number.")
        for smaller, larger in (
            ("repeat_tolerance_m", "max_error_m"),
            ("settle_tolerance_m", "max_error_m"),
            ("position_tolerance_m", "max_error_m"),
            ("max_correction_m", "max_lead_m"),
            ("patience_s", "timeout_s"),
        ):
            if getattr(self, smaller) > getattr(self, larger):
                raise InputError(
                    f"The replay setting {smaller} ({getattr(self, smaller)}) is above {larger} "
                    f"({getattr(self, larger)}). Lower the first or raise the second."
                )
