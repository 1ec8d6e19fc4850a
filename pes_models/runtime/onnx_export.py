"""A policy's control step as one ONNX graph. docs/formats.md lists its inputs and outputs."""

import io
import json
import warnings
from dataclasses import asdict

import onnx
import torch

from pes_models.networks.policy import ControlStep, Policy
from pes_models.runtime.step_inputs import blank_inputs, output_names

OPSET = 17


def onnx_graph(policy: Policy, blind_index: int | None = None) -> bytes:
    manifest = policy.manifest
    inputs = blank_inputs(manifest, blind_index)
    content = io.BytesIO()
    # The tracing exporter needs a fraction of the time of its successor, and every shape is fixed.
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            ControlStep(policy, blind_index),
            tuple(map(torch.from_numpy, inputs.values())),
            content,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=output_names(manifest),
            opset_version=OPSET,
            dynamo=False,
        )
    chunk = manifest.decoder.chunk
    model = onnx.load_from_string(content.getvalue())
    onnx.helper.set_model_props(
        model,
        {
            "policy_id": manifest.id,
            "setup": json.dumps(asdict(manifest.setup)),
            "reference_quaternion": json.dumps(manifest.decoder.reference_quaternion),
        }
        | ({"executed_steps": str(chunk.executed)} if chunk else {}),
    )
    return model.SerializeToString()
