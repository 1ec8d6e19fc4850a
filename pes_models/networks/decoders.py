"""The decoders: the robot's state and every slot's encoding in, an action out.

A new one is a subclass of `Decoder` with a line in `DECODERS`. In config/decoder_kinds.py, add it
to `DecoderName` and `DECODER_KINDS`. Any memory has the shape `DecoderSpec.memory_shape`.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pes_models.config.manifest import DecoderSpec
from pes_models.networks.chunk_head import ChunkHead
from pes_models.networks.gmm_head import GMMHead
from pes_models.robot.preprocess import STATE_SIZE

STATE_WIDTH = 64


class Decoder(nn.Module):
    """What all decoders share: the state's embedding before the `body`, and a mixture after it.

    `anchor_inputs` (slots, anchors, anchors) is what each slot gave for the anchors when this
    decoder was trained. Every later stitch aligns to it, so errors do not pile up.
    """

    state_mean: Tensor
    state_scale: Tensor
    anchor_inputs: Tensor

    def __init__(self, spec: DecoderSpec, slots: int, anchors: int) -> None:
        super().__init__()
        self.register_buffer("state_mean", torch.zeros(STATE_SIZE))
        self.register_buffer("state_scale", torch.ones(STATE_SIZE))
        self.register_buffer("anchor_inputs", torch.eye(anchors).repeat(slots, 1, 1))
        self.state = nn.Linear(STATE_SIZE, STATE_WIDTH)
        self.body = self._make_body(spec, STATE_WIDTH + slots * anchors)
        self.head = (
            ChunkHead(spec.width, spec.modes, spec.chunk.steps)
            if spec.chunk
            else GMMHead(spec.width, spec.modes, spec.sigma_floor)
        )

    def forward(
        self, encodings: Sequence[Tensor], states: Tensor, memory: Tensor | None = None
    ) -> tuple[Tensor, Tensor | None]:
        """Encodings (B, T, anchors) and states (B, T, 9) to the head's input, and the memory."""
        state = self.state((states - self.state_mean) * self.state_scale).relu()
        return self._run_body(torch.cat([state, *encodings], dim=-1), memory)

    def _make_body(self, spec: DecoderSpec, inputs: int) -> nn.Module:
        raise NotImplementedError

    def _run_body(self, inputs: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor | None]:
        return self.body(inputs), None


class MLPDecoder(Decoder):
    """A decoder that acts on each frame alone. With a `ChunkHead`, it is the chunk decoder."""

    def _make_body(self, spec: DecoderSpec, inputs: int) -> nn.Module:
        body = nn.Sequential()
        for size in [inputs] + [spec.width] * (spec.layers - 1):
            body.extend([nn.Linear(size, spec.width), nn.ReLU()])
        return body


class LSTMDecoder(Decoder):
    """A recurrent decoder, whose `memory` is (2, layers, B, width)."""

    def _make_body(self, spec: DecoderSpec, inputs: int) -> nn.Module:
        return nn.LSTM(inputs, spec.width, spec.layers, batch_first=True)

    def _run_body(self, inputs: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor | None]:
        hidden, after = self.body(inputs, None if memory is None else (memory[0], memory[1]))
        return hidden, torch.stack(after)


DECODERS: dict[str, type[Decoder]] = {"mlp": MLPDecoder, "lstm": LSTMDecoder, "chunk": MLPDecoder}
