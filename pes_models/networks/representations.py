"""The relative representation of Perception Stitching, and those of its baselines."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from pes_models.config.manifest import EncoderSpec

LINEAR_SUM_WEIGHTS = (0.75, 0.1, 0.1, 0.05)
"""Of the cosine, and of the L1, L2 and L-infinity distances (Cannistraci et al., 2024)."""


@dataclass(frozen=True, eq=False)
class RepresentationOutput:
    """A batch's input to the decoder (B, anchors), and its embeddings (B, width) for the losses."""

    output: Tensor
    embeddings: Tensor
    unit_embeddings: Tensor


class RelativeRepresentation(nn.Module):
    """The cosine similarity of an embedding of keypoints (B, 2 * keypoints) with each anchor's."""

    anchor_embeddings: Tensor
    centre: Tensor

    def __init__(self, spec: EncoderSpec) -> None:
        super().__init__()
        self.centred = spec.centred
        width = spec.embedding or spec.anchors
        self.embed = nn.Linear(2 * spec.keypoints, width)
        self.register_buffer("anchor_embeddings", torch.eye(spec.anchors, width))
        self.register_buffer("centre", torch.zeros(width))

    def forward(self, keypoints: Tensor) -> Tensor:
        return self._represent(keypoints, self.centre, self.anchor_embeddings).output

    def with_live_anchors(
        self, keypoints: Tensor, anchor_keypoints: Tensor
    ) -> RepresentationOutput:
        """The representation for training, with the anchors embedded by the present weights."""
        return self._represent(keypoints, *self._embed_anchors(anchor_keypoints))

    def fix_anchors(self, anchor_keypoints: Tensor) -> None:
        """Embed the anchors once, for inference."""
        self.centre, self.anchor_embeddings = self._embed_anchors(anchor_keypoints)

    def _represent(
        self, keypoints: Tensor, centre: Tensor, anchors: Tensor
    ) -> RepresentationOutput:
        embeddings = self.embed(keypoints)
        unit = normalize(embeddings - centre, dim=1)
        return RepresentationOutput(self._output(embeddings, unit, anchors), embeddings, unit)

    def _output(self, embeddings: Tensor, unit: Tensor, anchors: Tensor) -> Tensor:
        return unit @ anchors.T

    def _embed_anchors(self, anchor_keypoints: Tensor) -> tuple[Tensor, Tensor]:
        anchors = self.embed(anchor_keypoints)
        centre = anchors.mean(dim=0) if self.centred else self.centre
        return centre, normalize(anchors - centre, dim=1)


class AbsoluteRepresentation(RelativeRepresentation):
    """The embedding itself, which ignores the anchors (Devin et al., 2017)."""

    def _output(self, embeddings: Tensor, unit: Tensor, anchors: Tensor) -> Tensor:
        return embeddings


class LinearSumRepresentation(RelativeRepresentation):
    """A fixed mix of the cosine similarity and the L1, L2 and L-infinity distances."""

    def _output(self, embeddings: Tensor, unit: Tensor, anchors: Tensor) -> Tensor:
        parts = zip(LINEAR_SUM_WEIGHTS, _measures(unit, anchors), strict=True)
        return torch.stack([weight * measure for weight, measure in parts]).sum(dim=0)


class NonLinearSumRepresentation(RelativeRepresentation):
    """The sum of those four measures, each through a learnt layer that belongs to the encoder."""

    def __init__(self, spec: EncoderSpec) -> None:
        super().__init__(spec)
        count = spec.anchors
        self.layers = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(count), nn.Linear(count, count), nn.Tanh())
            for _ in LINEAR_SUM_WEIGHTS
        )

    def _output(self, embeddings: Tensor, unit: Tensor, anchors: Tensor) -> Tensor:
        parts = zip(self.layers, _measures(unit, anchors), strict=True)
        return torch.stack([layer(measure) for layer, measure in parts]).sum(dim=0)


REPRESENTATIONS = {
    "cosine": RelativeRepresentation,
    "absolute": AbsoluteRepresentation,
    "linear_sum": LinearSumRepresentation,
    "non_linear_sum": NonLinearSumRepresentation,
}


def _measures(unit: Tensor, anchors: Tensor) -> tuple[Tensor, ...]:
    """Cosine, L1, L2 and L-infinity (B, anchors), between vectors of unit length."""
    cosine = unit @ anchors.T
    apart = (unit.unsqueeze(1) - anchors).abs()
    # A frame that is itself an anchor would have an infinite gradient at zero.
    euclidean = (2 - 2 * cosine).clamp(min=1e-6).sqrt()
    return cosine, apart.sum(dim=2), euclidean, apart.max(dim=2).values
