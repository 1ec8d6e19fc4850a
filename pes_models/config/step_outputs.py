"""What an encoder gave at the steps that it learnt from. A stitch pairs two encoders by them."""

import hashlib
from dataclasses import dataclass

import numpy as np
from safetensors.numpy import load, save

MOST_STEPS = 16_000
RANK = 32
_STEP_BITS = 23


@dataclass(frozen=True, eq=False)
class StepOutputs:
    """The outputs (N, anchors) at the steps that `keys` (N,) name. A replay shares its source's."""

    keys: np.ndarray
    outputs: np.ndarray

    def to_bytes(self) -> bytes:
        """Only their first principal components, which for the default preset are all there is."""
        centred = self.outputs - (mean := self.outputs.mean(axis=0))
        axes = np.ascontiguousarray(np.linalg.eigh(centred.T @ centred)[1][:, -RANK:])
        scores = (centred @ axes).astype(np.float16)
        return save({"keys": self.keys, "mean": mean, "axes": axes, "scores": scores})

    @classmethod
    def from_bytes(cls, content: bytes) -> "StepOutputs":
        stored = load(content)
        return cls(stored["keys"], stored["scores"] @ stored["axes"].T + stored["mean"])

    def paired_with(self, other: "StepOutputs") -> tuple[np.ndarray, np.ndarray]:
        """The outputs of each at the steps that both have."""
        _, own, others = np.intersect1d(self.keys, other.keys, return_indices=True)
        return self.outputs[own], other.outputs[others]


def step_keys(source_id: str, steps: int) -> np.ndarray:
    """The keys of an episode's steps, which sort by episode."""
    episode = int.from_bytes(hashlib.sha256(source_id.encode()).digest()[:5], "big")
    return (episode << _STEP_BITS) + np.arange(steps, dtype=np.int64)
