"""Checks a rig: its file, a policy's fit, and then its live cameras, topics and rates."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.output_kinds import PICTURE
from pes_models.files.video import require_png, write_png
from pes_models.progress import Progress, silent
from pes_ros.bringup.joining import join
from pes_ros.doctor.cameras import check_camera
from pes_ros.doctor.findings import Finding, fault
from pes_ros.doctor.picture import contact_sheet
from pes_ros.doctor.rig_file import check_policy, check_rig_file
from pes_ros.doctor.robot import check_robot
from pes_ros.rig.loading import load_rig
from pes_ros.rig.schema import Rig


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
        live, sheet = _check_live(understood, namespace, seconds, progress)
        findings += live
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


def _check_live(
    rig: Rig, namespace: str, seconds: float, progress: Progress
) -> tuple[list[Finding], np.ndarray | None]:
    stage, steps = "Listening", 1 + len(rig.cameras)
    progress(stage, 0, steps)
    with join(rig.network, namespace) as remote:
        from pes_ros.nodes.clients.survey import take_survey

        survey = take_survey(remote, rig, seconds)
    if rig.sim.operator and not any(survey.publishers.values()):
        fix = "Start it with `pes up sim rig:=RIG`, in the same namespace"
        return [fault("rehearsal", "no simulator is running", fix)], None
    findings, seen = [], {}
    for done, camera in enumerate(rig.cameras, start=1):
        progress(stage, done, steps)
        check = check_camera(rig, camera, survey, seconds)
        findings += check.findings
        if check.seen:
            seen[camera] = check.seen
    progress(stage, steps, steps)
    return findings + check_robot(rig, survey), contact_sheet(seen) if seen else None
