"""What relocation finds out about one camera, and how it says that it is unsure."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np


class Unsure(Exception):
    """A camera could not be located with confidence. The message says why, in a user's words."""


class ViewLost(Exception):
    """A live frame cannot be redrawn, as when its camera is covered. The message says why."""


@dataclass(frozen=True, eq=False)
class Location:
    """Where a camera is now, against where it was.

    Attributes:
        method: How its old view is redrawn. None if it has not moved.
        old_from_new: For `depth`, (4, 4) between the optical frames, in metres.
        homography: For `warp`, (3, 3) from the old camera's rays (x, y, 1) to the new one's.
        old_from_others: For `depth`, the same pose (4, 4) of each other fixed camera with depth
            that could be located, by its present name. They fill in what is hidden.
    """

    method: Literal["warp", "depth"] | None
    old_from_new: np.ndarray | None = None
    homography: np.ndarray | None = None
    old_from_others: dict[str, np.ndarray] = field(default_factory=dict)
