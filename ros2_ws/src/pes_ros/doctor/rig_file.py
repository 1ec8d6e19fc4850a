"""The checks that need only files."""

from collections.abc import Iterator
from pathlib import Path

from pes_calibration.intrinsics import read_intrinsics
from pes_models.config.manifest import read_manifest, read_weights
from pes_models.errors import InputError
from pes_models.files.foreign_folders import is_foreign
from pes_ros.doctor.findings import Finding, fault, from_message, or_ok, warning
from pes_ros.observation.lenses import base_from_camera
from pes_ros.observation.preprocessor import ImagePreprocessor
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.schema import Rig
from pes_ros.sessions.slots import framed_for, policy_cameras, trained_setup

# Transport and inference come on top of a camera's own latency.
_ACTION_MARGIN_S = 0.05


def check_rig_file(rig: Rig) -> list[Finding]:
    """Check what the rig file says."""
    findings = [one for camera in rig.cameras for one in _camera(rig, camera)]
    if not (rig.workspace and rig.home):
        problem = "the workspace and home pose are not both taught, so the gate will not arm"
        findings.append(warning("rig", problem, "Start the drivers and run `pes teach RIG`"))
    if rig.timeouts.source_s <= (period_s := rig.actions.spec.period_s):
        problem = f"timeouts.source_s passes before the next action is due, in {period_s:g} s"
        findings.append(fault("rig", problem, f"Raise it to {3 * period_s:g}"))
    if rig.limits.max_lead_m <= rig.replay.max_lead_m:
        problem = "replay may lead the arm as far as limits.max_lead_m, where the gate stops"
        findings.append(warning("rig", problem, "Raise that limit, or lower replay.max_lead_m"))
    return or_ok(findings, "rig", "the file is consistent")


def check_policy(rig: Rig, policy: Path) -> list[Finding]:
    """Check that a policy fits the rig.

    A folder that is no policy raises InputError. One that does not fit is a fault.
    """
    setup = trained_setup(policy)
    if not is_foreign(policy):
        read_weights(policy, read_manifest(policy))
    try:
        names = policy_cameras(policy, framed_for(policy, rig))
    except InputError as error:
        return [from_message("fault", "policy", error)]
    findings = [
        warning(
            "policy",
            f"slot {slot} was trained on '{trained}', but gets camera '{live}' in its place",
            "Unless that gives the same view, repair the policy with `pes adapt` or `pes stitch`",
        )
        for slot, (trained, live) in enumerate(zip(setup.camera_names, names, strict=True), start=1)
        if trained != live
    ]
    if setup.render_quality and not rig.simulated:
        fix = "Record demonstrations on this rig, and train on those"
        findings.append(warning("policy", "it was trained in simulation", fix))
    return or_ok(findings, "policy", f"it fits, with its slots on {', '.join(names)}")


def camera_subject(camera: RigCamera) -> str:
    """How findings name a camera."""
    return f"camera '{camera.name}'"


def _camera(rig: Rig, camera: RigCamera) -> Iterator[Finding]:
    subject, timeouts = camera_subject(camera), rig.timeouts
    try:
        if camera.intrinsics:
            lens = read_intrinsics(camera.intrinsics, camera.topic)
            lens.require_size(camera.width, camera.height)
        ImagePreprocessor(camera)
        base_from_camera(camera, rig.arm.base_frame)
        if not camera.look_like:
            camera.input.region(camera.height, camera.width)
    except InputError as error:
        yield from_message("fault", subject, error)
    if rig.simulated:
        return
    if not (camera.serial or camera.file or camera.topic):
        problem = f"it has no source, so another node must publish {camera.image_topic}"
        yield warning(subject, problem, "Give it a serial, a file or a topic")
    if camera.file and not Path(camera.file).is_file():
        yield fault(subject, f"{camera.file} does not exist", "Correct its `file`")
    if 1 / camera.fps >= timeouts.camera_s:
        problem = f"at {camera.fps} Hz it goes stale between two frames"
        yield fault(subject, problem, "Raise its fps, or timeouts.camera_s")
    elif camera.fps < rig.actions.rate_hz:
        problem = (
            f"at {camera.fps} Hz its frames repeat, as control runs at {rig.actions.rate_hz:g}"
        )
        yield warning(subject, problem, "Raise its fps")
    if camera.serial and camera.exposure_us > (longest_us := 1e6 / camera.fps):
        problem = f"its exposure is longer than a frame at {camera.fps} Hz"
        yield warning(subject, problem, f"Set exposure_us below {longest_us:.0f}, and raise gain")
    if camera.latency_s + _ACTION_MARGIN_S > timeouts.action_age_s:
        problem = f"with a latency of {camera.latency_s:g} s, the gate would drop actions as late"
        yield fault(subject, problem, "Use a quicker camera mode, or raise timeouts.action_age_s")
