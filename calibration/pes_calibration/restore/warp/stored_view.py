"""A snapshot for a policy or dataset that has none, made of the view that it stores."""

import cv2

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.restore.snapshot import CameraSnapshot
from pes_models.dataset.views import ViewSummary
from pes_models.robot.preprocess import Camera


def snapshot_of_view(view: ViewSummary, camera: Camera, lens: Intrinsics) -> CameraSnapshot:
    """The usual first frame, enlarged to the camera's crop of a frame of `lens`.

    A view does not say which lens took it, so `lens` is that of the camera as it is now.
    """
    x, y, width, height = camera.region(lens.height, lens.width)
    crop = cv2.resize(view.home_background, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    margins = y, lens.height - y - height, x, lens.width - x - width
    color = cv2.copyMakeBorder(crop, *margins, cv2.BORDER_REPLICATE)
    return CameraSnapshot(color, None, lens, on_wrist=view.on_wrist, known_through=camera)
