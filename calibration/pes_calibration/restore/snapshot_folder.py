"""A snapshot as a folder that a user could also put together by hand. See docs/formats.md."""

import json
from pathlib import Path
from urllib.parse import quote

import cv2
import numpy as np
from pydantic import ValidationError

from pes_calibration.intrinsics import intrinsics_yaml, read_intrinsics
from pes_calibration.restore.snapshot import Snapshot
from pes_calibration.restore.snapshot_index import CameraEntry, Pictures, SnapshotIndex
from pes_models.errors import InputError
from pes_models.files.foreign_folders import refuse_foreign
from pes_models.files.image_file import decode_image
from pes_models.files.json_file import read_json
from pes_models.files.limits import require_cameras
from pes_models.files.output import Output
from pes_models.files.storage import require_version

FORMAT_VERSION = 1
INDEX_FILE = "snapshot.json"
_LENS_FILE = "camera.yaml"
_COLOR_FILES = ("color.png", "color.jpg", "color.jpeg")
_DEPTH_FILE = "depth.png"
_PLAUSIBLE_MEDIAN_MM = (50, 5000)


def snapshot_files(snapshot: Snapshot) -> dict[str, bytes]:
    """The content of the folder's files, by their paths in it."""
    files = {}
    for name, camera in snapshot.cameras.items():
        folder = _folder_name(name)
        files[f"{folder}/{_COLOR_FILES[0]}"] = _png(camera.color[..., ::-1])
        files[f"{folder}/{_LENS_FILE}"] = intrinsics_yaml(camera.lens, name).encode()
        if camera.depth_mm is not None:
            files[f"{folder}/{_DEPTH_FILE}"] = _png(camera.depth_mm)
    index = {"format_version": FORMAT_VERSION} | SnapshotIndex.of(snapshot).model_dump()
    return files | {INDEX_FILE: json.dumps(index, indent=2, ensure_ascii=False).encode()}


def write_snapshot(snapshot: Snapshot, output: Output) -> None:
    """`output` is of the kind `SNAPSHOT`."""
    with output.writing() as folder:
        for name, content in snapshot_files(snapshot).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


def read_snapshot(path: Path) -> Snapshot:
    """Without its index, the cameras are the folders that hold a picture, in no order."""
    if not path.is_dir():
        raise InputError(f"{path} is not a folder. Take a snapshot with `pes snapshot`.")
    if ordered := (path / INDEX_FILE).exists():
        index = _read_index(path / INDEX_FILE)
        folders = [path / _folder_name(entry.name) for entry in index.cameras]
    else:
        folders = sorted(one for one in path.iterdir() if _is_camera(one))
        index = SnapshotIndex(cameras=[CameraEntry(name=one.name) for one in folders])
    if not folders:
        refuse_foreign(path)
        hint = " This is one camera's folder: give the one above it." if _is_camera(path) else ""
        raise InputError(
            f"{path} is no snapshot. That has NAME/color.png and NAME/{_LENS_FILE} for each "
            f"camera.{hint}"
        )
    require_cameras(len(folders), str(path))
    return index.snapshot([_read_camera(folder) for folder in folders], ordered)


def _read_index(path: Path) -> SnapshotIndex:
    try:
        values = read_json(path)
        version = values.get("format_version") if isinstance(values, dict) else None
        require_version(version, FORMAT_VERSION, path)
        return SnapshotIndex.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
    except ValueError as error:
        cause = str(error)
    raise InputError(f"{path} is damaged ({cause}). Correct it, or take the snapshot again.")


def _read_camera(folder: Path) -> Pictures:
    files = _files(folder)
    colors = [files[name] for name in _COLOR_FILES if name in files]
    if len(colors) != 1:
        raise InputError(
            f"{folder} has {len(colors)} colour pictures. Give it one, as color.png or color.jpg."
        )
    if _LENS_FILE not in files:
        raise InputError(f"{folder} has no {_LENS_FILE}. Add the camera's ROS calibration file.")
    lens = read_intrinsics(files[_LENS_FILE])
    color = _read_image(colors[0], cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    if color.shape[:2] != (lens.height, lens.width):
        raise InputError(
            f"{colors[0]} is {color.shape[1]}x{color.shape[0]}, but {_LENS_FILE} is for "
            f"{lens.width}x{lens.height}. Give the calibration for that resolution."
        )
    depth_mm = _read_depth(files[_DEPTH_FILE], color.shape[:2]) if _DEPTH_FILE in files else None
    return Pictures(color[..., ::-1].copy(), depth_mm, lens)


def _read_depth(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    depth = _read_image(path, cv2.IMREAD_UNCHANGED)
    if depth.dtype != np.uint16 or depth.ndim != 2:
        raise InputError(
            f"{path} is a picture of depth, not its values. Save them as a 16-bit grey PNG of "
            "millimetres."
        )
    if depth.shape != shape:
        raise InputError(
            f"{path} is {depth.shape[1]}x{depth.shape[0]}, and the colour picture "
            f"{shape[1]}x{shape[0]}. Save the depth that is aligned to colour."
        )
    # Some drivers mark a missing value with the largest one.
    depth[depth == np.iinfo(np.uint16).max] = 0
    if not depth.any():
        raise InputError(f"{path} has no measurement. Delete it, or take the snapshot again.")
    median_mm = float(np.median(depth[depth > 0]))
    if not _PLAUSIBLE_MEDIAN_MM[0] <= median_mm <= _PLAUSIBLE_MEDIAN_MM[1]:
        raise InputError(
            f"{path} puts the scene {median_mm / 1000:g} m away. Save depth in millimetres."
        )
    return depth


def _read_image(path: Path, flags: int) -> np.ndarray:
    image = decode_image(np.fromfile(path, np.uint8), str(path), flags)
    if image is None:
        raise InputError(f"{path} is damaged, or is no picture. Take the snapshot again.")
    return image


def _files(folder: Path) -> dict[str, Path]:
    return {file.name.lower(): file for file in folder.glob("*") if file.is_file()}


def _is_camera(folder: Path) -> bool:
    hidden = folder.name.startswith(".")
    return not hidden and not _files(folder).keys().isdisjoint((*_COLOR_FILES, _LENS_FILE))


def _folder_name(camera: str) -> str:
    """The camera's name, unless that would be a path, a hidden folder or the index."""
    plain = "/" not in camera and camera.isprintable() and not camera.startswith(".")
    if plain and camera != INDEX_FILE:
        return camera
    return quote(camera, safe="", errors="surrogatepass").replace(".", "%2E")


def _png(image: np.ndarray) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()
