"""The HDF5 layout that robomimic and robosuite share: one group under `data` for each episode."""

import math
import xml.etree.ElementTree as ET
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from pes_models.errors import InputError
from pes_models.exchange import sidecar
from pes_models.exchange.importer import FieldError, checking_limits, natural_order, reading
from pes_models.exchange.pixels import frame_size
from pes_models.exchange.recording import read_numbers
from pes_models.exchange.robomimic.environment import Environment, model_vector, read_environment
from pes_models.files.limits import require_array, require_frame, require_steps

_BLOCK_BYTES = 64 << 20


@dataclass(frozen=True, eq=False)
class Demo:
    """A `RawEpisode` of an open HDF5 file."""

    name: str
    held_out: bool | None
    data: h5py.Group
    environment: Environment

    def array(self, key: str) -> np.ndarray:
        with reading(key), checking_limits(key) as where:
            stored = self._stored(key)
            require_array(stored.shape, max(stored.dtype.itemsize, 8), where)
            values = np.asarray(stored[()])
            if self.environment.observed_after:
                return values[:-1] if key.startswith("obs/") else values[1:]
            return values

    def frames(self, key: str) -> Iterator[np.ndarray]:
        with reading(key), checking_limits(key) as where:
            stored = self._stored(key)
            size = frame_size(stored.shape[1:])
            if size is None:
                raise FieldError(key, f"has shape {stored.shape}, which is no colour video")
            require_frame(*size, where)
            require_steps(len(stored), where)
            # Compressed chunks span many frames, so reading one at a time would be slow.
            block = max(1, _BLOCK_BYTES // (math.prod(stored.shape[1:]) * stored.dtype.itemsize))
            steps = len(stored) - self.environment.observed_after
            rows_axis = 1 if stored.shape[1:3] == size else 2
            for start in range(0, steps, block):
                frames = stored[start : min(start + block, steps)]
                yield from np.flip(frames, rows_axis) if self.environment.upside_down else frames

    def sidecar(self) -> bytes | None:
        return self.array(sidecar.NAME).tobytes() if self.has(sidecar.NAME) else None

    def sim_states(self) -> np.ndarray | None:
        # Other sources have no states, a placeholder, or a group of arrays.
        with suppress(FieldError):
            states = self.array("states")
            return states if states.any() else None
        return None

    def stamps_s(self) -> None:
        return None

    def success(self) -> bool | None:
        """Whether it ends in success. robosuite's reward reaches 1 only then, shaped or not."""
        if not (self.environment.robot and self.has("rewards")):
            return None
        return bool(read_numbers(self, "rewards", 1)[-1, 0] >= 1 - 1e-6)

    def base_m(self) -> np.ndarray:
        if self.environment.robot and (model := self.model()) is not None:
            return np.array(model_vector(model, "body", "robot0_base", "pos"))
        return np.array(self.environment.base_m)

    def model(self) -> ET.Element | None:
        """The `worldbody` of its MuJoCo model. It is never compiled, so no asset is opened."""
        with reading("model_file"):
            text = _member(self.data, self.name).attrs.get("model_file")
            try:
                return ET.fromstring(text).find("worldbody") if text else None
            except ET.ParseError as error:
                raise ValueError(error) from error

    def has(self, key: str) -> bool:
        with reading(key):
            return _member(self.data, self.name).get(key, getlink=True) is not None

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Each array's shape without its first axis, for those at the top and under `obs`."""
        shapes = {}
        for folder in ("", "obs/"):
            with suppress(FieldError), reading(None):
                for name in _member(self.data, f"{self.name}/{folder}"):
                    with suppress(FieldError), reading(name):
                        shapes[folder + name] = self._stored(folder + name).shape[1:]
        return shapes

    def _stored(self, key: str) -> h5py.Dataset:
        stored = _member(self.data, f"{self.name}/{key}", key)
        if not isinstance(stored, h5py.Dataset) or stored.dtype.kind not in "biuf":
            raise FieldError(key, "is not an array of numbers")
        if stored.is_virtual or stored.external:
            raise FieldError(key, "is stored in another place, which is never opened")
        with checking_limits(key) as where:
            require_array((1, *(stored.chunks or ())), stored.dtype.itemsize, where)
        return stored


class DemoFile:
    """An open file. `shapes` are those of the arrays that at least half of the `demos` have."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with reading(None):
                file = h5py.File(path, "r", locking=False)
                data = _member(file, "data", "data")
                self.environment = read_environment(data.attrs)
                names = natural_order(data)
                train, valid = _mask(file, "train"), _mask(file, "valid")
        except FieldError as error:
            raise InputError(
                f"{path} is damaged or truncated: {error}. Copy or record it again."
            ) from error
        held_out = (valid or set()) - (train or set())
        self.demos = [
            Demo(name, None if valid is None else name in held_out, data, self.environment)
            for name in names
        ]
        if not self.demos:
            raise InputError(f"{path} holds no demonstrations. Check the path.")
        seen = Counter(item for demo in self.demos for item in demo.shapes().items())
        readable = max(seen.values(), default=0)
        self.shapes = {
            key: shape for (key, shape), count in seen.most_common()[::-1] if 2 * count >= readable
        }
        if len(self.shapes.get("actions", (0, 0))) != 1:
            raise InputError(f"{path}, {names[0]}: 'actions' is missing, or is not a table.")
        self.notes = []
        # An export leaves its failed replays out of both masks, and they stay marked as failed.
        unlisted = train is not None and set(names) - train - (valid or set())
        if unlisted and sidecar.NAME not in {key for key, _ in seen}:
            self.notes.append(
                f"{len(unlisted)} episodes are in neither the train nor the valid mask. "
                "They were imported to be trained on."
            )

    @property
    def has_models(self) -> bool:
        for demo in self.demos:
            with suppress(FieldError):
                return demo.model() is not None
        return False


def has_demos(path: Path, raw: bool = False) -> bool:
    """Whether it has the layout, or is too damaged to tell. `raw`: and robosuite alone wrote it."""
    if not (path.is_file() and h5py.is_hdf5(path)):
        return False
    try:
        with reading(None), h5py.File(path, "r", locking=False) as file:
            if file.get("data", getlink=True) is None:
                return False
            data = _member(file, "data")
            is_raw = "env_info" in data.attrs and "env_args" not in data.attrs
            return isinstance(data, h5py.Group) and (is_raw or not raw)
    except FieldError:
        return True


def _member(group: h5py.Group, path: str, field: str | None = None) -> Any:
    """It follows no link, since a link can lead to any file on this machine."""
    for name in filter(None, path.split("/")):
        link = group.get(name, getlink=True)
        if link is None:
            raise FieldError(field, "is missing")
        if not isinstance(link, h5py.HardLink):
            raise FieldError(field, "is a link to another place, which is never opened")
        group = group[name]
    return group


def _mask(file: h5py.File, name: str) -> set[str] | None:
    key = f"mask/{name}"
    if file.get("mask", getlink=True) is None or name not in _member(file, "mask", "mask"):
        return None
    stored = _member(file, key, key)
    if stored.is_virtual or stored.external or stored.size * stored.dtype.itemsize > _BLOCK_BYTES:
        raise FieldError(key, "is not a list of names")
    return {bytes(one).decode() for one in stored[()]}
