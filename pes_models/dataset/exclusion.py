"""The reasons for which an episode is excluded from training and from checks."""

from typing import Literal

from pes_models.dataset.episode import Episode
from pes_models.dataset.gaps import gap_fault

ExclusionReason = Literal["failed_replay", "mostly_gaps", "interrupted_trial", "failed"]
EXCLUSION_REASONS: dict[ExclusionReason, str] = {
    "failed": "marked as failed",
    "mostly_gaps": "mostly gaps",
    "interrupted_trial": "cut short as trials",
    "failed_replay": "failed as replays",
}


def exclusion_reason(episode: Episode) -> ExclusionReason | None:
    """Why an episode's actions must neither be learnt nor judge a policy."""
    if not episode.usable:
        return "failed_replay"
    if gap_fault(episode):
        return "mostly_gaps"
    if episode.cut_short:
        return "interrupted_trial"
    return "failed" if episode.success is not None and not episode.success else None
