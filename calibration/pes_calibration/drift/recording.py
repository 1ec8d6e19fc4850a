"""The live monitor's rules, applied to a recorded episode."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pes_calibration.drift.reference import Reference
from pes_calibration.drift.viewpoint import Finding
from pes_calibration.drift.watch import LOOK_PERIOD_S, RECENT_LOOKS, SlotWatch
from pes_models.dataset.episode import Episode
from pes_models.dataset.views import SIDE
from pes_models.robot.geometry import Pose


@dataclass(frozen=True)
class EpisodeReport:
    """What the monitor says of one camera in one episode.

    Attributes:
        compared: Whether any look could be compared. A wrist camera's can be only at home.
        fault: The one that lasted longest, and `after_s` when the first was raised.
        shift_px: For a move, how far in the stored images, if one shift describes it.
        other: For a swap, the camera that shows this one's view.
    """

    compared: bool
    fault: Finding | None = None
    after_s: float | None = None
    shift_px: float | None = None
    other: str | None = None


def watch_episode(
    references: Mapping[str, Reference], episode: Episode
) -> dict[str, EpisodeReport]:
    """Each camera's report, from as many looks as the node would take by the episode's stamps."""
    steps = _looks(episode.stamps_s)
    frames = {name: episode.images[name][steps] for name in episode.setup.camera_names}
    reports = {}
    for slot, (camera, reference) in enumerate(references.items(), start=1):
        watch = SlotWatch(slot, camera, reference)
        faults, shifts_px, compared = {}, [], False
        for look, step in enumerate(steps):
            images = {name: own[look] for name, own in frames.items()}
            watch.look(images, Pose.from_array(episode.pose[step]), episode.gripper_width_m[step])
            compared |= watch.finding != "unknown"
            if watch.fault:
                faults[look] = watch.fault
            if watch.shift_px:
                shifts_px.append(watch.shift_px * frames[camera].shape[1] / SIDE)
        reports[camera] = EpisodeReport(compared)
        if faults:
            ((fault, _),) = Counter(faults.values()).most_common(1)
            after_s = float(episode.stamps_s[steps[min(faults)]] - episode.stamps_s[0])
            shift_px = float(np.median(shifts_px)) if shifts_px and fault.cause == "moved" else None
            reports[camera] = EpisodeReport(True, fault.cause, after_s, shift_px, fault.other)
    return reports


def _looks(stamps_s: np.ndarray) -> np.ndarray:
    """The first step in each period. A short episode's last stays, so that a fault settles."""
    periods = np.floor((stamps_s - stamps_s[0]) / LOOK_PERIOD_S + 0.05)
    steps = np.flatnonzero(np.diff(periods, prepend=-1))
    return np.pad(steps, (0, max(RECENT_LOOKS - len(steps), 0)), mode="edge")
