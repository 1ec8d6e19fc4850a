"""The one way in which a command's output is written. docs/formats.md has the rules."""

import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pes_models.errors import InputError
from pes_models.files.earlier_output import replaceable_files
from pes_models.files.output_kinds import OutputKind
from pes_models.files.staging import (
    FOLDER_LOCK,
    StagingFolder,
    WriteError,
    clear_abandoned,
    failures_named,
    locked,
    locked_folder,
    sync,
)
from pes_models.files.storage import FileStamp, file_stamp


class Output:
    """A file or folder to be written. Make it before long work, so that a refusal comes at once.

    `force` replaces only the files of this `kind` that are there now, and none of the `inputs`.
    A symbolic link stays, and what it points to is written. `keep_unfinished` is for a folder whose
    files are each whole and useful: if the disk refuses one, the others are kept beside `path`.
    """

    def __init__(
        self,
        path: str | Path,
        kind: OutputKind,
        force: bool = False,
        inputs: Iterable[str | Path | None] = (),
        *,
        keep_unfinished: bool = False,
    ) -> None:
        self.path, self._kind, self._keep_unfinished = Path(path), kind, keep_unfinished
        self._target = resolve_links(self.path)
        sources = [Path(source) for source in inputs if source]
        self._require_apart(sources)
        if self._target == Path.cwd():
            raise InputError(
                f"{path} is the present folder, which cannot be replaced. Name a new one."
            )
        if not force:
            require_new(self.path)
        self._old = self._replaceable()
        if self._old:
            self._require_apart(link for source in sources for link in _links_in(source))

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a temporary name for the file or folder, which takes its place once it is whole.

        If it cannot, it is kept under another name, which the error gives.
        """
        with failures_named(self.path):
            staging = self._new_staging()
        try:
            try:
                with failures_named(self.path, staging):
                    yield staging.temporary
                    staging.sync()
            except WriteError as error:
                if self._keep_unfinished and (
                    count := sum(map(Path.is_file, staging.temporary.glob("*")))
                ):
                    staging.protect()
                    kept = self._keep(staging)
                    error.rescue = f"The files made so far ({count}) are kept as {kept}."
                raise
            try:
                staging.protect()
                self._place(staging)
            except (InputError, OSError) as error:
                cause = error if isinstance(error, InputError) else self._failure(error)
                raise InputError(f"{cause} {self._rescue(staging)}") from error
            except KeyboardInterrupt:
                if not _files_in(staging.replaced):
                    staging.release()
                raise
            staging.release()
        finally:
            staging.close()

    def write(self, content: bytes | memoryview | str) -> None:
        """Write a file whose content is in memory. Text becomes UTF-8."""
        with self.writing() as temporary:
            temporary.write_bytes(content.encode() if isinstance(content, str) else content)

    def _require_apart(self, sources: Iterable[Path]) -> None:
        for source in sources:
            if Path(os.path.realpath(source)).is_relative_to(self._target):
                raise InputError(
                    f"Writing {self.path} would destroy {source}. Choose another name."
                )

    def _new_staging(self) -> StagingFolder:
        target = self._target
        clear_abandoned(target.parent)
        if not target.is_dir():
            return StagingFolder(target.parent, self.path.name)
        clear_abandoned(target)
        staging = StagingFolder(target, target.name)
        # Beside the folder it survives the folder being moved. It cannot leave a mount point.
        with suppress(OSError):
            staging.move_to(target.parent)
        return staging

    def _replaceable(self) -> dict[Path, FileStamp]:
        """The files that may be replaced, each with what changes if anyone else writes it."""
        return {file: file_stamp(file) for file in replaceable_files(self._target, self._kind)}

    def _place(self, staging: StagingFolder) -> None:
        target, new = self._target, staging.temporary
        merging = target.is_dir()
        lock = locked_folder(target) if merging else locked(_lock_beside(target))
        with lock:
            old = self._replaceable()
            if appeared := [file for file in old if old[file] != self._old.get(file)]:
                raise InputError(f"Something else wrote {appeared[0]} in the meantime.")
            if merging:
                arriving = [(file, target / file.relative_to(new)) for file in _files_in(new)]
                leaving = [(file, staging.replaced / file.relative_to(target)) for file in old]
                move_all([*reversed(leaving), *arriving])
            else:
                if old and new.is_dir():
                    target.unlink()
                new.replace(target)
        with suppress(OSError):
            _tidy(target, old)
            sync(target if merging else target.parent)

    def _rescue(self, staging: StagingFolder) -> str:
        """Keep finished work that could not be put in place, and say where it is."""
        if _files_in(staging.replaced):
            return (
                f"The files of both are spread over {self.path} and {staging.folder}, where `old` "
                "has those of the earlier one and `new` those of the finished work."
            )
        return f"Nothing was replaced, and the finished work is kept as {self._keep(staging)}."

    def _keep(self, staging: StagingFolder) -> Path:
        """Give the work a visible name if that can be done, and return where it is."""
        suffix = "" if self._kind.files else self._target.suffix
        stem = staging.folder.parent / self._target.name.removesuffix(suffix)
        names = (Path(f"{stem}.kept{number or ''}{suffix}") for number in itertools.count())
        kept = staging.temporary
        with suppress(OSError), locked(_lock_beside(stem)):
            kept = kept.rename(next(name for name in names if not os.path.lexists(name)))
            staging.release()
        return kept

    def _failure(self, error: OSError) -> str:
        return f"Cannot put {self.path} in place: {error.strerror or error}."


def require_new(path: Path) -> None:
    """Refuse a path that exists."""
    if path.exists():
        raise InputError(f"{path} already exists. Choose another name, or pass --force.")


def move_all(moves: Iterable[tuple[Path, Path]]) -> None:
    """Move each file to a name that is free: all of them or, after a failure, none."""
    done: list[tuple[Path, Path]] = []
    try:
        for source, destination in moves:
            if os.path.lexists(destination):
                raise InputError(f"{destination} already exists. Move or rename it first.")
            destination.parent.mkdir(parents=True, exist_ok=True)
            done.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(done):
            if not os.path.lexists(source):
                destination.rename(source)
        raise


def resolve_links(path: Path) -> Path:
    """Where `path` leads. A link may lead to a new name, but not into a missing folder."""
    target = Path(os.path.realpath(path))
    reachable = target.parent.is_dir() and not target.is_symlink()
    for link in path.parents if reachable else (path, *path.parents):
        if link.is_symlink() and not link.exists():
            raise InputError(
                f"{link} is a link to {link.readlink()}, which cannot be reached. "
                "Mount or make that folder, or choose another name."
            )
    return target


def _links_in(source: Path) -> Iterator[Path]:
    return (path for path in source.rglob("*") if path.is_symlink())


def _tidy(folder: Path, replaced: Iterable[Path]) -> None:
    """Remove the folders that the replaced files leave empty."""
    for parent in sorted({one for file in replaced for one in file.parents}, reverse=True):
        if folder in parent.parents and not any(parent.iterdir()):
            parent.rmdir()


def _lock_beside(path: Path) -> Path:
    return path.with_name(f".{path.name[:40]}{FOLDER_LOCK}")


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if not path.is_dir())
