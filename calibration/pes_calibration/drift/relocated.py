"""What a relocated camera should go on seeing, so that the monitor can watch it in its new place.

One snapshot cannot show what stands still. Depth tells the scenery from the arm and the objects.
It also shows how the table lies. Without depth, the old view's steady pixels are carried over.
"""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from pes_calibration.drift.reference import Reference
from pes_calibration.drift.table_depth import TableDepth
from pes_calibration.restore.redraw.optics import Grid, grown
from pes_calibration.restore.redraw.plate import ColorRange, Plate, empty_scene
from pes_calibration.restore.restoration import Restoration
from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_models.dataset.views import SIDE, ViewSummary, edge_strength
from pes_models.robot.geometry import Pose
from pes_models.robot.preprocess import Camera

_PLATE_ROWS = 240
_SAME_COLOR = 20
# The arm may hide the strongest edges that the snapshot has.
_LEAST_DETAIL = 0.5
# In metres and radians, for a wrist camera to show the same.
_AS_IN_THE_SNAPSHOT = (0.001, 0.004)


def relocated_reference(
    restoration: Restoration,
    name: str,
    camera: Camera,
    prepare: Callable[[np.ndarray], np.ndarray],
    trained: Reference | None = None,
) -> Reference:
    """For the old camera `name`. `prepare` makes the image that is watched, framed by `camera`."""
    old, new = restoration.old.cameras[name], restoration.new.cameras[restoration.pairs[name]]
    image, homography = prepare(new.color), restoration.locations[name].homography
    any_look = bool(trained and trained.any_look)

    def watched(steadiness: np.ndarray) -> Reference:
        return Reference(_summary(image, steadiness, trained), any_look=any_look)

    if new.depth_mm is not None:
        plate = _plate(new)
        reference = watched(camera.prepare(_scenery(plate, new)))
        reference.viewpoint.rigid = bool(trained and trained.viewpoint.rigid)
        if table := plate.support:
            reference.table = TableDepth(new.lens, new.depth_mm, table.plane, table.bare)
        return reference
    assert homography is not None
    usual = prepare(old.color)
    steadiness: np.ndarray = np.full(image.shape[:2], 255, np.uint8)
    if trained:
        usual, steadiness = trained.viewpoint.background, trained.viewpoint.steadiness
    maps = _old_pixels(old, new, homography, camera)
    usual, steadiness = (
        cv2.remap(cv2.resize(one, image.shape[1::-1]), *maps, cv2.INTER_LINEAR)
        for one in (usual, steadiness)
    )
    changed = grown(ColorRange(usual, levels=_SAME_COLOR).excludes(image), 1)
    reference = watched(np.where(changed, np.uint8(0), steadiness))
    # In other looks than training's, colour cannot tell the scenery from what stands before it.
    return watched(steadiness) if any_look and not reference.has_edges else reference


def snapshot_view(
    snapshot: Snapshot,
    name: str,
    camera: Camera,
    image: np.ndarray,
    reach_m: np.ndarray,
) -> ViewSummary:
    """The summary of a camera of which one snapshot is all that is known.

    `image` is the one that is watched, framed by `camera`. Without depth, all that it shows is
    taken for scenery. `reach_m` (2, 3) is the box in which the tool moves.
    """
    seen = snapshot.cameras[name]
    steadiness: np.ndarray = np.full(image.shape[:2], 255, np.uint8)
    if seen.depth_mm is not None and not seen.on_wrist:
        steadiness = camera.prepare(_scenery(_plate(seen), seen))
    view = replace(_summary(image, steadiness, None), reach_m=reach_m, on_wrist=seen.on_wrist)
    if snapshot.tool_pose is None or snapshot.gripper_width_m is None:
        return view
    return replace(
        view,
        home_pose=snapshot.tool_pose.as_array(),
        home_width_m=snapshot.gripper_width_m,
        home_radius=np.array(_AS_IN_THE_SNAPSHOT),
    )


def _scenery(plate: Plate, camera: CameraSnapshot) -> np.ndarray:
    """255 where the frame shows what stays, and 0 elsewhere."""
    mask = np.where(plate.guessed, 0, 255).astype(np.uint8)
    return cv2.resize(mask, camera.color.shape[1::-1])


def _summary(image: np.ndarray, steadiness: np.ndarray, trained: Reference | None) -> ViewSummary:
    backgrounds, steadinesses = (
        cv2.resize(one, (SIDE, SIDE), interpolation=cv2.INTER_AREA)[None]
        for one in (image, steadiness)
    )
    return ViewSummary(
        background=image,
        steadiness=steadiness,
        home_background=image,
        home_steadiness=steadiness,
        home_pose=Pose().as_array(),
        home_width_m=0.0,
        home_radius=np.zeros(2),
        reach_m=trained.summary.reach_m if trained else np.zeros((2, 3)),
        least_detail=_LEAST_DETAIL * edge_strength(image),
        on_wrist=False,
        episodes=1,
        episode_backgrounds=backgrounds,
        episode_steadiness=steadinesses,
    )


def _plate(camera: CameraSnapshot) -> Plate:
    assert camera.depth_mm is not None
    height, width = camera.depth_mm.shape
    scale = min(_PLATE_ROWS / min(height, width), 1)
    grid = Grid(camera.lens, (round(height * scale), round(width * scale)))
    return empty_scene(camera.color, camera.depth_mm, grid)


def _old_pixels(
    old: CameraSnapshot, new: CameraSnapshot, homography: np.ndarray, camera: Camera
) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel of the new image, the column and the row of the old one that showed it."""
    pixels = np.indices((camera.size, camera.size))[::-1].reshape(2, -1).T + 0.5
    x, y, *sides = camera.region(new.lens.height, new.lens.width)
    rays = new.lens.rays(pixels * sides / camera.size + (x, y) - 0.5) @ np.linalg.inv(homography).T
    x, y, *sides = camera.region(old.lens.height, old.lens.width)
    found = (old.lens.project(rays / rays[:, 2:]) + 0.5 - (x, y)) * camera.size / sides - 0.5
    columns, rows = np.nan_to_num(found, nan=-9).T.reshape(2, camera.size, -1).astype(np.float32)
    return columns, rows
