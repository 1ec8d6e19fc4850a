"""Measure how late the cameras' stamps are, and how far the arm trails its commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from perception_stitching.operations.board_source import open_feed
from pes_calibration.latency.arm_delay import arm_delay
from pes_calibration.latency.camera_latency import MAX_LAG_S, camera_lag
from pes_calibration.latency.motion import Clip, Series, thumbnail
from pes_models.dataset.episode import Episode
from pes_models.dataset.folder import open_dataset
from pes_models.errors import InputError
from pes_models.progress import Progress, silent
from pes_ros.rig.loading import load_rig
from pes_ros.rig.schema import Rig

_MAX_STEPS = 5000
_NEGLIGIBLE_S = 0.005


def calibrate_latency(
    dataset: str | Path | None = None,
    *,
    rig: str | Path | None = None,
    seconds: float = 20.0,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Measure latencies in a dataset, or for `seconds` on a rig whose arm the user moves.

    A dataset's stamps have had its rig's latencies taken off. Give that rig, to get the totals.
    """
    loaded = load_rig(rig) if rig else None
    if dataset:
        clips = _recorded_clips(Path(dataset), loaded, progress)
    elif not loaded:
        raise InputError("Give a dataset, or --rig to watch a running rig.")
    elif not 4 <= seconds <= 300:
        raise InputError(f"--seconds is {seconds:g}. Give 4 to 300.")
    else:
        with open_feed(loaded) as feed:
            clips = [feed.clip(loaded, seconds, progress)]
    report = _measure(clips)
    if dataset and not loaded:
        report["warnings"].append(
            "If the rig set any latency_s when recording, give it with --rig."
        )
    return report | {
        "rig_lines": _rig_lines(report),
        "warnings": report["warnings"] + _consequences(report, loaded),
    }


def _recorded_clips(path: Path, rig: Rig | None, progress: Progress) -> list[Clip]:
    dataset = open_dataset(path)
    taken_off_s = dict.fromkeys(dataset.setup.camera_names, 0.0)
    if rig:
        known_s = {camera.name: camera.latency_s for camera in rig.cameras}
        if strangers := [name for name in taken_off_s if name not in known_s]:
            raise InputError(
                f"{path} has the camera '{strangers[0]}', but the rig has not. Give the rig that "
                "recorded it."
            )
        taken_off_s = {name: known_s[name] for name in taken_off_s}
    clips, steps, total = [], 0, min(dataset.steps, _MAX_STEPS)
    for episode in dataset.episodes:
        if steps < total:
            clips.append(_clip(episode, taken_off_s, rig.arm.latency_s if rig else 0.0))
            steps += len(episode)
            progress("Reading", min(steps, total), total)
    return clips


def _clip(episode: Episode, camera_latencies_s: dict[str, float], state_latency_s: float) -> Clip:
    """With the stamps that the senders gave."""
    stamps_s, cameras = episode.stamps_s, {}
    image_stamps_s = episode.extras.get("image_stamps_s")
    for slot, (name, latency_s) in enumerate(camera_latencies_s.items()):
        own_s = stamps_s if image_stamps_s is None else image_stamps_s[:, slot]
        thumbnails = np.array([thumbnail(image) for image in episode.images[name]])
        cameras[name] = Series(own_s + latency_s, thumbnails)
    poses = Series(
        stamps_s + state_latency_s, np.column_stack([episode.pose, episode.gripper_width_m])
    )
    return Clip(poses, Series(stamps_s, episode.target), cameras)


def _measure(clips: Sequence[Clip]) -> dict[str, Any]:
    lags, arm, warnings = {}, None, []
    for name in clips[0].cameras:
        try:
            lags[name] = camera_lag(clips, name)
        except InputError as error:
            warnings.append(f"Camera '{name}' was not measured: {error}")
    try:
        arm = arm_delay(clips)
    except InputError as error:
        warnings.append(f"The arm's delay was not measured: {error}")
    if not lags and not arm:
        raise InputError("\n".join(warnings))
    # Only differences can be measured, so the promptest stream counts as on time.
    state_s = -min([0.0, *(lag.lag_s for lag in lags.values())])
    state_s = state_s if state_s > _NEGLIGIBLE_S else 0.0
    cameras = {
        name: {"latency_s": _ms(lag.lag_s + state_s), "error_s": round(lag.error_s, 4)}
        for name, lag in lags.items()
    }
    command = arm and {
        "delay_s": _ms(arm.delay_s - state_s),
        "dead_time_s": _ms(arm.dead_time_s - state_s),
        "error_s": round(arm.error_s, 4),
    }
    return {
        "cameras": cameras,
        "state_latency_s": _ms(state_s) if lags else None,
        "command": command,
        "warnings": warnings,
    }


def _ms(seconds: float) -> float:
    """Rounded to a millisecond, and never negative."""
    return round(max(0.0, seconds), 3)


def _rig_lines(report: dict[str, Any]) -> str:
    lines: dict[str, Any] = {}
    if cameras := report["cameras"]:
        lines["cameras"] = [
            {"name": name, "latency_s": camera["latency_s"]} for name, camera in cameras.items()
        ]
        lines["arm"] = {"latency_s": report["state_latency_s"]}
    if report["command"]:
        lines.setdefault("arm", {})["command_delay_s"] = report["command"]["delay_s"]
        lines["sim"] = {"delay_s": report["command"]["dead_time_s"]}
    return yaml.safe_dump(lines, sort_keys=False, default_flow_style=None)


def _consequences(report: dict[str, Any], rig: Rig | None) -> list[str]:
    """Rig limits that these delays would trip."""
    if rig is None:
        return []
    warnings = []
    latencies_s = [camera["latency_s"] for camera in report["cameras"].values()]
    slowest_s = max([report["state_latency_s"] or 0.0, *latencies_s])
    if slowest_s > MAX_LAG_S:
        warnings.append(f"A rig allows {MAX_LAG_S} s at most. Synchronise the clocks (chrony).")
    if (age_s := slowest_s + 2 * rig.actions.spec.period_s) > rig.timeouts.action_age_s:
        warnings.append(
            f"Actions will be up to {age_s:.2f} s old, so the gate would drop them as late. Use a "
            "prompter driver, or raise timeouts.action_age_s."
        )
    if report["command"] and not rig.simulated:
        lead_m = report["command"]["delay_s"] * rig.limits.max_speed_m_s
        if lead_m > rig.limits.max_lead_m:
            warnings.append(
                f"At full speed the arm trails by {lead_m:.2f} m, which the gate would take for "
                "contact. Lower limits.max_speed_m_s, or stiffen the controller."
            )
    return warnings
