"""What is on disk, to compare before and after a command."""

import os
from pathlib import Path


def files_in(folder):
    """Each file and link under `folder`, with what changes if it is replaced or written."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            if path.is_symlink() or path.is_file():
                status = path.lstat()
                found[path] = (status.st_ino, status.st_size, status.st_mtime_ns)
    return found


def hidden_in(folder):
    return sorted(folder.rglob(".*"))


def note(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path
