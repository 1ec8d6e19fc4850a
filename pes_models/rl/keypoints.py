"""The `cpu` preset's keypoints: the layers that find them, and the blobs that they stand for."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, interpolate, normalize

FINE_WIDTH, COARSE_WIDTH = 24, 40
_CELL_BIAS_GAIN = 3.0
_BELL_CELLS, _PEAK_CELLS = 0.65, 2.5
_FIRST_SIGMA = 0.05
_SKETCH_CHANNELS = 4


class KeypointMaps(nn.Module):
    """A small U-Net and a spatial softmax, on a trunk's features (N, cells, channels).

    A keypoint is x and y, from -1 to 1 between the centres of the outer cells. The coarse layers
    see a whole robot, and so tell its pole from a stripe behind it. A bias for each cell says
    where a thing never is.
    """

    axis: Tensor
    grid: Tensor

    def __init__(self, channels: int, side: int, count: int) -> None:
        super().__init__()
        self.reduce = _block(channels, FINE_WIDTH, kernel=1)
        self.before, self.after = (_block(FINE_WIDTH, FINE_WIDTH) for _ in range(2))
        self.coarse = nn.Sequential(
            _block(FINE_WIDTH, COARSE_WIDTH, stride=2),
            _block(COARSE_WIDTH, COARSE_WIDTH),
            _block(COARSE_WIDTH, COARSE_WIDTH, dilation=2),
            nn.Conv2d(COARSE_WIDTH, FINE_WIDTH, 1),
        )
        self.maps = nn.Conv2d(FINE_WIDTH, count, 1)
        self.cell_bias = nn.Parameter(torch.zeros(count, side * side))
        self._pitch = 2 / max(side - 1, 1)
        axis = torch.linspace(-1, 1, side)
        self.register_buffer("axis", axis, persistent=False)
        self.register_buffer("grid", torch.cartesian_prod(axis, axis).flip(1), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        """Keypoints (N, count, 2), each at its map's peak. A rival peak would pull a mean away."""
        logits = self.logits(features)
        apart = (self.grid - self.grid[logits.argmax(dim=-1, keepdim=True)]).abs().amax(dim=-1)
        return self.expected(logits.masked_fill(apart > _PEAK_CELLS * self._pitch, -torch.inf))

    def logits(self, features: Tensor) -> Tensor:
        """(N, count, cells)."""
        cells = features.float().unflatten(1, (len(self.axis), -1)).permute(0, 3, 1, 2)
        hidden = self.reduce(cells)
        hidden = hidden + self.before(hidden)
        hidden = hidden + interpolate(self.coarse(hidden), hidden.shape[2:])
        return self.maps(hidden + self.after(hidden)).flatten(2) + _CELL_BIAS_GAIN * self.cell_bias

    def expected(self, logits: Tensor) -> Tensor:
        return logits.softmax(dim=-1) @ self.grid

    def mismatch(self, logits: Tensor, keypoints: Tensor) -> Tensor:
        """The maps' mean cross-entropy with bells about keypoints (N, count, 2)."""
        bells = normalize(self.bells(keypoints, _BELL_CELLS * self._pitch), p=1, dim=2)
        return cross_entropy(logits.flatten(0, 1), bells.flatten(0, 1))

    def bells(self, keypoints: Tensor, sigmas: Tensor | float) -> Tensor:
        """Gaussians (N, count, cells) of height 1 about keypoints (N, count, 2)."""
        across, down = (-0.5 * ((self.axis - keypoints[..., None]) / sigmas) ** 2).exp().unbind(2)
        return (down[..., None] * across[..., None, :]).flatten(2)


class Blobs(nn.Module):
    """Each keypoint's size, and its share of each channel of a sketch. See `keypoint_fit`."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.log_sigmas = nn.Parameter(torch.full((count, 1, 1), _FIRST_SIGMA).log())
        self.shares = nn.Parameter(torch.zeros(_SKETCH_CHANNELS, count))


def _block(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1
) -> nn.Sequential:
    padding = dilation * (kernel // 2)
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
