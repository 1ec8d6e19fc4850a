"""A dataset: a folder of episode files, each readable from the moment it is finished."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pes_models.episode import Episode, Setup
from pes_models.episode_file import read_episode, write_episode
from pes_models.errors import InputError
from pes_models.progress import Progress, silent
from pes_models.storage import atomic_output

EPISODE_PATTERN = "episode_*.h5"
REMOVED_FOLDER = "removed"
_PROBLEMS_TOLD = 5


@dataclass(frozen=True, eq=False)
class Dataset:
    """Episodes in recording order. Their images stay on disk until they are used."""

    path: Path
    episodes: tuple[Episode, ...]

    @property
    def setup(self) -> Setup:
        return self.episodes[0].setup

    @property
    def steps(self) -> int:
        return sum(map(len, self.episodes))

    def by_source(self) -> dict[str, Episode]:
        """The usable episodes by trajectory. Of several replays of one source, the last counts."""
        return {episode.source_id: episode for episode in self.episodes if episode.usable}


def episode_name(number: int) -> str:
    return f"episode_{number:06d}.h5"


def episode_paths(folder: Path) -> list[Path]:
    return sorted(folder.glob(EPISODE_PATTERN), key=lambda path: (_number(path), path.name))


def open_dataset(path: Path) -> Dataset:
    """Refuses a damaged episode: leaving it out would change results and positions unnoticed."""
    episodes, damaged = read_episodes(path)
    if damaged:
        raise damage_error(damaged)
    return Dataset(path, tuple(episodes.values()))


def read_episodes(
    path: Path, with_images: bool = False, progress: Progress = silent
) -> tuple[dict[Path, Episode], dict[Path, str]]:
    """By file: the sound episodes of the dataset's commonest set-up, and what ails each other."""
    if not path.is_dir():
        raise InputError(f"{path} is not a dataset folder. Make one with `pes collect`.")
    files = episode_paths(path)
    if not files:
        raise InputError(f"{path} holds no episodes ({EPISODE_PATTERN}). Check the path.")
    episodes, damaged = {}, {}
    for done, file in enumerate(files, start=1):
        try:
            episode = read_episode(file)
            if with_images:
                # Validation reads the images, and reading verifies them.
                episode.validate()
            episodes[file] = episode
        except InputError as error:
            damaged[file] = str(error) if str(file) in str(error) else f"{file}: {error}"
        progress(f"Verifying {path.name}", done, len(files))
    counts = Counter(episode.setup for episode in episodes.values())
    usual = max(episodes, key=lambda file: counts[episodes[file].setup], default=files[0])
    for file in list(episodes):
        try:
            require_same_setup(episodes[usual].setup, episodes[file].setup, str(usual), str(file))
        except InputError as error:
            damaged[file] = str(error)
            del episodes[file]
    return episodes, {file: damaged[file] for file in files if file in damaged}


def damage_error(damaged: Mapping[Path, str]) -> InputError:
    """One message for all of these files, with the command that sets them aside."""
    lines = list(damaged.values())[:_PROBLEMS_TOLD]
    if untold := len(damaged) - len(lines):
        lines.append(f"{untold} more cannot be used.")
    command = shlex.join(["pes", "remove", *map(str, damaged)])
    if command not in lines[0]:
        lines.append(f"To go on with the other episodes, run `{command}`. It deletes nothing.")
    return InputError("\n".join(lines))


class DatasetWriter:
    """Adds episodes to a new or existing dataset of the same set-up."""

    def __init__(self, path: Path, setup: Setup) -> None:
        path.mkdir(parents=True, exist_ok=True)
        for killed_write in path.glob(".episode_*.partial.h5"):
            killed_write.unlink(missing_ok=True)
        paths = episode_paths(path)
        if paths:
            require_same_setup(read_episode(paths[0]).setup, setup, str(path), "this recording")
        self.path = path
        self.setup = setup
        # A removed episode's name stays free, so that it can be moved back.
        taken = paths + episode_paths(path / REMOVED_FOLDER)
        self._next_number = max(map(_number, taken), default=-1) + 1

    def add(self, episode: Episode) -> Path:
        require_same_setup(self.setup, episode.setup, str(self.path), "the new episode")
        while (file := self.path / episode_name(self._next_number)).exists():
            self._next_number += 1
        write_episode(episode, file)
        return file


@contextmanager
def new_dataset(path: Path, setup: Setup, force: bool = False) -> Iterator[DatasetWriter]:
    """A writer for a dataset that appears, or replaces the old one, only once it is whole."""
    with atomic_output(path, force, marker=EPISODE_PATTERN) as temporary:
        yield DatasetWriter(temporary, setup)


def require_same_setup(first: Setup, second: Setup, first_name: str, second_name: str) -> None:
    first.actions.require_same(second.actions, first_name, second_name)
    for name, value in vars(first).items():
        if value != getattr(second, name):
            raise InputError(
                f"A dataset holds one set-up, but '{name}' is {value} in {first_name} and "
                f"{getattr(second, name)} in {second_name}. Use a separate folder."
            )


def _number(path: Path) -> int:
    digits = re.search(r"\d+", path.stem)
    return int(digits.group()) if digits else 0
