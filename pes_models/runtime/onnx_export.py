"""A policy's control step as ONNX graphs. docs/formats.md lists its inputs and outputs."""

import copy
import io
import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import onnx
import torch
from torch import nn

from pes_models.networks.policy import ControlStep, Policy
from pes_models.runtime.int8_graph import int8_graph
from pes_models.runtime.onnx_session import OPSET
from pes_models.runtime.step_inputs import blank_inputs, image_name, output_names


def onnx_graph(policy: Policy) -> bytes:
    """The whole step, in float32, for other programs."""
    manifest = policy.manifest
    graph = _traced(ControlStep(policy), blank_inputs(manifest), output_names(manifest))
    chunk = manifest.decoder.chunk
    model = onnx.load_from_string(graph)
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


@dataclass(frozen=True)
class SplitStep:
    """The step as a graph for each trunk, and one for all that follows them."""

    policy: Policy

    def trunk_graph(self, index: int, int8: bool) -> bytes:
        manifest, trunk = self.policy.manifest, self.policy.encoders[index].trunk
        if int8:
            ranges = manifest.encoders[index].value_ranges
            assert ranges, "open_runtime refuses a policy without them"
            return int8_graph(trunk, ranges)
        return _traced(trunk, {"images": blank_inputs(manifest)[image_name(index)]}, ["features"])

    def rest_graph(self, blind_index: int | None) -> bytes:
        """It has the step's inputs, with each image's features in that image's place."""
        policy = copy.deepcopy(self.policy)
        inputs = blank_inputs(policy.manifest, blind_index)
        for index, encoder in enumerate(policy.encoders):
            if (name := image_name(index)) in inputs:
                cells = encoder.trunk.side(inputs[name].shape[1]) ** 2
                inputs[name] = np.zeros((1, cells, encoder.trunk.channels), np.float32)
            encoder.add_module("trunk", nn.Identity())
        return _traced(ControlStep(policy, blind_index), inputs, output_names(policy.manifest))


def _traced(module: nn.Module, inputs: Mapping[str, np.ndarray], outputs: Sequence[str]) -> bytes:
    content = io.BytesIO()
    # The tracing exporter needs a fraction of the time of its successor, and every shape is fixed.
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            tuple(map(torch.from_numpy, inputs.values())),
            content,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            opset_version=OPSET,
            dynamo=False,
        )
    return content.getvalue()
