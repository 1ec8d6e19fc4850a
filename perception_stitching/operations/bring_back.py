"""Return episodes that were set aside to their dataset."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pes_models.dataset.editing import KnownIds, named_episodes, put_back
from pes_models.dataset.episode_file import read_episode
from pes_models.dataset.folder import episode_paths, require_same_setup
from pes_models.errors import InputError
from pes_models.files.output_kinds import REMOVED_FOLDER


def bring_back(
    episodes: str | Path | Sequence[str | Path], *, ids: KnownIds | None = None
) -> dict[str, Any]:
    """Move these files from a dataset's folder `removed` back into it, overwriting nothing.

    With `ids`, by file name, a file that holds another episode is refused.
    """
    aside, files = named_episodes(episodes)
    aside = aside if aside.name == REMOVED_FOLDER else aside.resolve()
    if aside.name != REMOVED_FOLDER:
        raise InputError(
            f"{files[0]} has not been set aside. Name files in a dataset's folder "
            f"`{REMOVED_FOLDER}`."
        )
    dataset = aside.parent
    others = episode_paths(dataset)
    places = put_back(dataset, files, ids)
    renamed = [
        f"The name {file.name} had been taken, so that episode is now {place.name}."
        for file, place in zip(files, places, strict=True)
        if file.name != place.name
    ]
    return {
        "path": str(dataset),
        "brought_back": [str(place) for place in places],
        "episodes": len(others) + len(places),
        "warnings": [*renamed, *_misfits(places, others)],
    }


def _misfits(places: Sequence[Path], others: Sequence[Path]) -> Iterator[str]:
    """Why any of them will stop a training. Links, which may lead anywhere, are not followed."""
    usual = None
    for other in (one for one in others if one.is_file() and not one.is_symlink()):
        with suppress(InputError):
            usual = read_episode(other).setup
            break
    for place in (one for one in places if not one.is_symlink()):
        try:
            setup = read_episode(place).setup
            require_same_setup(usual or setup, setup, str(place.parent), str(place))
        except InputError as error:
            yield str(error)
