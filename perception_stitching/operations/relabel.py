"""Change whether episodes count as successes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pes_models.dataset.editing import KnownIds, named_episodes, require_known, set_success
from pes_models.dataset.episode import LABELS
from pes_models.dataset.episode_file import read_episode
from pes_models.dataset.exclusion import exclusion_reason
from pes_models.errors import require_choice

_WHY = {
    "failed_replay": "its replay failed",
    "mostly_gaps": "it is mostly gaps",
    "interrupted_trial": "its trial was cut short, and does not count",
}


def relabel(
    episodes: str | Path | Sequence[str | Path], label: str, *, ids: KnownIds | None = None
) -> dict[str, Any]:
    """Mark these episode files of one dataset as `success`, `failure` or `unlabelled`.

    With `ids`, by file name, a file that holds another episode is refused.
    """
    success = LABELS[require_choice("label", label, LABELS)]
    dataset, files = named_episodes(episodes)
    require_known(files, ids)
    # Every file is read first, so that one mistake changes nothing.
    reasons = {file: exclusion_reason(read_episode(file)) for file in files}
    return {
        "path": str(dataset),
        "label": label,
        "relabelled": [str(file) for file in files if set_success(file, success, ids)],
        "warnings": [
            f"Training still leaves out {file.name}, since {_WHY[reason]}."
            for file, reason in reasons.items()
            if reason and reason in _WHY and success is not False
        ],
    }
