"""Episodes without their pictures, read once for each state of their files."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from perception_stitching.console.folder import WorkFolder
from pes_models.dataset.episode import INTERVENTION, Episode
from pes_models.dataset.episode_file import read_episode
from pes_models.errors import InputError
from pes_models.files.storage import FileStamp, file_stamp


def read_all(files: Iterable[Path], folder: WorkFolder) -> tuple[dict[Path, Episode], list[Path]]:
    """The episodes by file, and the files that are damaged or lead out of the folder."""
    episodes, unread = {}, []
    for file in files:
        try:
            episodes[file] = _read(folder.path(str(file)), file_stamp(file))
        except (InputError, OSError):
            unread.append(file)
    return episodes, unread


@lru_cache(maxsize=4096)
def _read(file: Path, _: FileStamp) -> Episode:
    episode = read_episode(file)
    # Other extras hold pictures.
    marks = {INTERVENTION: episode.taught_steps} if episode.assisted else {}
    return replace(episode, extras=marks)
