"""The folder that a console serves. It reads and writes nothing outside it."""

import os
from collections import deque
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Literal

from pes_models.dataset.folder import EPISODE_PATTERN
from pes_models.errors import InputError
from pes_models.files.foreign_folders import DESCRIPTION_FILE, is_foreign
from pes_models.files.model_folder import MANIFEST_FILE, kind_of
from pes_models.files.output_kinds import ANCHORS, REMOVED_FOLDER, RIG, begins
from pes_models.files.yaml_file import read_model

Kind = Literal["dataset", "policy", "anchors", "rig"]
# A scenario's folder may be a whole home folder, so the search is bounded.
_DEPTH, _MOST_FOLDERS = 4, 2000
# In UTF-8 or UTF-16.
_NAMES_CAMERAS = begins(b".*" + rb"\0?".join(bytes([letter]) for letter in b"cameras"))


@dataclass(frozen=True)
class Item:
    """Something stored. `name` is its path from the console's folder."""

    name: str
    kind: Kind
    changed_s: float


class WorkFolder:
    """Turns the names that the page sends into paths, and lists what is stored."""

    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).expanduser().resolve()
        if not self.root.is_dir():
            raise InputError(f"{root} is no folder. Name the one that holds your work, or make it.")

    def path(self, name: str) -> Path:
        """Where a name leads, whether or not anything is there. It must be inside the folder."""
        if "\0" in name or self.name(path := self.root / name) is None:
            raise InputError(f"'{name}' is outside the console's folder, {self.root}.")
        return Path(os.path.realpath(path))

    def whole(self, name: str | Path) -> Path:
        """The path of something that is handed to a job or a node. No link in it may lead out."""
        path = self.path(str(name))
        self._require_no_link_out(path, _DEPTH)
        return path

    def name(self, path: str | Path) -> str | None:
        """A path's name, with links followed. None if it is outside the folder."""
        real = Path(os.path.realpath(path))
        return str(real.relative_to(self.root)) if real.is_relative_to(self.root) else None

    def items(self) -> list[Item]:
        """What is stored in the folder and a few levels below it, newest first."""
        found: list[Item] = []
        waiting = deque([(self.root, 0)])
        for _ in range(_MOST_FOLDERS):
            if not waiting:
                break
            folder, depth = waiting.popleft()
            try:
                stored, below = self._look_in(folder)
            except OSError:
                continue
            found += stored
            waiting.extend((one, depth + 1) for one in below if depth < _DEPTH)
        return sorted(found, key=lambda item: -item.changed_s)

    def _require_no_link_out(self, folder: Path, depth: int) -> None:
        if not (depth and folder.is_dir()):
            return
        with os.scandir(folder) as listing:
            entries = [one for one in listing if not one.name.startswith(".")]
        for entry in entries:
            if entry.is_symlink() and self.name(entry.path) is None:
                raise InputError(f"{entry.path} is a link that leads outside {self.root}.")
            # What was set aside is not read.
            if entry.is_dir() and entry.name != REMOVED_FOLDER:
                self._require_no_link_out(Path(entry.path), depth - 1)

    def _look_in(self, folder: Path) -> tuple[list[Item], list[Path]]:
        """A folder's items, and the folders in it that may hold more."""
        with os.scandir(folder) as listing:
            entries = {one.name: one for one in listing if not one.name.startswith(".")}
        if "decoder.safetensors" in entries and MANIFEST_FILE in entries:
            return [self._item(folder, "policy")] * (kind_of(folder) == "policy"), []
        if any(fnmatch(name, EPISODE_PATTERN) for name in entries) or (
            REMOVED_FOLDER in entries and any((folder / REMOVED_FOLDER).glob(EPISODE_PATTERN))
        ):
            return [self._item(folder, "dataset")], []
        # A lab may keep its description at the top of its work, beside everything else.
        items = [self._item(folder, "policy")] * is_foreign(folder)
        for path in (Path(one) for one in entries.values() if one.is_file(follow_symlinks=False)):
            if path.suffix == ".json" and ANCHORS.recognises(path):
                items.append(self._item(path, "anchors"))
            elif (
                path.suffix in (".yaml", ".yml") and path.name != DESCRIPTION_FILE and _is_rig(path)
            ):
                items.append(self._item(path, "rig"))
        return items, [Path(one) for one in entries.values() if one.is_dir(follow_symlinks=False)]

    def _item(self, path: Path, kind: Kind) -> Item:
        return Item(str(path.relative_to(self.root)), kind, path.stat().st_mtime)


def _is_rig(path: Path) -> bool:
    """One in the usual layout counts even if it does not load. Any other must load."""
    if (usual := RIG.recognises(path)) or not _NAMES_CAMERAS(path):
        return usual
    from pes_ros.rig.schema import Rig

    try:
        return bool(read_model(path, Rig))
    except InputError:
        return False
