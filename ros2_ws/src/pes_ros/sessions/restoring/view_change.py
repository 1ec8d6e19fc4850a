"""Whether a camera that is at fault has gone on to show something else."""

from collections.abc import Mapping

import numpy as np

from pes_calibration.drift.viewpoint import Viewpoint
from pes_ros.sessions.restoring.watch import RestoredWatch


class ViewChange:
    """Holds these `images` of the fixed cameras that are at fault."""

    def __init__(self, watch: RestoredWatch, images: Mapping[str, np.ndarray]) -> None:
        self._views = {
            name: Viewpoint(images[name], np.full(images[name].shape[:2], 255, np.uint8))
            for name in (fault.camera for fault in watch.faults)
            if not watch.trained[name].on_wrist
        }

    def shows_in(self, images: Mapping[str, np.ndarray]) -> bool:
        return any(_differs(view, images[name]) for name, view in self._views.items())


def _differs(view: Viewpoint, image: np.ndarray) -> bool:
    if not view.has_edges:
        return Viewpoint(image, view.steadiness).has_edges
    return view.judge(image).finding == "moved"
