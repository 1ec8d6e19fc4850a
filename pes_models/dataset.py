"""A dataset: a folder of episode files, each readable from the moment it is finished."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pes_models.episode import Episode, Setup
from pes_models.episode_file import read_episode, write_episode
from pes_models.errors import InputError
from pes_models.storage import atomic_output

EPISODE_PATTERN = "episode_*.h5"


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


def episode_paths(folder: Path) -> list[Path]:
    return sorted(folder.glob(EPISODE_PATTERN), key=lambda path: (_number(path), path.name))


def open_dataset(path: Path) -> Dataset:
    if not path.is_dir():
        raise InputError(f"{path} is not a dataset folder. Make one with `pes collect`.")
    paths = episode_paths(path)
    if not paths:
        raise InputError(f"{path} holds no episodes ({EPISODE_PATTERN}). Check the path.")
    episodes = tuple(map(read_episode, paths))
    for episode, file in zip(episodes, paths, strict=True):
        _require_same_setup(episodes[0].setup, episode.setup, str(paths[0]), str(file))
    return Dataset(path, episodes)


class DatasetWriter:
    """Adds episodes to a new or existing dataset of the same set-up."""

    def __init__(self, path: Path, setup: Setup) -> None:
        path.mkdir(parents=True, exist_ok=True)
        for killed_write in path.glob(".episode_*.partial.h5"):
            killed_write.unlink(missing_ok=True)
        paths = episode_paths(path)
        if paths:
            _require_same_setup(read_episode(paths[0]).setup, setup, str(path), "this recording")
        self.path = path
        self.setup = setup
        self._next_number = _number(paths[-1]) + 1 if paths else 0

    def add(self, episode: Episode) -> Path:
        _require_same_setup(self.setup, episode.setup, str(self.path), "the new episode")
        while (file := self.path / f"episode_{self._next_number:06d}.h5").exists():
            self._next_number += 1
        write_episode(episode, file)
        return file


@contextmanager
def new_dataset(path: Path, setup: Setup, force: bool = False) -> Iterator[DatasetWriter]:
    """A writer for a dataset that appears, or replaces the old one, only once it is whole."""
    with atomic_output(path, force, marker=EPISODE_PATTERN) as temporary:
        yield DatasetWriter(temporary, setup)


def _number(path: Path) -> int:
    digits = re.search(r"\d+", path.stem)
    return int(digits.group()) if digits else 0


def _require_same_setup(first: Setup, second: Setup, first_name: str, second_name: str) -> None:
    first.actions.require_same(second.actions, first_name, second_name)
    for name, value in vars(first).items():
        if value != getattr(second, name):
            raise InputError(
                f"A dataset holds one set-up, but '{name}' is {value} in {first_name} and "
                f"{getattr(second, name)} in {second_name}. Use a separate folder."
            )
