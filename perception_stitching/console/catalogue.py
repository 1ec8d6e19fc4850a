"""The list of a dataset's episodes, which is there at once and fills in as files are read."""

import itertools
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from perception_stitching.reports.findings import Findings, examine
from pes_models.dataset.folder import episode_paths, odd_setups
from pes_models.files.output_kinds import REMOVED_FOLDER
from pes_models.files.storage import FileStamp, file_stamp, lies_within

_AT_ONCE_S = 0.03
_HEAD_START_S = 0.5
_UNWATCHED_S = 5.0
# One count for all catalogues, so that a viewer of a forgotten one gets all of the next.
_revisions = itertools.count(1)


@dataclass
class _Entry:
    path: Path
    stamp: FileStamp | None
    findings: Findings | None = None
    row: dict[str, Any] = field(default_factory=dict)
    revision: int = 0


class Catalogue:
    """A row for each episode of a dataset, and for each that was set aside.

    While anyone looks, a thread reads first every header and then every image, once for each
    state of a file. Nothing outside the folder `within` is read.
    """

    def __init__(self, dataset: Path, within: Path) -> None:
        self._dataset, self._within = dataset, within
        self._entries: dict[str, _Entry] = {}
        self._files_revision = next(_revisions)
        self._lock = threading.Lock()
        self._reader: threading.Thread | None = None
        self._wanted_until_s = 0.0

    def look(self, since: int = 0, first: str = "") -> dict[str, Any]:
        """What changed after the revision `since`: `rows` and, unless it is None, all `files`.

        The header of the file `first` is read now, whatever else is waiting.
        """
        with self._lock:
            self._list_files()
            started_s = time.monotonic()
            self._wanted_until_s = started_s + _UNWATCHED_S
            if (entry := self._entries.get(first)) and not entry.findings:
                self._read(entry, pictures=False)
            for entry in self._unread():
                self._read(entry, pictures=False)
                if time.monotonic() > started_s + _AT_ONCE_S:
                    break
            if not (self._reader and self._reader.is_alive()) and any(self._unchecked()):
                # HDF5 must not be in use while Python exits, so this is no daemon.
                self._reader = threading.Thread(target=self._read_on, daemon=False)
                self._reader.start()
            self._update_rows()
            entries = self._entries.values()
            return {
                "revision": next(_revisions),
                "files": list(self._entries) if self._files_revision > since else None,
                "rows": [entry.row for entry in entries if entry.revision > since],
            }

    def _list_files(self) -> None:
        aside = self._dataset / REMOVED_FOLDER
        files = {path.name: path for path in episode_paths(self._dataset)}
        if lies_within(aside, self._within):
            files |= {f"{REMOVED_FOLDER}/{path.name}": path for path in episode_paths(aside)}
        if files.keys() != self._entries.keys():
            self._files_revision = next(_revisions)
        self._entries = {name: self._entry(name, path) for name, path in files.items()}

    def _entry(self, name: str, path: Path) -> _Entry:
        stamp = None
        with suppress(OSError):
            if not path.is_symlink() or lies_within(path, self._within):
                stamp = file_stamp(path)
        known = self._entries.get(name)
        return known if known and known.stamp == stamp else _Entry(path, stamp)

    def _unread(self) -> Iterator[_Entry]:
        return (entry for entry in self._entries.values() if not entry.findings)

    def _unchecked(self) -> Iterator[_Entry]:
        return (one for one in self._entries.values() if not (one.findings and one.findings.whole))

    def _read(self, entry: _Entry, pictures: bool) -> None:
        if lies_within(entry.path, self._within):
            entry.findings = examine(entry.path, pictures)
            if not entry.path.exists():
                # It was moved meanwhile. If it comes back, it is read again.
                entry.stamp = None
        else:
            problem = f"{entry.path.name} is a link out of the console's folder, so it is not read."
            entry.findings = Findings(problem=problem)

    def _read_on(self) -> None:
        # The viewer's first episode comes before the rest of the list.
        time.sleep(_HEAD_START_S)
        while threading.main_thread().is_alive() and time.monotonic() < self._wanted_until_s:
            with self._lock:
                unread = next(self._unread(), None)
                entry = unread or next(self._unchecked(), None)
            if entry is None:
                return
            started_s = time.thread_time()
            self._read(entry, pictures=not unread)
            # Live pictures and Stop share this process, so half of its time is left to them.
            time.sleep(time.thread_time() - started_s)

    def _update_rows(self) -> None:
        found = {name: entry.findings for name, entry in self._entries.items()}
        odd = odd_setups(
            {
                self._entries[name].path: one.setup
                for name, one in found.items()
                if one and one.setup and not one.problem and "/" not in name
            }
        )
        for name, entry in self._entries.items():
            findings = found[name]
            row = {"file": name} | (findings.row(odd.get(entry.path)) if findings else {})
            if row != entry.row:
                entry.row, entry.revision = row, next(_revisions)
