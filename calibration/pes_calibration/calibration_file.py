"""Reads the fields of one camera out of the calibration files of ROS, Kalibr and OpenCV."""

import json
import re
import tarfile
import xml.etree.ElementTree as ET
import zlib
from pathlib import Path
from typing import Any

import yaml

from pes_models.errors import InputError
from pes_models.files.lfs import require_fetched
from pes_models.files.limits import MAX_YAML_BYTES, require_bytes
from pes_models.files.yaml_file import describe_syntax
from pes_models.files.yaml_limits import require_bounded, require_yaml_size

Fields = dict[str, Any]
Cameras = dict[str, Fields]

_ARCHIVED = ("ost.yaml", "left.yaml", "right.yaml")
_MESSAGES_COMPARED = 20
_LENS_KEYS = ("width", "height", "distortion_model", "d", "k", "D", "K")


def camera_fields(source: str | Path, topic: str | None = None) -> Fields:
    """A camera's fields. Of several, those that `FILE#NAME` names, or else those on `topic`."""
    path, name = file_and_camera(source)
    if not path.is_file():
        raise InputError(f"There is no calibration file {path}. Check the path.")
    require_fetched(path)
    cameras = _archive(path) if path.name.endswith((".tar.gz", ".tgz", ".tar")) else _file(path)
    if name:
        chosen = [name] if name in cameras else []
    elif len(cameras) > 1:
        chosen = [key for key, one in cameras.items() if _is_on(one.get("rostopic"), topic)]
    else:
        chosen = list(cameras)
    if len(chosen) == 1:
        return cameras[chosen[0]]
    if len(cameras) == 1:
        raise InputError(f"{path} holds one camera, which is not '{name}'. Leave out #{name}.")
    listed = ", ".join(
        f"{key} ({one['rostopic']})" if "rostopic" in one else key for key, one in cameras.items()
    )
    example = f"{path.name}#{next(iter(cameras))}"
    raise InputError(f"{path} holds several cameras: {listed}. Name one, as in {example}.")


def file_and_camera(source: str | Path) -> tuple[Path, str]:
    """Splits `FILE#NAME`, unless a file is called so."""
    path = Path(source)
    file, _, name = path.name.rpartition("#")
    return (path, "") if path.exists() or not file else (path.with_name(file), name)


def _is_on(recorded: Any, topic: str | None) -> bool:
    plain = {str(one).strip("/").removesuffix("/compressed") for one in (recorded, topic)}
    return topic is not None and len(plain) == 1


def _archive(path: Path) -> Cameras:
    """camera_calibration's calibrationdata.tar.gz. Nothing is unpacked to disk."""
    cameras = {}
    try:
        with tarfile.open(path, "r|*") as archive:
            for member in archive:
                require_bytes(member.offset_data + member.size, str(path))
                inner = Path(member.name)
                if inner.name in _ARCHIVED and member.isfile():
                    require_yaml_size(member.size, path / inner)
                    file = archive.extractfile(member)
                    cameras[inner.stem] = _yaml(_text(file.read() if file else b""), path / inner)
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is damaged or truncated ({error}). Copy it again.") from None
    if not cameras:
        raise InputError(
            f"{path} holds none of {', '.join(_ARCHIVED)}. Unpack it, and give the calibration."
        )
    return cameras


def _file(path: Path) -> Cameras:
    with path.open("rb") as file:
        text = _text(file.read(MAX_YAML_BYTES))
    if messages := _echoed(text):
        return {"": _one_lens([_yaml(message, path) for message in messages], path)}
    require_yaml_size(path.stat().st_size, path)
    if re.search(r"(?m)^[ \t]*\[image\]", text):
        return _ini(text)
    fields = _xml(text, path) if text.lstrip().startswith("<") else _yaml(text, path)
    chain = {
        key: one
        for key, one in fields.items()
        if re.fullmatch(r"cam\d+", key) and isinstance(one, dict)
    }
    return chain or {"": fields}


def _text(content: bytes) -> str:
    return "\n".join(content.decode(json.detect_encoding(content), "replace").splitlines())


def _echoed(text: str) -> list[str]:
    """The first whole CameraInfo messages of a topic's echo, without the notices between them."""
    messages = []
    for after in re.split(r"(?m)^header:", text)[1 : _MESSAGES_COMPARED + 1]:
        if end := re.search(r"do_rectify: \w+\}?", after):
            messages.append(f"header:{after[: end.end()]}")
    return messages


def _one_lens(messages: list[Fields], path: Path) -> Fields:
    if any(one.get(key) != messages[0].get(key) for one in messages for key in _LENS_KEYS):
        raise InputError(f"{path} holds messages of different lenses. Keep only the right one.")
    return messages[0]


def _yaml(text: str, path: Path) -> Fields:
    # OpenCV's first line is not YAML. The base loader passes over its tags, and keeps text.
    content = text.replace("%YAML:", "#", 1).encode()
    try:
        require_bounded(content, path)
        document = next(yaml.load_all(content, yaml.BaseLoader), None)
    except yaml.MarkedYAMLError as error:
        raise InputError(describe_syntax(error, path)) from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid UTF-8 YAML: {error}") from None
    if not isinstance(document, dict):
        raise InputError(f"{path} must hold `key: value` lines, as a CameraInfo YAML file does.")
    return document


def _xml(text: str, path: Path) -> Fields:
    """OpenCV's FileStorage, in which a list is numbers with spaces between."""
    try:
        root = ET.fromstring(text.strip())
    except ET.ParseError as error:
        raise InputError(f"{path} is not valid XML: {error}.") from None
    words = {node.tag: (node.findtext("data") or node.text or "").split() for node in root}
    return {key: one[0].strip('"') if len(one) == 1 else one for key, one in words.items() if one}


def _ini(text: str) -> Cameras:
    """The Videre format of ost.txt: sections, in which a key's line is followed by its numbers."""
    sections: Cameras = {}
    section: Fields = {}
    values: list[str] = []
    for line in (line.partition("#")[0].strip() for line in text.splitlines()):
        if line.startswith("["):
            section = sections.setdefault(line.strip("[]"), {})
        elif line.startswith("distortion_model:"):
            section["distortion_model"] = line.partition(":")[2]
        elif words := re.match(r"(?!nan|inf)([a-z]+(?: matrix)?)(.*)", line):
            values = section[words[1]] = words[2].split()
        else:
            values += line.split()
    size = {key: " ".join(one) for key, one in sections.pop("image", {}).items()}
    cameras: dict[str, Any] = {}
    for name, found in sections.items():
        if "camera matrix" in found:
            fields = size | found | {"k": found["camera matrix"], "d": found.get("distortion")}
            # It has no model. camera_calibration writes four numbers only for a fisheye.
            if "oST version" in text and len(found.get("distortion", ())) == 4:
                fields.setdefault("distortion_model", "equidistant")
            cameras[name.rpartition("/")[2]] = fields
    return cameras or {"": size}
