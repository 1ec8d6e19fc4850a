"""Checks a rig: its file, a policy's fit, and then its live cameras, topics and rates."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.output_kinds import PICTURE
from pes_models.files.video import require_png, write_png
from pes_models.progress import Progress, silent
from pes_ros.bringup.joining import join
from pes_ros.doctor.cameras import CameraCheck, check_camera
from pes_ros.doctor.findings import Finding, fault
from pes_ros.doctor.picture import contact_sheet
from pes_ros.doctor.rig_file import check_policy, check_rig_file
from pes_ros.doctor.robot import check_robot
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.loading import load_rig
from pes_ros.rig.schema import Rig

if TYPE_CHECKING:
    from pes_ros.nodes.clients.remote import Remote


def doctor(
    rig: str | Path,
    *,
    offline: bool = False,
    sim: bool = False,
    policy: str | Path | None = None,
    picture: str | Path | None = None,
    namespace: str = "",
    seconds: float = 3.0,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Check a rig, without moving the arm. `ok` is false if any of the `findings` is a fault.

    `picture` names a PNG file for what the policy sees. It is written if any camera gave a frame.
    With `sim`, the file is checked as it is written, and the rest against its rehearsal.
    """
    understood = load_rig(rig, sim)
    if not 0.5 <= seconds <= 600:
        raise InputError(f"It cannot listen for {seconds:g} seconds. Choose from 0.5 to 600.")
    output = _picture_output(Path(picture), offline, force) if picture else None
    findings = check_rig_file(load_rig(rig))
    if policy:
        findings += check_policy(understood, Path(policy))
    sheet = None
    if not offline:
        remote = join(understood.network, namespace)
        live, checks = check_live(understood, remote, seconds, progress)
        findings += live
        seen = {camera: check.seen for camera, check in checks.items() if check.seen}
        sheet = contact_sheet(seen) if seen else None
    if output and sheet is not None:
        with output.writing() as temporary:
            write_png(sheet, temporary)
    return {
        "ok": all(finding.level != "fault" for finding in findings),
        "findings": [asdict(finding) for finding in dict.fromkeys(findings)],
        "picture": str(picture) if picture and sheet is not None else None,
        "rig": understood.model_dump(mode="json"),
    }


def _picture_output(picture: Path, offline: bool, force: bool) -> Output:
    if offline:
        raise InputError("A picture needs the live cameras. Leave out --offline.")
    require_png(picture)
    return Output(picture, PICTURE, force)


def check_live(
    rig: Rig, remote: "Remote", seconds: float, progress: Progress = silent, may_open: bool = True
) -> tuple[list[Finding], dict[RigCamera, CameraCheck]]:
    """All live findings, and each camera's check. It leaves the graph once it has listened."""
    from pes_ros.nodes.clients.survey import take_survey

    stage, steps = "Listening", 1 + len(rig.cameras)
    with remote:
        progress(stage, 0, steps)
        survey = take_survey(remote, rig, seconds)
    if rig.simulated and not any(survey.publishers.values()):
        fix = "Start it with `pes up sim rig:=RIG`, in the same namespace"
        subject = "rehearsal" if rig.sim.operator else "simulation"
        return [fault(subject, "no simulator is running", fix)], {}
    checks = {}
    for done, camera in enumerate(rig.cameras, start=1):
        progress(stage, done, steps)
        checks[camera] = check_camera(rig, camera, survey, seconds, may_open)
    progress(stage, steps, steps)
    findings = [finding for check in checks.values() for finding in check.findings]
    return findings + check_robot(rig, survey), checks
