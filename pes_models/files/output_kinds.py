"""The kinds of output, and how `--force` tells an earlier one from a user's own files."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

PathTest = Callable[[Path], bool]
REMOVED_FOLDER = "removed"
SNAPSHOTS_FOLDER = "snapshots"
SNAPSHOT_ID = "[0-9a-f]{16}"
CURVES_TITLE = "A policy's learning curves"
"""In that picture's metadata, it tells it from a user's own."""
_HEAD_BYTES = 65536


@dataclass(frozen=True)
class OutputKind:
    """A kind of file or, if it has `files`, of folder.

    Attributes:
        name: For messages, with its article.
        recognises: Whether a command could have written this file or folder.
        files: For each file that it may write in a folder, a regular expression for the path, and
            a test of the content.
        exclusive: The folder is replaced only if it holds nothing else.
    """

    name: str
    recognises: PathTest
    files: Mapping[str, PathTest] = field(default_factory=dict)
    exclusive: bool = False


def begins(pattern: bytes) -> PathTest:
    """Whether a file's first bytes match this regular expression."""

    def test(path: Path) -> bool:
        with path.open("rb") as file:
            return re.match(pattern, file.read(_HEAD_BYTES), re.DOTALL) is not None

    return test


def holds(pattern: str) -> PathTest:
    """Whether a folder has a file that matches this glob."""
    return lambda folder: any(folder.glob(pattern))


def any_content(path: Path) -> bool:
    return True


def _ends_as_onnx_export(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _HEAD_BYTES, 0))
        return b"\n\x14reference_quaternion\x12" in file.read()


_PNG = begins(rb"\x89PNG\r\n")
_EPISODE = begins(rb"\x89HDF\r\n.*header_sha256")
_MANIFEST = begins(rb'\{\s*"format_version"')
# The patterns are split at their slashes. The index comes first, lest it be taken for a camera.
_SNAPSHOT_FILES = {
    r"snapshot\.json": _MANIFEST,
    r"[^.].*/(color|depth)\.png": _PNG,
    r"[^.].*/camera\.yaml": begins(rb"image_width:"),
}

PICTURE = OutputKind("a PNG picture", _PNG)
VIDEO = OutputKind("a video", begins(rb"....ftyp|\x1a\x45\xdf\xa3"))
EPISODE = OutputKind("an episode", _EPISODE)
ANCHORS = OutputKind(
    "an anchor set", begins(rb'\{\s*"format_version":\s*\d+,\s*"id":\s*"\w+",\s*"frames"')
)
ONNX = OutputKind("an exported policy", _ends_as_onnx_export)
BOARD = OutputKind("a picture of a board", begins(rb"\x89PNG\r\n|%PDF|<\?xml.*<svg"))
INTRINSICS = OutputKind("a camera calibration", begins(rb"(.*\n)?camera_matrix:"))
HAND_EYE = OutputKind("a hand-eye calibration", begins(rb"(.*\n)?parent_frame:"))
RIG = OutputKind("a rig", begins(rb"(\xef\xbb\xbf|.*\n)?cameras *:"))
REPORT = OutputKind(
    "a benchmark's report",
    begins(rb"(<!doctype html>|# ).*Figures are success in"),
)
DATASET = OutputKind(
    "a dataset",
    lambda folder: folder.name != REMOVED_FOLDER,
    {r"episode_\d{6,}\.h5": _EPISODE}
    | {f"{SNAPSHOTS_FOLDER}/{SNAPSHOT_ID}/{name}": test for name, test in _SNAPSHOT_FILES.items()},
    exclusive=True,
)
POLICY = OutputKind(
    "a policy",
    holds("decoder.safetensors"),
    {
        r"(decoder|(encoder|view|snapshot|inputs|outputs)_\d+)\.safetensors": any_content,
        r"training_curves\.json": _MANIFEST,
        r"training_curves\.png": begins(rb"\x89PNG\r\n.*" + CURVES_TITLE.encode()),
        r"manifest\.json": _MANIFEST,
    },
)
AGENT = OutputKind(
    "an agent",
    holds("actor.safetensors"),
    {
        r"(encoder|actor|critic)\.safetensors": any_content,
        r"curve\.png": _PNG,
        r"manifest\.json": _MANIFEST,
    },
)
ANALYSIS = OutputKind(
    "an analysis",
    holds("analysis.json"),
    {r"(pca|keypoints|anchors)\.png": _PNG, r"analysis\.json": begins(rb'\{.*"policies"')},
)
VIEWS = OutputKind(
    "a folder of calibration views",
    holds("view_000.png"),
    {r"view_\d{3,}\.png": _PNG, r"poses\.yaml": begins(rb"views:")},
    exclusive=True,
)
SNAPSHOT = OutputKind("a snapshot", holds("snapshot.json"), _SNAPSHOT_FILES, exclusive=True)
