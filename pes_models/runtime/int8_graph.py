"""A ResNet-18 trunk as an ONNX graph whose residual blocks compute in 8-bit integers."""

from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from pes_models.config.manifest import ValueRanges
from pes_models.networks.trunk import Trunk
from pes_models.runtime.onnx_session import IR_VERSION, OPSET

_CONTRIB = "com.microsoft"
_LARGEST_WEIGHT = 63
"""Without VNNI, a CPU adds two products in 16 bits, which larger weights would overflow."""


class _Bytes(NamedTuple):
    """A uint8 tensor that stands for `scale * (value - zero)`. It is three inputs of a node."""

    name: str
    scale: np.float32
    zero: np.uint8


def int8_graph(trunk: Trunk, ranges: ValueRanges) -> bytes:
    """From `images` to `features`, as `Trunk.forward`.

    A range that starts at zero clips what is negative, so no ReLU is needed.
    """
    trunk, graph = trunk.folded(torch.float32), _Graph(ranges)
    maps = graph.stem(trunk)
    for name, block in trunk.blocks().items():
        residual = graph.convolution(f"{name}.conv1", block.conv1, maps)
        residual = graph.convolution(f"{name}.conv2", block.conv2, residual)
        if block.downsample:
            maps = graph.convolution(f"{name}.downsample.0", block.downsample[0], maps)
        maps = graph.rounded(name, "QLinearAdd", *residual, *maps, domain=_CONTRIB)
    cells = graph.node("Transpose", graph.node("DequantizeLinear", *maps), perm=(0, 2, 3, 1))
    return graph.finished(cells, trunk.channels)


class _Graph:
    """Nodes in their order, with their constants."""

    def __init__(self, ranges: ValueRanges) -> None:
        self._ranges = ranges
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, whose inputs are tensors' names or arrays. Returns its output's name."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        output = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def rounded(self, name: str, kind: str, *inputs: Any, last: Any = (), **more: Any) -> _Bytes:
        """A node whose output is rounded to 256 levels in the range of that name."""
        low, high = self._ranges[name]
        scale = np.float32((high - low) / 255)
        zero = np.uint8(round(-low / scale))
        return _Bytes(self.node(kind, *inputs, scale, zero, *last, **more), scale, zero)

    def stem(self, trunk: Trunk) -> _Bytes:
        """In float32, since integers gain little on three channels."""
        conv, pixels = trunk.conv1, self.node("Transpose", "images", perm=(0, 3, 1, 2))
        pixels = self.node("Sub", self.node("Cast", pixels, to=TensorProto.FLOAT), trunk.pixel_mean)
        weight = conv.weight.detach() * trunk.pixel_scale
        maps = self.node("Conv", pixels, weight, conv.bias.detach(), **_shape_of(conv))
        maps = self.node("MaxPool", maps, kernel_shape=(3, 3), strides=(2, 2), pads=(1,) * 4)
        # Without the ReLU, ONNX Runtime would round before it pools, which is far slower.
        return self.rounded("conv1", "QuantizeLinear", self.node("Relu", maps))

    def convolution(self, name: str, conv: nn.Conv2d, maps: _Bytes) -> _Bytes:
        assert conv.bias is not None, "folding gives it one"
        weight, bias = conv.weight.detach().numpy(), conv.bias.detach().numpy()
        # A dead channel has a bias and next to no weights. The bias must still fit 32 bits.
        least = np.abs(bias) / maps.scale / 2**30 + np.finfo(np.float32).eps
        scales = np.maximum(np.abs(weight).max(axis=(1, 2, 3)) / _LARGEST_WEIGHT, least)
        # Neighbouring inputs are alike, so an error that is passed on to the next tap cancels.
        sums = np.cumsum(weight.reshape(len(weight), -1) / scales[:, None], axis=1, dtype=float)
        weights = np.diff(sums.round(), prepend=0).astype(np.int8).reshape(weight.shape)
        biases = np.round(bias / (scales * maps.scale)).astype(np.int32)
        inputs = (*maps, weights, scales.astype(np.float32), np.zeros(len(scales), np.int8))
        return self.rounded(name, "QLinearConv", *inputs, last=[biases], **_shape_of(conv))

    def finished(self, cells: str, channels: int) -> bytes:
        features = self.node("Reshape", cells, np.array([0, -1, channels]))
        images = helper.make_tensor_value_info("images", TensorProto.UINT8, ["B", "H", "W", 3])
        output = helper.make_tensor_value_info(features, TensorProto.FLOAT, ["B", "N", channels])
        graph = helper.make_graph(self._nodes, "trunk", [images], [output], self._constants)
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(_CONTRIB, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        return model.SerializeToString()

    def _constant(self, values: Any) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name


def _shape_of(conv: nn.Conv2d) -> dict[str, Any]:
    return {"strides": conv.stride, "pads": 2 * tuple(conv.padding)}
