"""The restoration file: safetensors that hold the images, a JSON header and a checksum."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import safetensors.numpy
import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from safetensors import SafetensorError

from pes_calibration.intrinsics import intrinsics_from, intrinsics_yaml
from pes_calibration.restore.location import Location
from pes_calibration.restore.restoration import Restoration
from pes_calibration.restore.snapshot import Snapshot
from pes_calibration.restore.snapshot_index import CameraEntry, Pictures, SnapshotIndex
from pes_models.errors import InputError
from pes_models.files.json_file import parse_json, require_json_size
from pes_models.files.lfs import require_fetched
from pes_models.files.limits import MAX_CAMERAS, MAX_REACH_M
from pes_models.files.output import Output
from pes_models.files.output_kinds import OutputKind, begins

FORMAT_VERSION = 1
MAX_BYTES = 512 << 20
RESTORATION = OutputKind(
    "a restoration", begins(rb'.{8}\{"__metadata__":\{"format":"pes restoration"')
)

_Rigid = Annotated[list[float], Field(min_length=16, max_length=16)]


class _Model(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Camera(CameraEntry):
    lens: dict[str, Any]


class _Snapshot(SnapshotIndex):
    cameras: Sequence[_Camera] = Field(max_length=MAX_CAMERAS)
    ordered: bool


class _Location(_Model):
    now: str
    method: Literal["warp", "depth"] | None
    old_from_new: _Rigid | None
    homography: Annotated[list[float], Field(min_length=9, max_length=9)] | None
    old_from_others: dict[str, _Rigid]


class _Header(_Model):
    format_version: Literal[1]
    old: _Snapshot
    new: _Snapshot
    locations: dict[str, _Location]


def write_restoration(restoration: Restoration, output: Output) -> None:
    """`output` is of the kind RESTORATION."""
    arrays: dict[str, np.ndarray] = {}
    header = {
        "format_version": FORMAT_VERSION,
        "old": _stored_snapshot(restoration.old, "old", arrays),
        "new": _stored_snapshot(restoration.new, "new", arrays),
        "locations": {
            name: _stored_location(restoration.locations[name], present)
            for name, present in restoration.pairs.items()
        },
    }
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    arrays["sha256"] = np.frombuffer(_digest(arrays), np.uint8)
    content = safetensors.numpy.save(arrays, {"format": "pes restoration"})
    _require_small(len(content), output.path)
    output.write(content)


def read_restoration(path: str | Path) -> Restoration:
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give one that `pes relocate` wrote.")
    require_fetched(path)
    if not RESTORATION.recognises(path):
        raise InputError(f"{path} is not a restoration. Give a file that `pes relocate` wrote.")
    _require_small(path.stat().st_size, path)
    try:
        arrays = safetensors.numpy.load(path.read_bytes())
        require_json_size(arrays["header"].nbytes, str(path))
        if arrays.pop("sha256").tobytes() != _digest(arrays):
            raise ValueError("its checksum does not match")
        values = parse_json(arrays["header"].tobytes())
        if values["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} is from a newer version of this package. Upgrade it.")
        return _restoration(_Header.model_validate(values), arrays, str(path))
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise InputError(f"{path} is damaged ({cause}). Run `pes relocate` again.") from None


def _require_small(count: int, path: Path) -> None:
    if count > MAX_BYTES:
        raise InputError(
            f"{path}: it has {count:,} bytes, and a restoration's limit is {MAX_BYTES >> 20} MiB. "
            "Use fewer cameras, or a lower resolution."
        )


def _digest(arrays: dict[str, np.ndarray]) -> bytes:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.digest()


def _listed(array: np.ndarray | None) -> list[float] | None:
    return None if array is None else array.ravel().tolist()


def _stored_snapshot(snapshot: Snapshot, side: str, arrays: dict[str, Any]) -> dict[str, Any]:
    """Its part of the header. Its images are added to `arrays`."""
    index = SnapshotIndex.of(snapshot).model_dump()
    for number, (name, camera) in enumerate(snapshot.cameras.items()):
        arrays[f"{side}/{number}/color"] = np.ascontiguousarray(camera.color)
        if camera.depth_mm is not None:
            arrays[f"{side}/{number}/depth_mm"] = np.ascontiguousarray(camera.depth_mm)
        index["cameras"][number]["lens"] = yaml.safe_load(intrinsics_yaml(camera.lens, name))
    return index | {"ordered": snapshot.ordered}


def _stored_location(location: Location, present: str) -> dict[str, Any]:
    return {
        "now": present,
        "method": location.method,
        "old_from_new": _listed(location.old_from_new),
        "homography": _listed(location.homography),
        "old_from_others": {name: _listed(one) for name, one in location.old_from_others.items()},
    }


def _restoration(header: _Header, arrays: dict[str, np.ndarray], origin: str) -> Restoration:
    locations = {
        name: Location(
            one.method,
            None if one.old_from_new is None else _rigid(one.old_from_new),
            None if one.homography is None else np.reshape(one.homography, (3, 3)),
            {other: _rigid(pose) for other, pose in one.old_from_others.items()},
        )
        for name, one in header.locations.items()
    }
    return Restoration(
        _snapshot(header.old, "old", arrays, origin),
        _snapshot(header.new, "new", arrays, origin),
        {name: one.now for name, one in header.locations.items()},
        locations,
    )


def _snapshot(stored: _Snapshot, side: str, arrays: dict[str, np.ndarray], origin: str) -> Snapshot:
    pictures = []
    for number, camera in enumerate(stored.cameras):
        lens = intrinsics_from(camera.lens, origin)
        color, depth = arrays[f"{side}/{number}/color"], arrays.get(f"{side}/{number}/depth_mm")
        size = (lens.height, lens.width)
        if (color.shape, color.dtype) != ((*size, 3), np.uint8) or (
            depth is not None and (depth.shape, depth.dtype) != (size, np.uint16)
        ):
            raise ValueError(f"the images of camera '{camera.name}' do not fit its lens")
        pictures.append(Pictures(color, depth, lens))
    return stored.snapshot(pictures, stored.ordered)


def _rigid(values: list[float]) -> np.ndarray:
    pose = np.reshape(values, (4, 4))
    turn = pose[:3, :3]
    bounded = np.abs(pose).max() <= MAX_REACH_M and np.allclose(pose[3], (0, 0, 0, 1))
    if not (
        bounded and np.allclose(turn @ turn.T, np.eye(3), atol=1e-3) and np.linalg.det(turn) > 0
    ):
        raise ValueError("a camera's pose is not a rigid motion")
    return pose
