"""Choose an anchor set."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pes_models.anchors.anchor_set import DEFAULT_COUNT, build_anchors
from pes_models.progress import Progress, silent


def anchors(
    datasets: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    count: int = DEFAULT_COUNT,
    seed: int = 0,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Choose anchors in the first dataset, and check them in the others, which are its replays."""
    named = [datasets] if isinstance(datasets, str | Path) else datasets
    chosen = build_anchors([Path(path) for path in named], Path(out), count, seed, force, progress)
    return {
        "path": str(out),
        "id": chosen.id,
        "count": len(chosen),
        "episodes": len(chosen.steps_by_episode()),
    }
