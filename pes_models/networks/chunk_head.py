"""The chunk decoder's head: a mixture over whole action chunks, as `ChunkSpec` defines them."""

import torch
from torch import Tensor, nn

from pes_models.networks.action_loss import action_costs, mixture_cost
from pes_models.networks.gmm_head import likeliest_mode
from pes_models.robot.actions import ACTION_SIZE

REACH_PER_STEP = 0.25
"""About how far an arm at full speed gets in a step, as a share of the action that leads it."""
STEP_DISCOUNT = 0.87
"""Each step weighs so much of the one before, as the first are executed, and can be foreseen."""


class ChunkHead(nn.Module):
    """A mixture over chunks (..., steps, 7), given (..., width).

    Each mode is an L1 regression. It spans the whole chunk, so two ways round are never averaged.
    """

    reach: Tensor

    def __init__(self, width: int, modes: int, steps: int) -> None:
        super().__init__()
        self.modes = modes
        self.means = nn.Linear(width, modes * steps * ACTION_SIZE)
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
        chunk = likeliest_mode(self._outputs(hidden).flatten(-2), self.logits(hidden))
        return _bounded(chunk.reshape(*hidden.shape[:-1], *self.reach.shape)) * self.reach

    def expectation(self, hidden: Tensor) -> Tensor:
        """The mixture's mean (..., steps, 7), with each row in units of its `reach`."""
        weights = self.logits(hidden).softmax(dim=-1)[..., None, None]
        return (_bounded(self._outputs(hidden)) * weights).sum(dim=-3)

    def loss(self, hidden: Tensor, chunks: Tensor) -> Tensor:
        """Per step, so that it weighs as much as a single action's. Rows of NaN have no label."""
        outputs, labels = self._outputs(hidden), (chunks / self.reach).unsqueeze(-3)
        later = torch.arange(len(self.reach), device=hidden.device)
        shares = labels[..., 0].isfinite() * STEP_DISCOUNT**later
        costs = action_costs(outputs[..., :6], outputs[..., 6], labels.nan_to_num())
        return mixture_cost((costs * shares).sum(dim=-1) / shares.sum(dim=-1), self.logits(hidden))

    def _outputs(self, hidden: Tensor) -> Tensor:
        return self.means(hidden).reshape(*hidden.shape[:-1], self.modes, *self.reach.shape)


def _bounded(outputs: Tensor) -> Tensor:
    return torch.cat([outputs[..., :6], outputs[..., 6:].tanh()], dim=-1)
