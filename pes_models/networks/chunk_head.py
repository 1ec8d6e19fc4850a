"""The chunk decoder's head: a mixture over whole action chunks, as `ChunkSpec` defines them."""

import torch
from torch import Tensor, nn

from pes_models.networks.gmm_head import likeliest_mode
from pes_models.robot.actions import ACTION_SIZE

REACH_PER_STEP = 0.25
"""About how far an arm at full speed gets in a step, as a share of the action that leads it."""


class ChunkHead(nn.Module):
    """A mixture of Laplace distributions over chunks (..., steps, 7), given (..., width).

    Each mode is an L1 regression. It spans the whole chunk, so two ways round are never averaged.
    """

    reach: Tensor

    def __init__(self, width: int, modes: int, sigma_floor: float, steps: int) -> None:
        super().__init__()
        self.modes = modes
        self.sigma_floor = sigma_floor
        self.means = nn.Linear(width, modes * steps * ACTION_SIZE)
        self.sigmas = nn.Linear(width, modes * steps * ACTION_SIZE)
        self.logits = nn.Linear(width, modes)
        # Later targets lie further off. This keeps every output near unit size.
        reach = torch.ones(steps, ACTION_SIZE)
        reach[:, :3] += REACH_PER_STEP * torch.arange(steps).unsqueeze(1)
        self.register_buffer("reach", reach)

    def forward(self, hidden: Tensor) -> Tensor:
        """The first action (..., 7) of the likeliest chunk."""
        return self.predict(hidden)[..., 0, :].clamp(-1, 1)

    def predict(self, hidden: Tensor) -> Tensor:
        """The likeliest chunk (..., steps, 7)."""
        chunk = likeliest_mode(self._by_mode(self.means(hidden)), self.logits(hidden))
        return chunk.reshape(*hidden.shape[:-1], *self.reach.shape) * self.reach

    def expectation(self, hidden: Tensor) -> Tensor:
        """The mixture's mean (..., steps, 7), with each row in units of its `reach`."""
        weights = self.logits(hidden).softmax(dim=-1).unsqueeze(-1)
        mean = (self._by_mode(self.means(hidden)) * weights).sum(dim=-2)
        return mean.unflatten(-1, self.reach.shape)

    def negative_log_likelihood(self, hidden: Tensor, chunks: Tensor) -> Tensor:
        """Per step, so that it weighs as much as a single action's. Rows of NaN have no label."""
        reach, labels = self.reach.flatten(), chunks.flatten(-2).unsqueeze(-2)
        known = labels.isfinite()
        shares = known * (ACTION_SIZE / known.sum(dim=-1, keepdim=True))
        errors = (self._by_mode(self.means(hidden)) - labels.nan_to_num() / reach).abs()
        sigmas = nn.functional.softplus(self._by_mode(self.sigmas(hidden)))
        sigmas = sigmas + self.sigma_floor / reach
        by_mode = -((errors / sigmas + (2 * sigmas).log()) * shares).sum(dim=-1)
        return -(by_mode + self.logits(hidden).log_softmax(dim=-1)).logsumexp(dim=-1).mean()

    def _by_mode(self, values: Tensor) -> Tensor:
        return values.reshape(*values.shape[:-1], self.modes, self.reach.numel())
