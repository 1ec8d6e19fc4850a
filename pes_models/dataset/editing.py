"""Changes to a dataset's episodes, beside any recorder or reader. None of them loses anything."""

import itertools
import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from pes_models.dataset.episode_file import read_episode, write_success
from pes_models.dataset.folder import EPISODE_PATTERN, episode_name, next_number
from pes_models.errors import InputError
from pes_models.files.output import move_all, resolve_links
from pes_models.files.output_kinds import REMOVED_FOLDER
from pes_models.files.staging import (
    StagingFolder,
    clear_abandoned,
    failures_named,
    locked_folder,
    sync,
)
from pes_models.files.storage import file_stamp

KnownIds = Mapping[str, str | None]
"""By file name, the episode that the caller takes it for. None is a file that could not be read."""


def named_episodes(episodes: str | Path | Sequence[str | Path]) -> tuple[Path, list[Path]]:
    """The one folder of these episode files, and each of them once."""
    files = [Path(one) for one in ([episodes] if isinstance(episodes, str | Path) else episodes)]
    if not files:
        raise InputError("No episode was named. Name at least one file.")
    folder = files[0].parent
    for file in files:
        if not (file.match(EPISODE_PATTERN) and (file.is_file() or file.is_symlink())):
            example = (file if file.is_dir() else file.parent) / "episode_000003.h5"
            raise InputError(
                f"{file} is not an episode file, or has been moved. Name files such as {example}; "
                "`pes info DATASET --list` shows them."
            )
        if file.parent.resolve() != folder.resolve():
            raise InputError(f"{files[0]} and {file} are in two datasets. Take one at a time.")
    return folder, list(dict.fromkeys(folder / file.name for file in files))


def set_aside(*files: Path, ids: KnownIds | None = None) -> list[Path]:
    """Move episode files of one dataset into its folder `removed`: all of them, or none."""
    aside = files[0].parent / REMOVED_FOLDER
    moves = [(file, aside / file.name) for file in files]
    with failures_named(aside), locked_folder(aside.parent):
        require_known(files, ids)
        move_all(moves)
    return [moved for _, moved in moves]


def put_back(dataset: Path, files: Sequence[Path], ids: KnownIds | None = None) -> list[Path]:
    """Undo `set_aside`, for all files or none. One whose name is taken gets the next free."""
    with failures_named(dataset), locked_folder(dataset):
        require_known(files, ids)
        free = (dataset / episode_name(number) for number in itertools.count(next_number(dataset)))
        old = (dataset / file.name for file in files)
        places = [next(free) if os.path.lexists(place) else place for place in old]
        move_all(zip(files, places, strict=True))
    return places


def set_success(file: Path, success: bool | None, ids: KnownIds | None = None) -> bool:
    """Replace the file by a copy with this label, and return whether that changed it.

    The arrays are the same, so whoever has read the old file can go on in the new one.
    """
    target = resolve_links(file)
    stamp = file_stamp(target)
    require_known([file], ids)
    if read_episode(file).success is success:
        return False
    clear_abandoned(target.parent)
    with failures_named(file), closing(StagingFolder(target.parent, "episode.h5")) as staging:
        shutil.copyfile(target, staging.temporary)
        write_success(staging.temporary, success)
        staging.sync()
        with locked_folder(target.parent):
            if not target.exists() or file_stamp(target) != stamp:
                raise InputError(f"Something else changed or moved {file} meanwhile. Look again.")
            shutil.copymode(target, staging.temporary)
            staging.temporary.replace(target)
        sync(target.parent)
    return True


def require_known(files: Sequence[Path], ids: KnownIds | None) -> None:
    """Refuse a file that has gone, or that is not the episode that the caller saw."""
    for file in files:
        if not os.path.lexists(file):
            raise InputError(f"{file} is no longer there. Something else has moved it.")
        if ids is None or file.name not in ids:
            continue
        # A link of which the caller knows nothing may lead where it must not read.
        if (ids[file.name] or not file.is_symlink()) and _id_of(file) != ids[file.name]:
            raise InputError(f"{file} now holds another episode, so it was left alone. Look again.")


def _id_of(file: Path) -> str | None:
    try:
        return read_episode(file).id
    except InputError:
        return None
