"""The live checks of a camera."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from pes_models.dataset.blank_frames import BLACK, blank
from pes_models.errors import InputError
from pes_ros.bringup.share import launch_folder
from pes_ros.doctor.depth import check_depth, check_depth_topic
from pes_ros.doctor.findings import Finding, fault, from_message, or_ok, warning
from pes_ros.doctor.rig_file import camera_subject
from pes_ros.doctor.streams import absence, pace, timing
from pes_ros.doctor.survey import MessageLog, Survey
from pes_ros.observation.frames import decode_first_frame
from pes_ros.observation.preprocessor import ImagePreprocessor
from pes_ros.realsense.live import Unavailable, find_device, usb_warning
from pes_ros.realsense.sdk import load_sdk
from pes_ros.realsense.source import open_source
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.schema import Rig

_LEAST_SHARE_OF_RATE = 0.9
_FIRST_FRAME_S = 5.0
_USABLE_BRIGHTNESS = (15, 240)


@dataclass(frozen=True, eq=False)
class CameraCheck:
    """The findings about one camera.

    `seen` is the whole frame and the policy's image, if there was a usable one. `raw` is the frame
    as it came, even if the crop does not fit it.
    """

    findings: list[Finding]
    seen: tuple[np.ndarray, np.ndarray] | None = None
    raw: np.ndarray | None = None


def check_camera(
    rig: Rig, camera: RigCamera, survey: Survey, seconds: float, may_open: bool = True
) -> CameraCheck:
    """Check a camera. A RealSense whose node is not running is opened here, for `seconds`."""
    try:
        if (
            may_open
            and (camera.serial or camera.file)
            and not survey.publishers.get(camera.image_topic)
        ):
            return _check_directly(rig, camera, seconds)
        return _check_topic(rig, camera, survey)
    except InputError as error:
        return CameraCheck([from_message("fault", camera_subject(camera), error)])


def _check_directly(rig: Rig, camera: RigCamera, seconds: float) -> CameraCheck:
    subject, heard = camera_subject(camera), MessageLog()
    depth = None
    with closing(open_source(camera)) as source:
        end_s = time.monotonic() + _FIRST_FRAME_S
        while time.monotonic() < end_s:
            if frame := source.read(0.1):
                if not heard.stamps_s:
                    end_s = time.monotonic() + seconds
                heard.add(frame.stamp_s, time.time(), frame.rgb.copy())
            elif not source.is_open:
                break
            depth = depth or source.read_depth()
    if source.fault:
        return CameraCheck([from_message("fault", subject, f"it {source.fault}")])
    findings = [*timing(rig, subject, heard, "camera_s"), *_rate(camera, heard, camera.fps)]
    if source.warning:
        findings.append(from_message("warning", subject, f"it {source.warning}"))
    if source.has_depth and not depth:
        findings.append(warning(subject, "it gives no depth", "Plug it in again"))
    check = _with_picture(camera, heard.newest, findings, f"{pace(heard)}, opened directly")
    check.findings.append(
        check_depth(camera, depth.depth_mm if depth else None, heard.newest.shape)
    )
    return check


def _check_topic(rig: Rig, camera: RigCamera, survey: Survey) -> CameraCheck:
    subject, topic = camera_subject(camera), camera.image_topic
    kind = f"sensor_msgs/msg/{'CompressedImage' if camera.is_compressed else 'Image'}"
    findings = _usb(camera)
    if missing := absence(survey, subject, topic, kind, "its topic"):
        return CameraCheck([*findings, missing])
    publishers, heard = survey.publishers[topic], survey.heard[topic]
    if len(publishers) > 1:
        problem = f"{' and '.join(peer.node for peer in publishers)} all publish {topic}"
        findings.append(fault(subject, problem, "Give each driver a name of its own"))
    if camera.reliable and not all(peer.reliable for peer in publishers):
        problem = "its driver publishes best effort, which a reliable subscriber never receives"
        findings.append(fault(subject, problem, "Remove reliable: true from this camera"))
    if not survey.lockstep:
        findings += timing(rig, subject, heard, "camera_s")
        findings += _rate(camera, heard, rig.actions.rate_hz if rig.simulated else camera.fps)
    rgb = decode_first_frame(heard.newest, camera.raw_topic if camera.topic else "")
    check = _with_picture(camera, rgb, findings, pace(heard))
    check.findings.append(check_depth_topic(camera, survey, rgb.shape))
    return check


def _usb(camera: RigCamera) -> list[Finding]:
    """Asking a device about itself does not disturb the node that streams from it."""
    if not camera.serial:
        return []
    try:
        slow = usb_warning(find_device(load_sdk().context().query_devices(), camera))
    except (Unavailable, InputError, RuntimeError):
        return []  # It may be plugged into another machine, and its topic tells whether it works.
    return [from_message("warning", camera_subject(camera), f"it {slow}")] if slow else []


def _rate(camera: RigCamera, heard: MessageLog, wanted_hz: float) -> Iterator[Finding]:
    if 0 < heard.rate_hz < _LEAST_SHARE_OF_RATE * wanted_hz:
        fix = "Check its fps, exposure and USB port, and the machine's load"
        if camera.topic:
            profile = launch_folder() / "dds" / "large_images.xml"
            fix += (
                f". Start its driver with FASTRTPS_DEFAULT_PROFILES_FILE={profile} "
                "(FASTDDS_DEFAULT_PROFILES_FILE after Jazzy)"
            )
        problem = f"{heard.rate_hz:.1f} of {wanted_hz:g} frames a second arrive"
        yield warning(camera_subject(camera), problem, fix)


def _with_picture(
    camera: RigCamera, rgb: np.ndarray, findings: list[Finding], how: str
) -> CameraCheck:
    subject, (height, width) = camera_subject(camera), rgb.shape[:2]
    if (width, height) != (camera.width, camera.height):
        problem = f"its images are {width}x{height}, not {camera.width}x{camera.height}"
        fix = "Set the driver's resolution, or this camera's width and height"
        # A crop is in pixels, so at another resolution it shows something else.
        findings.append((fault if camera.crop else warning)(subject, problem, fix))
    try:
        frame, image = ImagePreprocessor(camera).of_frame(rgb)
    except InputError as error:
        return CameraCheck([*findings, from_message("fault", subject, error)], raw=rgb)
    darkest, brightest = _USABLE_BRIGHTNESS
    fix = "Check the lens, exposure_us and gain"
    if nothing := blank(image):
        findings.append((fault if nothing == BLACK else warning)(subject, f"it {nothing}", fix))
    elif not darkest <= image.mean() <= brightest:
        problem = f"its picture is almost {'black' if image.mean() < darkest else 'white'}"
        findings.append(warning(subject, problem, fix))
    return CameraCheck(or_ok(findings, subject, f"{width}x{height} at {how}"), (frame, image), rgb)
