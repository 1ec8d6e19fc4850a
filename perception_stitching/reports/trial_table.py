"""The success of recorded trials, for each policy and the conditions that it ran under."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pes_models.dataset.episode import Episode, TrialLog
from pes_models.evaluation.success_rate import SuccessRate

_UNJUDGED = "nobody judged it"


def trial_table(episodes: Mapping[Path, Episode]) -> list[dict[str, Any]]:
    """A row for each policy, repair and set of cameras, in the order of their first trials.

    An assisted trial is among the `trials`, and never among the `successes`.
    """
    groups: dict[TrialLog, dict[Path, Episode]] = defaultdict(dict)
    names: dict[str, str] = {}
    for file, episode in episodes.items():
        # A replay of a trial repeats its motion, and does not try the policy again.
        if (log := episode.trial) and not episode.replay:
            name = names.setdefault(log.policy_id, log.policy)
            groups[replace(log, policy=name, not_counted=None)][file] = episode
    return [_row(log, trials) for log, trials in groups.items()]


def repair_of(log: TrialLog) -> str | None:
    """What was done about the cameras, in words. None for a trial that did not record it."""
    if log.blind_slot:
        return "blind control"
    if not log.slots:
        return None
    done: list[str] = []
    for slot in log.slots:
        repairs = [slot.encoder] * (slot.encoder != "trained") + ["restored view"] * slot.restored
        done += repairs or ["not repaired"] * (slot.camera != slot.made_for)
    return " + ".join(dict.fromkeys(done)) or "as trained"


def _row(log: TrialLog, trials: Mapping[Path, Episode]) -> dict[str, Any]:
    outcomes = [
        {
            "file": file.name,
            "success": one.success and not one.assisted,
            "assisted": one.assisted,
            "not_counted": _why_not_counted(one),
        }
        for file, one in trials.items()
    ]
    counted = [one for one in outcomes if not one["not_counted"]]
    rate = SuccessRate(sum(bool(one["success"]) for one in counted), len(counted))
    recorded = next(iter(trials.values())).setup.camera_names
    return {
        "policy": log.policy,
        "policy_id": log.policy_id,
        "blind_slot": log.blind_slot,
        "repair": repair_of(log),
        "cameras": [slot.camera for slot in log.slots] or list(recorded),
        "slots": [*map(asdict, log.slots)],
        "trials": len(counted),
        "successes": rate.successes,
        "assisted": sum(bool(one["assisted"]) for one in counted),
        "success_rate": rate.rate if counted else None,
        "interval": list(rate.interval) if counted else None,
        "not_counted": dict(Counter(filter(None, (one["not_counted"] for one in outcomes)))),
        "outcomes": outcomes,
    }


def _why_not_counted(episode: Episode) -> str | None:
    assert episode.trial
    unjudged = episode.success is None and not episode.assisted
    return episode.trial.not_counted or (_UNJUDGED if unjudged else None)
