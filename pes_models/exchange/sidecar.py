"""An export's sidecar: all of an episode but its pictures, carried so that nothing is lost."""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic import TypeAdapter
from safetensors import SafetensorError

from pes_models.dataset.episode import Episode, ReplayLog, Setup, TrialLog
from pes_models.dataset.episode_file import FORMAT_VERSION
from pes_models.exchange.importer import FieldError, reading
from pes_models.files.json_file import parse_json

NAME = "perception_stitching"
"""What the bytes are called in an export."""

_NOT_CARRIED = ("snapshot", "full_frames")
_SETUP = TypeAdapter(Setup)
_TRIAL: TypeAdapter[TrialLog | None] = TypeAdapter(TrialLog | None)
_PLAIN: TypeAdapter[Any] = TypeAdapter(tuple[str, bool | None, dict[str, Any] | None])


def pack(episode: Episode) -> bytes:
    """A safetensors file of the arrays, with the other fields as JSON in the array `header`."""
    header, arrays = _split(replace(episode, images={}, extras={}, replay=None), "")
    header = {name: value for name, value in header.items() if name not in _NOT_CARRIED}
    if trial := header.pop("trial"):
        header["trial"] = asdict(trial)
    arrays |= {f"extras/{name}": values for name, values in episode.extras.items()}
    if episode.replay:
        header["replay"], errors = _split(episode.replay, "replay/")
        arrays |= errors
    header["setup"] = _SETUP.dump_python(episode.setup, mode="json")
    text = json.dumps({"format_version": FORMAT_VERSION, **header})
    arrays["header"] = np.frombuffer(text.encode(), np.uint8)
    return safetensors.numpy.save({name: np.array(one, order="C") for name, one in arrays.items()})


def unpack(content: bytes) -> Episode:
    """The episode with no images: add them with `dataclasses.replace`."""
    with reading(NAME):
        try:
            arrays = safetensors.numpy.load(content)
        except SafetensorError as error:
            raise ValueError(error) from error
        header = parse_json(arrays.pop("header").tobytes())
        if header.pop("format_version") > FORMAT_VERSION:
            raise FieldError(NAME, "is from a newer release. Upgrade perception_stitching")
        header["setup"] = _SETUP.validate_python(header["setup"])
        _PLAIN.validate_python((header["id"], header["success"], header["scene"]), strict=True)
        header["trial"] = _TRIAL.validate_python(header.get("trial"))
        header["extras"] = _under(arrays, "extras/")
        if header["replay"]:
            header["replay"] = ReplayLog(**header["replay"], **_under(arrays, "replay/"))
        steps = {name: values for name, values in arrays.items() if "/" not in name}
        carried = {name: one for name, one in (header | steps).items() if name not in _NOT_CARRIED}
        return Episode(**carried)


def _split(record: Any, prefix: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    arrays = {name: one for name, one in values.items() if isinstance(one, np.ndarray)}
    plain = {name: one for name, one in values.items() if name not in arrays}
    return plain, {prefix + name: one for name, one in arrays.items()}


def _under(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, Any]:
    return {name[len(prefix) :]: one for name, one in arrays.items() if name.startswith(prefix)}
