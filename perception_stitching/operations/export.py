"""Write a policy in another tool's format."""

from pathlib import Path
from typing import Any

from pes_models.errors import require_choice
from pes_models.manifest import read_manifest, read_weights
from pes_models.step_inputs import blank_inputs, output_names
from pes_models.storage import atomic_output, require_apart, require_free

FORMATS = ("onnx",)


def export(
    source: str | Path, out: str | Path, *, format: str, force: bool = False
) -> dict[str, Any]:
    """Write the policy `source` as one ONNX file that computes a control step."""
    source, out = Path(source), Path(out)
    require_choice("format", format, FORMATS)
    require_free(out, force)
    manifest = read_manifest(source)
    require_apart(out, *source.iterdir())
    weights = read_weights(source, manifest)
    from pes_models.onnx_export import onnx_graph
    from pes_models.policy import restore_policy

    with atomic_output(out, force) as temporary:
        temporary.write_bytes(onnx_graph(restore_policy(manifest, weights)))
    return {
        "path": str(out),
        "format": format,
        "inputs": {name: list(values.shape) for name, values in blank_inputs(manifest).items()},
        "outputs": output_names(manifest),
    }
