"""A disk that fills up in the middle of each write."""

import errno
import os
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def full_disk(folder):
    write_bytes = Path.write_bytes

    def fill_up(path, content):
        if not path.is_relative_to(folder):
            return write_bytes(path, content)
        write_bytes(path, content[:1000])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        yield
