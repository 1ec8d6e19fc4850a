"""Feeds a policy's slots with redrawn views in place of their cameras' own."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from pes_models.robot.frame import Frame
from pes_sim.world import World


class RestoredView(Protocol):
    @property
    def working_sizes(self) -> Mapping[str, tuple[int, int]]:
        """The cameras that it reads, each with the (height, width) at which to draw it."""

    def __call__(self, frames: Mapping[str, Frame]) -> np.ndarray | None:
        """The slot's image, as the policy takes it. None if the view is lost."""


def restored_images(
    world: World, views: Mapping[int, RestoredView]
) -> dict[int, np.ndarray] | None:
    """Each view's image of the present state, by its slot's index. None if one of them is lost."""
    images = {}
    for index, view in views.items():
        sizes = view.working_sizes
        image = view({name: world.frame_with_depth(name, size) for name, size in sizes.items()})
        if image is None:
            return None
        images[index] = image
    return images
