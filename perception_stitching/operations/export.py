"""Write a dataset or a policy in another tool's format."""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from pes_models.config.manifest import DECODER_FILE, read_manifest, read_weights
from pes_models.dataset.folder import episode_paths, open_dataset
from pes_models.dataset.reframing import Crops, asked_framing, reframed
from pes_models.errors import InputError, require_choice
from pes_models.extras import require_extra
from pes_models.files.output import Output
from pes_models.files.output_kinds import ONNX
from pes_models.progress import Progress, silent
from pes_models.runtime.step_inputs import blank_inputs, output_names

WRITERS = {
    "robomimic": "pes_models.exchange.robomimic.writer",
    "lerobot": "pes_models.exchange.lerobot.writer",
    "mcap": "pes_ros.bags.writer",
}
FORMATS = (*WRITERS, "onnx")


def export(
    source: str | Path,
    out: str | Path,
    *,
    format: str,
    crop: Crops | None = None,
    size: int | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write a policy as `onnx`, or a dataset as `robomimic`, `lerobot` (v3) or `mcap`.

    An exported dataset holds every value but the snapshots and the full frames, and
    `import_dataset` gives it back. `crop` and `size` choose other images from the full frames.
    """
    source, out = Path(source), Path(out)
    require_choice("format", format, FORMATS)
    if format == "onnx" and episode_paths(source):
        raise InputError(f"{source} is a dataset. Use --format robomimic, lerobot or mcap.")
    if format != "onnx" and (source / DECODER_FILE).exists():
        raise InputError(f"{source} is a policy. Use --format onnx.")
    if format == "onnx" and (crop or size is not None):
        raise InputError("A policy's crop and size are fixed by its training. Leave them out.")
    if format == "onnx":
        report = _export_policy(source, out, force)
    else:
        report = _export_dataset(source, out, format, crop, size, force, progress)
    return {"path": str(out), "format": format, **report}


def _export_policy(source: Path, out: Path, force: bool) -> dict[str, Any]:
    manifest = read_manifest(source)
    output = Output(out, ONNX, force, [source])
    weights = read_weights(source, manifest)
    from pes_models.networks.policy import restore_policy
    from pes_models.runtime.onnx_export import onnx_graph

    output.write(onnx_graph(restore_policy(manifest, weights)))
    return {
        "inputs": {name: list(values.shape) for name, values in blank_inputs(manifest).items()},
        "outputs": output_names(manifest),
    }


def _export_dataset(
    source: Path,
    out: Path,
    format: str,
    crop: Crops | None,
    size: int | None,
    force: bool,
    progress: Progress,
) -> dict[str, Any]:
    writer = _writer(format)
    output = Output(out, writer.KIND, force, [source, *episode_paths(source)])
    dataset = open_dataset(source)
    dataset = reframed(dataset, asked_framing(dataset.setup.cameras, crop, size), cached=False)
    with output.writing() as temporary:
        writer.write(dataset, temporary, progress)
    return {
        "episodes": len(dataset.episodes),
        "steps": dataset.steps,
        "failed_replays": sum(not episode.usable for episode in dataset.episodes),
        "assisted": sum(episode.assisted for episode in dataset.episodes),
    }


def _writer(format: str) -> ModuleType:
    """The format's module, with its `write` function and its `KIND` of output."""
    if format == "lerobot":
        require_extra("lerobot", "Writing a LeRobot dataset", "pyarrow")
    return import_module(WRITERS[format])
