"""Looks into an HDF5 file from anywhere, without reaching other files or filling the memory."""

from typing import Any

import h5py

from pes_models.errors import InputError
from pes_models.files.limits import require_array

_MAX_SOFT_LINKS = 8


def member(group: h5py.Group, name: str, where: str) -> Any:
    """`group[name]`, unread, if it lies in this file. A missing one raises KeyError."""
    found, parts, soft_links = group, _parts(name), 0
    while parts:
        part = parts.pop(0)
        if part == "/":
            found = found.file
            continue
        link = found.get(part, getlink=True) if isinstance(found, h5py.Group) else None
        if isinstance(link, h5py.ExternalLink):
            raise _outside(name, where)
        if link is None or soft_links > _MAX_SOFT_LINKS:
            raise KeyError(f"there is no '{name}'")
        if isinstance(link, h5py.SoftLink):
            # HDF5 would follow it through an external link, so it is followed here.
            parts, soft_links = _parts(link.path) + parts, soft_links + 1
        else:
            found = found[part]
    if isinstance(found, h5py.Dataset) and (found.external or found.is_virtual):
        raise _outside(name, where)
    return found


def declared_array(group: h5py.Group, name: str, where: str) -> h5py.Dataset:
    """The array `name`, unread, if it lies in this file and its shape is within the limits."""
    array = member(group, name, where)
    if not isinstance(array, h5py.Dataset) or array.shape is None:
        raise KeyError(f"'{name}' is not an array")
    require_array(array.shape, array.dtype.itemsize, f"{where}, '{name}'")
    return array


def _parts(name: str) -> list[str]:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    return ["/", *parts] if name.startswith("/") else parts


def _outside(name: str, where: str) -> InputError:
    return InputError(
        f"{where}: '{name}' points to data in another file, which is never read. "
        "Copy that data into this file."
    )
