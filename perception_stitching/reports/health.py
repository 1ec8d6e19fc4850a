"""How regularly a dataset was recorded, and how closely it was replayed."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pes_models.dataset.episode import Episode
from pes_models.dataset.exclusion import exclusion_reason
from pes_models.dataset.gaps import gap_steps

_OUTCOMES = {
    "failed": "failure",
    "mostly_gaps": "mostly gaps",
    "interrupted_trial": "cut short",
    "failed_replay": "failed replay",
}


def timing(episodes: Mapping[Path, Episode]) -> dict[str, Any]:
    """Measured rates, and gaps. Replays are left out, since they slow down and wait on purpose."""
    timed = {file: one for file, one in episodes.items() if not one.replay and len(one) > 1}
    gaps = [
        {"file": str(file), "step": int(step) + 1, "seconds": _intervals_s(one)[step].item()}
        for file, one in timed.items()
        for step in gap_steps(one)
    ]
    return {
        "rate_hz": _rate_hz([episode.stamps_s for episode in timed.values()]),
        "camera_rates_hz": _camera_rates_hz(list(timed.values())),
        "gaps": sorted(gaps, key=lambda gap: -gap["seconds"]),
    }


def replay_error(episodes: Sequence[Episode]) -> dict[str, Any]:
    """The replay errors, over the frames of the replays that did not fail."""
    replays = [episode.replay for episode in episodes if episode.replay]
    good = [replay for replay in replays if replay.failure is None]
    figures = dict.fromkeys(("median_error_m", "p95_error_m", "max_error_m", "max_error_rad"))
    if good:
        errors_m = np.concatenate([replay.position_error_m for replay in good])
        worst_rad = max(float(replay.rotation_error_rad.max()) for replay in good)
        values = [*np.percentile(errors_m, (50, 95, 100)).tolist(), worst_rad]
        figures = dict(zip(figures, values, strict=True))
    failed = [
        {"source_id": one.source_id, "failure": one.failure} for one in replays if one.failure
    ]
    return {"replays": len(replays), "failed_replays": failed, **figures}


def outcome(episode: Episode | None) -> str:
    """How an episode ended, in a word or two."""
    if episode is None:
        return "damaged"
    if found := exclusion_reason(episode):
        return _OUTCOMES[found]
    if episode.assisted:
        return "assisted"
    return "success" if episode.success else "unjudged"


def listing(files: Sequence[Path], episodes: Mapping[Path, Episode]) -> list[dict[str, Any]]:
    """A row for each file. A damaged one has only `position`, `file` and `outcome`."""
    rows = []
    for position, file in enumerate(files):
        episode = episodes.get(file)
        row = {"position": position, "file": file.name, "outcome": outcome(episode)}
        if episode:
            row |= {"id": episode.id, "steps": len(episode), "gaps": len(gap_steps(episode))}
        if episode and episode.assisted:
            row["intervention_steps"] = int(episode.taught_steps.sum())
        if episode and (replay := episode.replay):
            worst_m = float(replay.position_error_m.max())
            row |= {"source_id": replay.source_id, "max_error_m": worst_m}
        rows.append(row)
    return rows


def _intervals_s(episode: Episode) -> np.ndarray:
    return np.diff(episode.stamps_s)


def _rate_hz(stamps_s: Sequence[np.ndarray]) -> float | None:
    """New stamps a second, over all of these runs."""
    seconds = sum(float(np.ptp(run)) for run in stamps_s)
    return sum(len(np.unique(run)) - 1 for run in stamps_s) / seconds if seconds > 0 else None


def _camera_rates_hz(episodes: Sequence[Episode]) -> dict[str, float | None] | None:
    """How often a step brought a new frame. Only recordings from topics hold image stamps."""
    stamped = [
        stamps_s
        for one in episodes
        if (stamps_s := one.extras.get("image_stamps_s")) is not None
        and stamps_s.shape == (len(one), len(one.setup.cameras))
    ]
    if not stamped:
        return None
    names = enumerate(episodes[0].setup.camera_names)
    return {name: _rate_hz([stamps_s[:, slot] for stamps_s in stamped]) for slot, name in names}
