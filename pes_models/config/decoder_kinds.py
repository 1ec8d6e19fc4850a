"""The kinds of decoder, as far as code without torch knows them. networks/decoders.py has each."""

from dataclasses import dataclass
from typing import Literal

DecoderName = Literal["mlp", "lstm", "chunk"]

DEFAULT_CHUNK_STEPS = 16
DEFAULT_EXECUTED_STEPS = 8


@dataclass(frozen=True)
class DecoderKind:
    """What training and the runtime must know of a decoder.

    Attributes:
        window: The consecutive frames in one training sample.
        recurrent: Whether it keeps a memory. It then takes a preset's `lstm_` values.
        chunked: Whether it predicts several steps at once, as a preset's `chunk_steps` says.
    """

    window: int = 1
    recurrent: bool = False
    chunked: bool = False


DECODER_KINDS: dict[str, DecoderKind] = {
    "mlp": DecoderKind(),
    "lstm": DecoderKind(window=10, recurrent=True),
    "chunk": DecoderKind(chunked=True),
}
