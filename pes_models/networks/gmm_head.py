"""The action head: a Gaussian mixture model (GMM) with diagonal covariances."""

import torch
from torch import Tensor, nn
from torch.distributions import Normal

from pes_models.networks.action_loss import action_costs, mixture_cost
from pes_models.robot.actions import ACTION_SIZE


class GMMHead(nn.Module):
    """A Gaussian mixture over actions (..., 7), given hidden values (..., width)."""

    def __init__(self, width: int, modes: int, sigma_floor: float) -> None:
        super().__init__()
        self.modes = modes
        self.sigma_floor = sigma_floor
        self.means = nn.Linear(width, modes * ACTION_SIZE)
        self.sigmas = nn.Linear(width, modes * ACTION_SIZE)
        self.logits = nn.Linear(width, modes)

    def forward(self, hidden: Tensor) -> Tensor:
        """The mean of the likeliest mode."""
        return likeliest_mode(self._by_mode(self.means(hidden)).tanh(), self.logits(hidden))

    def predict(self, hidden: Tensor) -> Tensor:
        """What a control step gives, which for this head is that one action."""
        return self(hidden)

    def expectation(self, hidden: Tensor) -> Tensor:
        """The mixture's mean. Unlike the likeliest mode, it has a gradient between modes."""
        weights = self.logits(hidden).softmax(dim=-1).unsqueeze(-1)
        return (self._by_mode(self.means(hidden)).tanh() * weights).sum(dim=-2)

    def loss(self, hidden: Tensor, actions: Tensor) -> Tensor:
        """The default preset's, which leaves the sigmas untaught. Acting never reads them."""
        outputs = self._by_mode(self.means(hidden))
        costs = action_costs(outputs[..., :6].tanh(), outputs[..., 6], actions.unsqueeze(-2))
        return mixture_cost(costs, self.logits(hidden))

    def negative_log_likelihood(self, hidden: Tensor, actions: Tensor) -> Tensor:
        means = self._by_mode(self.means(hidden)).tanh()
        sigmas = nn.functional.softplus(self._by_mode(self.sigmas(hidden))) + self.sigma_floor
        by_mode = Normal(means, sigmas, validate_args=False).log_prob(actions.unsqueeze(-2))
        return mixture_cost(-by_mode.sum(dim=-1), self.logits(hidden))

    def _by_mode(self, values: Tensor) -> Tensor:
        return values.reshape(*values.shape[:-1], self.modes, ACTION_SIZE)


def likeliest_mode(means: Tensor, logits: Tensor) -> Tensor:
    """Of means (..., modes, size), those (..., size) with the highest of logits (..., modes)."""
    modes = torch.arange(means.shape[-2], device=means.device)
    chosen = logits.argmax(dim=-1, keepdim=True) == modes
    return (means * chosen.unsqueeze(-1)).sum(dim=-2)
