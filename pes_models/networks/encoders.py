"""One slot's encoder: trunk, keypoints, and the relative representation that the decoder sees."""

import torch
from torch import Tensor, nn

from pes_models.config.manifest import EncoderSpec
from pes_models.networks.representations import REPRESENTATIONS
from pes_models.networks.trunk import Trunk

KEYPOINT_GAIN = 3.0
"""Keypoints vary by a fraction of their range. This brings them near unit size for a fit."""
_CELL_BIAS_GAIN = 3.0
"""A cell's bias learns so much faster than a weight, of which many add up."""


class SpatialSoftmax(nn.Module):
    """A 1x1 convolution and a spatial softmax: (B, cells, channels) to (B, 2 * count) in [-1, 1].

    `feature_scale` brings a frozen trunk's channels to unit variance. A `hidden` layer lets a map
    ignore the colours around a thing. With it comes a bias for each cell, by which a map ignores
    the parts of the picture where its thing never is.
    """

    feature_scale: Tensor
    grid: Tensor

    def __init__(self, channels: int, side: int, count: int, hidden: int | None = None) -> None:
        super().__init__()
        self.hidden = nn.Linear(channels, hidden) if hidden else None
        self.cell_bias = nn.Parameter(torch.zeros(count, 1, side * side)) if hidden else None
        self.maps = nn.Linear(hidden or channels, count)
        # A softmax cancels the bias. It is stored because the paper's parameter count has it.
        self.maps.bias.requires_grad_(False)
        self.register_buffer("feature_scale", torch.ones(channels))
        axis = torch.linspace(-1, 1, side)
        self.register_buffer("grid", torch.cartesian_prod(axis, axis).flip(1), persistent=False)

    def standardise(self, features: Tensor) -> None:
        std = features.flatten(0, 1).float().std(dim=0, correction=0)
        self.feature_scale = 1 / std.clamp(min=0.1 * float(std.mean()) + 1e-6)

    def forward(self, features: Tensor) -> Tensor:
        count, cells = self.maps.out_features, features.shape[1]
        # Scaling the few weights spares a pass over the many features.
        weight = (self.hidden or self.maps).weight * self.feature_scale
        # With the cells last and one product for the whole batch, a CPU takes half the time.
        logits = weight @ features.flatten(0, 1).T
        if self.hidden is not None and self.cell_bias is not None:
            logits = self.maps.weight @ logits.add_(self.hidden.bias[:, None]).relu_()
            logits = logits.view(count, -1, cells) + _CELL_BIAS_GAIN * self.cell_bias
        with torch.autocast(features.device.type, enabled=False):
            points = self.grid.T @ logits.view(-1, cells).float().softmax(dim=1).T
        return points.view(2, count, -1).permute(2, 1, 0).flatten(1)


class Encoder(nn.Module):
    """One slot's encoder, from uint8 RGB (B, size, size, 3) to the decoder's input (B, anchors).

    Stitching and the blind control need only two facts about an encoder, whatever its kind:
    `anchor_outputs` (anchors, anchors) is what it gives for each anchor image, and `mean_output`
    is what it gives on average over its training data. Both come after the alignment.
    """

    anchor_outputs: Tensor
    mean_output: Tensor

    def __init__(self, spec: EncoderSpec, image_size: int) -> None:
        super().__init__()
        width = spec.anchors
        self.trunk = Trunk(spec.trunk == "frozen", spec.backbone)
        self.trunk.normalise_by("frame" if spec.live_batch_norm else "stored")
        self.keypoints = SpatialSoftmax(
            self.trunk.channels, self.trunk.side(image_size), spec.keypoints, spec.keypoint_width
        )
        # The stored format calls the representation `interface`.
        self.interface = REPRESENTATIONS[spec.interface](spec)
        hidden = spec.alignment_width or 0
        self.bends = nn.Linear(width, hidden) if hidden else None
        self.alignment = nn.Linear(width + hidden, width) if spec.aligned else nn.Identity()
        self.register_buffer("anchor_outputs", torch.eye(width))
        self.register_buffer("mean_output", torch.zeros(width))

    def forward(self, images: Tensor) -> Tensor:
        return self.represent(self.keypoints(self.trunk(images)))

    def find_keypoints(self, cached: Tensor) -> Tensor:
        """Keypoints from the frame cache's content: a frozen trunk's features, or else images."""
        return self.keypoints(cached if self.trunk.frozen else self.trunk(cached))

    def represent(self, keypoints: Tensor) -> Tensor:
        own = self.interface(keypoints)
        bent = torch.cat([own, self.bends(own).relu()], dim=1) if self.bends else own
        return self.alignment(bent)


def disentanglement_loss(embeddings: Tensor) -> Tensor:
    """The mean absolute off-diagonal entry of the covariance of embeddings (B, width)."""
    count, width = embeddings.shape
    centred = embeddings - embeddings.mean(dim=0)
    covariance = (centred.T @ centred).abs() / max(count - 1, 1)
    return (covariance.sum() - covariance.diagonal().sum()) / (width * (width - 1))
