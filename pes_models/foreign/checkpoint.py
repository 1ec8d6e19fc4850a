"""Writes the description of a LeRobot checkpoint, from its configuration and its training data."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pes_models.dataset.episode import Episode
from pes_models.errors import InputError
from pes_models.exchange import sidecar
from pes_models.exchange.lerobot.folder import INFO
from pes_models.exchange.lerobot.names import column_names, names_joints
from pes_models.exchange.lerobot.writer import ACTION, STATE, camera_keys, sidecar_path
from pes_models.files.json_file import read_json
from pes_models.foreign.actions import JOINT_SPACE
from pes_models.foreign.framing import OPEN


def training_data(checkpoint: Path) -> Path | None:
    """The dataset that a checkpoint was trained on, if it is still where it was."""
    try:
        root = Path(read_json(checkpoint / "train_config.json")["dataset"]["root"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
    # A relative path is from where LeRobot ran, which is mostly above its output.
    places = (folder / root for folder in (*checkpoint.resolve().parents, Path.cwd()))
    return next((place for place in places if (place / INFO).is_file()), None)


def describe_checkpoint(checkpoint: Path, dataset: Path | None) -> dict[str, Any]:
    """The values of policy.yaml but for `server`. Only an export of ours leaves none `OPEN`."""
    if dataset and not (dataset / INFO).is_file():
        raise InputError(f"{dataset} is no LeRobot dataset. Name the one that it was trained on.")
    try:
        config = read_json(checkpoint / "config.json")
        info = read_json(dataset / INFO) if dataset else {}
        values = _from_config(config, info)
        if dataset and (file := dataset / sidecar_path(0)).is_file():
            _add_export(values, sidecar.unpack(file.read_bytes()), dataset)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{checkpoint} or its dataset is not as LeRobot 0.4 writes them ({error!r}). Write "
            "policy.yaml yourself: docs/own-policy.md."
        ) from error
    return values


def _from_config(config: Mapping[str, Any], info: Mapping[str, Any]) -> dict[str, Any]:
    (width,) = config["output_features"][ACTION]["shape"]
    names = column_names(info.get("features", {}).get(ACTION, {}).get("names"), width)
    if names_joints(names):
        raise InputError(f"The policy commands {', '.join(names)}, and {JOINT_SPACE}.")
    cameras, state = [], []
    for key, feature in config["input_features"].items():
        if feature["type"] != "VISUAL":
            state.append({"key": key, "parts": f"{OPEN} ({feature['shape'][0]} values)"})
        elif ".empty_camera" not in key:
            _, height, width = feature["shape"]
            name = key.rpartition(".")[2]
            cameras.append({"name": name, "key": key, "width": width, "height": height})
    actions = dict.fromkeys(("kind", "rotation", "reference", "gripper"), OPEN)
    actions["rate_hz"] = info.get("fps", OPEN)
    # Some of each chunk must be left to play while the next is computed.
    chunk_steps = config.get("chunk_size") or config.get("horizon") or 0
    if 0 < (execute_steps := config.get("n_action_steps", 0)) < chunk_steps:
        actions["execute_steps"] = execute_steps
    values = {"task": OPEN, "prompt": OPEN, "cameras": cameras, "state": state}
    return values | {"history": config.get("n_obs_steps", 1), "actions": actions}


def _add_export(values: dict[str, Any], episode: Episode, dataset: Path) -> None:
    setup, spec = episode.setup, episode.setup.actions
    exported = dict(zip(camera_keys(setup).values(), setup.cameras, strict=True))
    for entry in values["cameras"]:
        camera = exported.get(entry["key"])
        if camera is None or not camera.size == entry["width"] == entry["height"]:
            raise InputError(
                f"The policy takes '{entry['key']}' at {entry['width']}x{entry['height']}, which "
                f"{dataset} does not have. Name the dataset that it was trained on with --dataset."
            )
        framing = (
            {"crop": list(camera.crop), "fit": "stretch"} if camera.crop else {"fit": "centre"}
        )
        entry |= {"name": camera.name, **framing}
    values["cameras"].sort(key=lambda entry: list(exported).index(entry["key"]))
    for entry in values["state"]:
        if entry["key"] == STATE:
            near = episode.pose[0, 3:].round(3).tolist()
            entry |= {"parts": ["position", "xyzw", "opening"], "near_xyzw": near}
    values |= {"task": setup.task, "prompt": setup.task}
    if setup.robot:
        values |= {"robot": setup.robot, "render_quality": setup.render_quality}
    values["actions"] |= {
        "kind": "delta",
        "rotation": "rotvec",
        "reference": spec.reference,
        "gripper": [-1, 1],
        "rate_hz": spec.rate_hz,
        "scale": [spec.position_scale_m, spec.rotation_scale_rad],
    }
