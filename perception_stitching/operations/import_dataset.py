"""Make a dataset from another tool's recordings."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pes_models.dataset import new_dataset
from pes_models.episode import Episode, Setup
from pes_models.errors import InputError
from pes_models.progress import Progress, silent
from pes_models.storage import require_apart, require_free
from pes_sim.robosuite_file import is_robosuite_file, read_robosuite_file


@dataclass(frozen=True)
class _Source:
    """An opened recording. Its episodes are converted one at a time, as they are taken."""

    setup: Setup
    count: int
    episodes: Iterable[Episode]
    report: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Format:
    description: str
    recognises: Callable[[Path], bool]
    open: Callable[[Path, Sequence[str] | None], _Source]


def import_dataset(
    file: str | Path,
    out: str | Path,
    *,
    cameras: Sequence[str] | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Convert `file`, whose format is told from its contents.

    robosuite's raw demonstrations hold no images, so they are drawn from `cameras` (by default
    frontview and agentview). `clipped_actions` counts the steps whose action left [-1, 1].
    """
    file, out = Path(file), Path(out)
    if not file.exists():
        raise InputError(f"{file} does not exist. Check the path.")
    require_free(out, force)
    require_apart(out, file)
    name = _format_of(file)
    source = _FORMATS[name].open(file, cameras)
    steps = successes = 0
    with new_dataset(out, source.setup, force) as writer:
        progress("Importing", 0, source.count)
        for done, episode in enumerate(source.episodes, 1):
            writer.add(episode)
            steps += len(episode)
            successes += bool(episode.success)
            progress("Importing", done, source.count)
    counts = {"episodes": source.count, "steps": steps, "successes": successes}
    return {"path": str(out), "format": name, **counts, **source.report}


def _format_of(file: Path) -> str:
    for name, candidate in _FORMATS.items():
        if candidate.recognises(file):
            return name
    known = "; ".join(candidate.description for candidate in _FORMATS.values())
    raise InputError(f"{file} is not in a format that can be imported. Give one of these: {known}.")


def _open_robosuite(file: Path, cameras: Sequence[str] | None) -> _Source:
    setup, raw = read_robosuite_file(file, cameras or ("frontview", "agentview"), "fast")
    from pes_sim.reenact import reenact
    from pes_sim.workers import map_in_worlds

    report = {"clipped_actions": sum(demonstration.clipped for demonstration in raw)}
    return _Source(setup, len(raw), map_in_worlds(setup, reenact, raw), report)


_FORMATS = {
    "robosuite": _Format(
        "a raw demonstration file (demo.hdf5) of robosuite 1.4 or 1.5",
        is_robosuite_file,
        _open_robosuite,
    ),
}
