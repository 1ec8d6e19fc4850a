"""A dataset: a folder of episode files, each readable from the moment it is finished."""

import fcntl
import os
import re
import shlex
import uuid
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pes_models.dataset.episode import Episode, Setup
from pes_models.dataset.episode_file import episode_bytes, read_episode
from pes_models.dataset.snapshot_files import NewSnapshot, StoredSnapshot
from pes_models.dataset.stored_images import verify_full_frames
from pes_models.errors import InputError
from pes_models.files.foreign_folders import refuse_foreign
from pes_models.files.lfs import require_fetched
from pes_models.files.output import Output, resolve_links
from pes_models.files.output_kinds import DATASET, REMOVED_FOLDER
from pes_models.files.staging import (
    StagingFolder,
    clear_abandoned,
    failures_named,
    locked_folder,
    replace_file,
    sync,
)
from pes_models.files.storage import UNSAVED_FOLDER, cache_folder, lies_within
from pes_models.progress import Progress, silent

EPISODE_PATTERN = "episode_*.h5"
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


def next_number(dataset: Path) -> int:
    """The number after those of all episodes, even removed ones."""
    taken = episode_paths(dataset) + episode_paths(dataset / REMOVED_FOLDER)
    return max(map(_number, taken), default=-1) + 1


def open_dataset(path: Path) -> Dataset:
    """Open a dataset. A damaged episode is refused, since skipping it would change results."""
    episodes, damaged = read_episodes(path)
    if damaged:
        raise damage_error(damaged)
    return Dataset(path, tuple(episodes.values()))


def read_episodes(
    path: Path, with_images: bool = False, progress: Progress = silent, within: Path | None = None
) -> tuple[dict[Path, Episode], dict[Path, str]]:
    """The sound episodes of a dataset's commonest set-up, and each other's fault, by file.

    A link that leads out of the folder `within` is not read, and has a fault.
    """
    if not path.is_dir():
        raise InputError(f"{path} is not a dataset folder. Make one with `pes collect`.")
    files = episode_paths(path)
    if not files:
        refuse_foreign(path)
        raise InputError(f"{path} holds no episodes ({EPISODE_PATTERN}). Check the path.")
    episodes, damaged = {}, {}
    for done, file in enumerate(files, start=1):
        if not lies_within(file, within):
            damaged[file] = f"{file} is a link out of {within}."
            continue
        try:
            episode = read_episode(file)
            if with_images:
                # Validation reads the images, and reading verifies them.
                episode.validate()
                verify_full_frames(episode)
            episodes[file] = episode
        except InputError as error:
            # A pointer is no damage, and setting it aside is no remedy.
            require_fetched(file)
            damaged[file] = str(error) if str(file) in str(error) else f"{file}: {error}"
        progress(f"Verifying {path.name}", done, len(files))
    damaged |= odd_setups({file: episode.setup for file, episode in episodes.items()})
    sound = {file: episode for file, episode in episodes.items() if file not in damaged}
    return sound, {file: damaged[file] for file in files if file in damaged}


def odd_setups(setups: Mapping[Path, Setup]) -> dict[Path, str]:
    """The fault of each file that has another set-up than most."""
    counts, faults = Counter(setups.values()), {}
    if len(counts) > 1:
        usual = max(setups, key=lambda file: counts[setups[file]])
        for file, setup in setups.items():
            try:
                require_same_setup(setups[usual], setup, str(usual), str(file))
            except InputError as error:
                faults[file] = str(error)
    return faults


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
    """Adds episodes to a new or existing dataset of the same set-up, beside any other writers.

    Until it is closed, `--force` does not replace the dataset.
    """

    def __init__(self, path: Path, setup: Setup) -> None:
        self.path = path
        self.setup = setup
        with failures_named(path):
            resolve_links(path).mkdir(parents=True, exist_ok=True)
            descriptor = os.open(path, os.O_RDONLY)
            self.close = weakref.finalize(self, os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            clear_abandoned(path)
            with locked_folder(path):
                self._setup_checked = self._check_setup()
                self._next_number = next_number(path)

    def add(self, episode: Episode) -> Path:
        require_same_setup(self.setup, episode.setup, str(self.path), "the new episode")
        return self._store(episode_bytes(episode), episode.snapshot, self.path)

    def keep_aside(self, episode: Episode) -> Path:
        """Store an episode that is not to count: in `removed` or, failing that, in the cache."""
        content = episode_bytes(episode)
        try:
            return self._store(content, episode.snapshot, self.path / REMOVED_FOLDER)
        except OSError:
            rescued = cache_folder(UNSAVED_FOLDER) / f"episode_{uuid.uuid4().hex[:16]}.h5"
            replace_file(rescued, content)
            return rescued

    def _store(
        self, content: memoryview, snapshot: NewSnapshot | StoredSnapshot | None, folder: Path
    ) -> Path:
        with failures_named(folder), closing(StagingFolder(folder, "episode.h5")) as staging:
            staging.temporary.write_bytes(content)
            staging.sync()
            if snapshot:
                add_snapshot(self.path, snapshot)
            with locked_folder(self.path):
                # Another writer may have been the first to add to an empty folder.
                if folder == self.path and not self._setup_checked:
                    self._check_setup()
                file = staging.temporary.rename(folder / self._free_name())
                self._setup_checked |= folder == self.path
            sync(folder)
        return file

    def _check_setup(self) -> bool:
        """False if there is no episode to compare with."""
        if paths := episode_paths(self.path):
            stored = read_episode(paths[0]).setup
            require_same_setup(stored, self.setup, str(self.path), "this recording")
        return bool(paths)

    def _free_name(self) -> str:
        # A removed episode's name stays free, so that it can be moved back.
        folders = (self.path, self.path / REMOVED_FOLDER)
        while any(os.path.lexists(one / episode_name(self._next_number)) for one in folders):
            self._next_number += 1
        return episode_name(self._next_number)


def add_snapshot(dataset: Path, snapshot: NewSnapshot | StoredSnapshot) -> None:
    """Store a snapshot whole or not at all, unless the dataset has it, or it is lost."""
    target = StoredSnapshot(dataset, snapshot.id).folder
    if target.exists() or (isinstance(snapshot, StoredSnapshot) and not snapshot.is_sound()):
        return
    with closing(StagingFolder(dataset, "snapshot")) as staging:
        snapshot.write(staging.temporary)
        staging.sync()
        with locked_folder(dataset):
            if not target.exists():
                target.parent.mkdir(exist_ok=True)
                staging.temporary.rename(target)
        sync(target.parent)


def snapshot_warnings(episodes: Iterable[Episode]) -> list[str]:
    """A sentence for each snapshot of these episodes that is damaged."""
    return [one.damage for one in stored_snapshots(episodes) if not one.is_sound()]


def stored_snapshots(episodes: Iterable[Episode]) -> list[StoredSnapshot]:
    """The snapshots that these episodes name, and that are there."""
    named = dict.fromkeys(episode.snapshot for episode in episodes)
    return [one for one in named if isinstance(one, StoredSnapshot) and one.folder.exists()]


@contextmanager
def new_dataset(out: Output | Path, setup: Setup) -> Iterator[DatasetWriter]:
    """A writer for a dataset that appears, or replaces the old one, only once it is whole."""
    output = out if isinstance(out, Output) else Output(out, DATASET)
    with output.writing() as temporary, closing(DatasetWriter(temporary, setup)) as writer:
        yield writer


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
