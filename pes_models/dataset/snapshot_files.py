"""A snapshot of the cameras as plain files, which a dataset stores without looking into them.

`pes_calibration.restore` makes and reads them. In a dataset, each snapshot is the folder
`snapshots/ID`, where the id is a checksum, and any number of episodes may name it.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pes_models.files.output_kinds import SNAPSHOT_ID, SNAPSHOTS_FOLDER


@dataclass(frozen=True, eq=False)
class NewSnapshot:
    """A snapshot in memory: each file's content, by its path in the folder."""

    files: Mapping[str, bytes]

    @property
    def id(self) -> str:
        return _id({name: hashlib.sha256(one).hexdigest() for name, one in self.files.items()})

    def write(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


@dataclass(frozen=True)
class StoredSnapshot:
    """A snapshot that an episode of `dataset` names. An episode that was copied alone lacks it."""

    dataset: Path
    id: str

    def __post_init__(self) -> None:
        if not re.fullmatch(SNAPSHOT_ID, self.id):
            raise ValueError("its snapshot's id is no checksum")

    @property
    def folder(self) -> Path:
        return self.dataset / SNAPSHOTS_FOLDER / self.id

    def is_sound(self) -> bool:
        """Whether it is there, and matches its checksum."""
        try:
            return _id({name: _checksum(file) for name, file in self._files().items()}) == self.id
        except OSError:
            return False

    def write(self, folder: Path) -> None:
        """Copy it to `folder`."""
        NewSnapshot({name: file.read_bytes() for name, file in self._files().items()}).write(folder)

    @property
    def damage(self) -> str:
        """What to tell the user if it is there, but not sound."""
        return (
            f"The snapshot {self.folder} does not match its checksum, so nothing uses it. "
            "Restore it from a copy, or delete it."
        )

    def _files(self) -> dict[str, Path]:
        """Without the hidden ones, which file browsers leave."""
        found = (*self.folder.glob("[!.]*"), *self.folder.glob("[!.]*/[!.]*"))
        return {str(file.relative_to(self.folder)): file for file in found if file.is_file()}


def _id(checksums: Mapping[str, str]) -> str:
    text = json.dumps(checksums, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
