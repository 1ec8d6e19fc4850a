"""Gaps in a recording: the times for which an episode has no steps."""

import numpy as np

from pes_models.dataset.episode import Episode

GAP_PERIODS = 1.9
"""An interval between steps that is longer than this is more than jitter."""


def gap_steps(episode: Episode) -> np.ndarray:
    """The steps after which the recording paused. A replay has none: it waits on purpose."""
    late = np.diff(episode.stamps_s) > GAP_PERIODS * episode.setup.actions.period_s
    return np.flatnonzero(late & (episode.replay is None))


def gap_fault(episode: Episode) -> str | None:
    """Why an episode that is mostly gaps can be neither learnt from nor replayed."""
    intervals_s = np.diff(episode.stamps_s)
    if intervals_s[gap_steps(episode)].sum() <= intervals_s.sum() / 2:
        return None
    seconds, rate_hz = intervals_s.sum(), episode.setup.actions.rate_hz
    return (
        f"it is mostly gaps: {seconds:.1f} s are stored as {len(episode)} steps, where "
        f"{rate_hz:g} Hz gives {round(seconds * rate_hz) + 1}"
    )
