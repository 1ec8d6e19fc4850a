"""Writes a large HDF5 file, with an error and no crash when the disk fills up."""

import io
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py


@contextmanager
def hdf5_writer(path: Path) -> Iterator[Callable[..., None]]:
    """Yield `add(function, *arguments)`, which calls `function(file, *arguments)`.

    HDF5 crashes after any failed write, and Ctrl-C would be one. So it is told of no failure, and
    works in a thread that gets no signals. A failure is raised when the present call has ended.
    """
    with _ForgivingFile(path) as stream:
        with h5py.File(stream, "w") as file, ThreadPoolExecutor(1) as thread:

            def add(function: Callable[..., None], *arguments: Any) -> None:
                thread.submit(function, file, *arguments).result()
                stream.require_written()

            yield add
        stream.require_written()


class _ForgivingFile(io.FileIO):
    """From its first failed write on, it keeps what is written in memory."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self._failure: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []

    def require_written(self) -> None:
        if self._failure:
            raise self._failure

    def write(self, data: Any) -> int:
        start, content = self.tell(), bytes(data)
        rest = memoryview(content)
        while rest and not self._failure:
            try:
                rest = rest[super().write(rest) :]
            except OSError as error:
                self._failure = error
        if self._failure:
            self._unwritten.append((start, content))
            self.seek(start + len(content))
        return len(content)

    def readinto(self, buffer: Any) -> int:
        start, view = self.tell(), memoryview(buffer).cast("B")
        view[:] = os.pread(self.fileno(), len(view), start).ljust(len(view), b"\0")
        for offset, content in self._unwritten:
            low, high = max(start, offset), min(start + len(view), offset + len(content))
            if low < high:
                view[low - start : high - start] = content[low - offset : high - offset]
        self.seek(start + len(view))
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._failure = self._failure or error
            return size or 0
