"""Write the description through which a LeRobot checkpoint is run."""

import shlex
from pathlib import Path
from typing import Any

import yaml

from pes_models.dataset.episode import Setup
from pes_models.errors import InputError
from pes_models.extras import require_extra
from pes_models.files.foreign_folders import DESCRIPTION_FILE, lerobot_checkpoint
from pes_models.files.model_folder import MANIFEST_FILE
from pes_models.files.output import Output
from pes_models.files.output_kinds import OutputKind, begins
from pes_models.foreign.description import snapshot_command
from pes_models.foreign.framing import OPEN
from pes_models.foreign.servers import lerobot_server
from pes_models.robot.preprocess import Camera

_HEADER = "# Written by `pes describe`. docs/own-policy.md explains the keys.\n"
_DESCRIPTION = OutputKind("a description from `pes describe`", begins(_HEADER.encode()))


def describe(
    checkpoint: str | Path,
    out: str | Path,
    *,
    dataset: str | Path | None = None,
    port: int = 8000,
    force: bool = False,
) -> dict[str, Any]:
    """Write policy.yaml in the folder `out`, for a server on this machine's `port`.

    `dataset` is the one that it was trained on, if that has moved. Unless `pes export` wrote it,
    the description is not `complete`. `serve` and `snapshot` are the commands to run next.
    """
    if (folder := lerobot_checkpoint(Path(checkpoint))) is None:
        raise InputError(
            f"{checkpoint} is no LeRobot checkpoint: it lacks config.json or model.safetensors. "
            "For another policy, write policy.yaml yourself: docs/own-policy.md."
        )
    if (Path(out) / MANIFEST_FILE).exists():
        raise InputError(f"{out} holds a policy already. Choose another folder.")
    require_extra("lerobot", "Describing a LeRobot checkpoint", "pyarrow")
    from pes_models.foreign.checkpoint import describe_checkpoint, training_data

    output = Output(Path(out) / DESCRIPTION_FILE, _DESCRIPTION, force)
    data = Path(dataset) if dataset else training_data(folder)
    values: dict[str, Any] = {"server": f"ws://127.0.0.1:{port}"}
    values |= describe_checkpoint(folder, data)
    text = yaml.safe_dump(values, sort_keys=False, default_flow_style=None, allow_unicode=True)
    output.write(_HEADER + text)
    cameras = tuple(Camera(camera["name"]) for camera in values["cameras"])
    robot, quality = values.get("robot"), values.get("render_quality")
    setup = Setup(values["task"], cameras, robot=robot, render_quality=quality)
    server = [lerobot_server.__file__, str(folder.absolute()), "--port", str(port)]
    return {
        "path": str(out),
        "dataset": str(data) if data else None,
        "complete": OPEN not in text,
        "serve": shlex.join(["python", *server]),
        "snapshot": snapshot_command(setup, Path(out)),
    }
