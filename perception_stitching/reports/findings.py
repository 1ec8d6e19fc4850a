"""What is worth knowing of one episode file, and the flags that it earns."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from perception_stitching.reports.health import outcome
from pes_models.dataset.blank_frames import camera_fault
from pes_models.dataset.episode import LABELS, Episode, Setup
from pes_models.dataset.episode_file import read_episode
from pes_models.dataset.exclusion import exclusion_reason
from pes_models.dataset.gaps import gap_fault, gap_steps
from pes_models.dataset.stored_images import verify_full_frames
from pes_models.errors import InputError


@dataclass(frozen=True)
class Findings:
    """One file's `facts`, and a sentence for each of its `flags`.

    Those are `failed`, `assisted`, `gaps` and `camera`. `problem` says how it is damaged. Until the
    findings are `whole`, its pictures are unchecked.
    """

    setup: Setup | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    flags: dict[str, str] = field(default_factory=dict)
    problem: str | None = None
    whole: bool = True

    def row(self, other_problem: str | None = None) -> dict[str, Any]:
        """As JSON values, with damage as the flag `damaged`."""
        problem = self.problem or other_problem
        flags = ({"damaged": problem} if problem else {}) | self.flags
        return self.facts | {"flags": flags, "checked": self.whole}


def examine(path: Path, pictures: bool) -> Findings:
    """Judge a file as `pes info` and `pes import` do. The `pictures` take most of the time."""
    if not path.is_file():
        return Findings(problem=f"{path} is no file, or is a link to nothing.")
    found = Findings()
    try:
        episode = read_episode(path)
        found = Findings(episode.setup, {"id": episode.id})
        episode.validate(images=False)
        found = Findings(episode.setup, _facts(episode), _flags(episode), whole=pictures)
        return replace(found, flags=found.flags | _camera_flag(episode)) if pictures else found
    except InputError as error:
        return replace(found, problem=str(error), whole=True)


def _facts(episode: Episode) -> dict[str, Any]:
    return {
        "id": episode.id,
        "task": episode.setup.task,
        "steps": len(episode),
        "seconds": round(float(np.ptp(episode.stamps_s)), 2),
        "label": next((name for name, one in LABELS.items() if one == episode.success), None),
        "outcome": outcome(episode),
        "learnt": exclusion_reason(episode) is None,
        "replay_error_m": episode.replay
        and _finite(episode.replay.position_error_m.max(initial=0)),
        "policy": episode.trial and episode.trial.policy,
    }


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _flags(episode: Episode) -> dict[str, str]:
    flags = {}
    if episode.replay and episode.replay.failure is not None:
        flags["failed"] = f"The replay failed, so training leaves it out. {episode.replay.failure}"
    elif episode.trial and episode.cut_short:
        flags["failed"] = (
            f"The trial was cut short, and does not count: {episode.trial.not_counted}"
        )
    elif episode.success is False:
        flags["failed"] = "It is labelled as a failure, so training leaves it out."
    if episode.assisted:
        flags["assisted"] = (
            f"The operator took over for {episode.taught_steps.sum()} of its {len(episode)} steps. "
            "No other step is learnt from, and it is no success of the policy."
        )
    if fault := gap_fault(episode):
        flags["gaps"] = f"Training leaves it out, since {fault}."
    elif len(steps := gap_steps(episode)):
        gaps_s = np.diff(episode.stamps_s)[steps]
        count = "1 gap:" if len(steps) == 1 else f"{len(steps)} gaps. The longest is"
        flags["gaps"] = (
            f"The recording has {count} {1000 * gaps_s.max():.0f} ms "
            f"before step {steps[gaps_s.argmax()] + 1}."
        )
    return flags


def _camera_flag(episode: Episode) -> dict[str, str]:
    """It reads every picture, and so refuses damaged ones."""
    verify_full_frames(episode)
    faults = []
    for camera in episode.setup.cameras:
        # One camera at a time is in memory, and is read once for both checks.
        setup, name = replace(episode.setup, cameras=(camera,)), camera.name
        view = replace(episode, setup=setup, images={name: episode.images[name]})
        view.validate()
        if fault := camera_fault(view, name):
            faults.append(f"Camera '{name}' {fault}.")
    return {"camera": " ".join(faults)} if faults else {}
