"""The success of recorded trials, for each policy and blind slot."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from pes_models.dataset.episode import Episode
from pes_models.evaluation.success_rate import SuccessRate

_UNJUDGED = "nobody judged it"


def trial_table(episodes: Iterable[Episode]) -> list[dict[str, Any]]:
    """A row for each policy and blind slot, in the order of their first trials."""
    groups: dict[tuple[str, int | None], list[Episode]] = defaultdict(list)
    for episode in episodes:
        # A replay of a trial repeats its motion, and does not try the policy again.
        if episode.trial and not episode.replay:
            groups[episode.trial.policy_id, episode.trial.blind_slot].append(episode)
    return [_row(trials) for trials in groups.values()]


def _row(trials: Sequence[Episode]) -> dict[str, Any]:
    reasons = [_why_not_counted(trial) for trial in trials]
    counted = [trial for trial, reason in zip(trials, reasons, strict=True) if not reason]
    rate, log = (
        SuccessRate(sum(bool(one.success) for one in counted), len(counted)),
        trials[0].trial,
    )
    assert log
    return {
        "policy": log.policy,
        "policy_id": log.policy_id,
        "blind_slot": log.blind_slot,
        "trials": len(counted),
        "successes": rate.successes,
        "success_rate": rate.rate if counted else None,
        "interval": list(rate.interval) if counted else None,
        "not_counted": dict(Counter(filter(None, reasons))),
    }


def _why_not_counted(episode: Episode) -> str | None:
    assert episode.trial
    return episode.trial.not_counted or (_UNJUDGED if episode.success is None else None)
