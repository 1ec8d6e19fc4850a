"""Reading an episode's file, so that any damage is found, and is reported in one way."""

import hashlib
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from pes_models.errors import InputError
from pes_models.files.lfs import require_fetched


@contextmanager
def open_episode_file(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        require_fetched(path)
        if not os.path.lexists(path):
            raise InputError(
                f"The episode file {path} is not there. If it was set aside meanwhile, start again."
            ) from error
        raise InputError(
            f"The episode file {path} is damaged, truncated or edited ({error}). "
            f"Restore it from a copy, or set it aside with `pes remove {shlex.quote(str(path))}`."
        ) from error


def read_array(array: h5py.Dataset, name: str, checksum: str) -> np.ndarray:
    values = array[()]
    require_checksum(array_checksum(values), checksum, name)
    return values


def array_checksum(values: np.ndarray) -> str:
    digest = digest_for(values)
    digest.update(np.ascontiguousarray(values).data)
    return digest.hexdigest()


def digest_for(values: np.ndarray | h5py.Dataset) -> Any:
    return hashlib.sha256(f"{values.dtype.str}{values.shape}".encode())


def require_checksum(found: str, stated: str, name: str) -> None:
    if found != stated:
        raise ValueError(f"'{name}' does not match its checksum")
