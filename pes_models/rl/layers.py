"""Two layers with which PIE-G's encoder learns from few, small batches."""

import torch
from torch import Tensor, nn


class Blur(nn.Module):
    """A Gaussian over frames (..., size, size, 3). Near an edge, the weights still add up to 1."""

    weights: Tensor

    def __init__(self, sigma: float, size: int) -> None:
        super().__init__()
        places = torch.arange(size)
        exponents = -0.5 * ((places[:, None] - places) / sigma).square()
        weights = exponents.softmax(dim=1)
        # The far tails would be subnormal numbers, which are slow.
        self.register_buffer("weights", weights * (weights > 1e-8), persistent=False)

    def forward(self, frames: Tensor) -> Tensor:
        planes = frames.movedim(-1, -3).float()
        return (self.weights @ planes @ self.weights.T).movedim(-3, -1).contiguous()


class SpatialMoments(nn.Module):
    """The image moments of learnt maps over cells (..., side * side * channels): sum, x and y.

    Every cell shares the maps' weights. A layer with weights for each cell has enough of them to
    learn a short run's frames by heart, and then never finds out where things are.
    """

    basis: Tensor

    def __init__(self, channels: int, maps: int, side: int) -> None:
        super().__init__()
        self.mix = nn.Linear(channels, maps)
        y, x = torch.cartesian_prod(*[torch.linspace(-1, 1, side)] * 2).T
        basis = torch.stack([torch.ones_like(x), x, y]) / side
        self.register_buffer("basis", basis, persistent=False)
        self.width = len(basis) * maps

    def forward(self, features: Tensor) -> Tensor:
        maps = self.mix(features.unflatten(-1, (-1, self.mix.in_features))).relu()
        return (self.basis @ maps).flatten(-2)
