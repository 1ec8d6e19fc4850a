"""The checks of a camera's depth. Only restoring needs it, so nothing here is a fault."""

import numpy as np

from pes_models.errors import InputError
from pes_ros.doctor.findings import Finding, from_message, warning
from pes_ros.doctor.rig_file import camera_subject
from pes_ros.doctor.survey import MessageLog, Survey
from pes_ros.observation.depth import decode_depth_mm
from pes_ros.observation.rgbd import SAME_INSTANT_PERIODS, require_aligned
from pes_ros.rig.camera import RigCamera

_LEAST_MEASURED = 0.3
_LEAST_PAIRED = 0.5
_PLAUSIBLE_M = (0.05, 5.0)


def check_depth_topic(camera: RigCamera, survey: Survey, shape: tuple[int, ...]) -> Finding:
    """`shape` is that of the colour frames."""
    subject, topic = _subject(camera), camera.aligned_depth_topic
    if not (topic and survey.heard.get(topic, MessageLog()).stamps_s):
        if not (topic and (camera.depth_topic or survey.publishers.get(topic))):
            return check_depth(camera, None, shape)
        fix = "Make its driver publish depth that is aligned to colour, or correct depth_topic"
        return warning(subject, f"nothing arrives on {topic}", fix)
    heard, color = survey.heard[topic], survey.heard[camera.image_topic]
    gaps_s = np.abs(np.subtract.outer(heard.stamps_s[-100:], color.stamps_s)).min(axis=1)
    reach_s = SAME_INSTANT_PERIODS / (color.rate_hz or camera.fps)
    if (gaps_s <= reach_s).mean() < _LEAST_PAIRED:
        fix = "Make its driver synchronise depth and colour, and stamp both with ROS time"
        return warning(subject, "it is not stamped like the colour", fix)
    try:
        return check_depth(camera, decode_depth_mm(heard.newest), shape)
    except InputError as error:
        return from_message("warning", subject, error)


def check_depth(camera: RigCamera, depth_mm: np.ndarray | None, shape: tuple[int, ...]) -> Finding:
    subject = _subject(camera)
    if depth_mm is None:
        return Finding("ok", subject, "none, so its view can be restored only after a knock")
    try:
        require_aligned(depth_mm.shape, shape)
    except InputError as error:
        return from_message("warning", subject, error)
    if (measured := (depth_mm > 0).mean()) < _LEAST_MEASURED:
        fix = "Clear its lenses, and keep the scene within the sensor's range"
        return warning(subject, f"only {measured:.0%} of it is measured", fix)
    median_m = float(np.median(depth_mm[depth_mm > 0])) / 1000
    if not _PLAUSIBLE_M[0] <= median_m <= _PLAUSIBLE_M[1]:
        fix = "Make its driver publish 16UC1 millimetres or 32FC1 metres"
        return warning(subject, f"it puts the scene {median_m:g} m away", fix)
    return Finding("ok", subject, f"{measured:.0%} is measured, about {median_m:.2f} m away")


def _subject(camera: RigCamera) -> str:
    return f"depth of {camera_subject(camera)}"
