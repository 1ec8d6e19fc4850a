"""A camera's whole frame, before any crop."""

from typing import NamedTuple

import numpy as np


class Frame(NamedTuple):
    """Colour, and the depth that was measured with it.

    Attributes:
        color: uint8 RGB (height, width, 3).
        depth_mm: uint16 (height, width), along the colour camera's axis. 0 is no measurement.
    """

    color: np.ndarray
    depth_mm: np.ndarray | None = None
