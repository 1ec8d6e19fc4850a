"""One update of DrQ-v2, with PIE-G's augmented critic loss."""

import copy

import torch
from torch import Tensor

from pes_models.adam_state import adam_state, restore_adam
from pes_models.devices import subnormals_flushed
from pes_models.policy import portable_state
from pes_models.rl.agent import Agent
from pes_models.rl.batches import Batch
from pes_models.rl.settings import Recipe


def noisy(actions: Tensor, sigma: float, clip: float, generator: torch.Generator) -> Tensor:
    """With clipped noise, within [-1, 1]. The gradient passes as if nothing had been added."""
    noise = torch.empty_like(actions).normal_(0, sigma, generator=generator).clamp_(-clip, clip)
    return actions + ((actions + noise).clamp(-1, 1) - actions).detach()


def critic_loss(values: Tensor, targets: Tensor) -> Tensor:
    """Values (twins, views, B), targets (B,): squared errors, summed over twins, else averaged."""
    return (values - targets).square().mean(dim=(1, 2)).sum()


class Learner:
    """Trains an agent that is already on its device. Only the critic's loss reaches the encoder."""

    def __init__(self, agent: Agent, recipe: Recipe) -> None:
        self.agent, self.recipe = agent, recipe
        self.target = copy.deepcopy(agent.critic).requires_grad_(False)
        self.noise = torch.Generator(agent.device)
        judging = [*agent.encoder.parameters(), *agent.critic.parameters()]
        self._trained = {
            "critic": [value for value in judging if value.requires_grad],
            "actor": [*agent.actor.parameters()],
        }
        rates = {"critic": recipe.rate, "actor": recipe.actor_rate or recipe.rate}
        self._optimizers = {
            name: torch.optim.Adam(values, rates[name], fused=True)
            for name, values in self._trained.items()
        }

    @torch.no_grad()
    def targets(self, batch: Batch, sigma: float) -> Tensor:
        """(B,) n-step returns, and then the lower twin's value. No augmentation touches them."""
        later = self.agent.encoder(batch.next_view)
        values = self.target(later, self._noisy(self.agent.actor(later), sigma)).amin(dim=0)
        return self.recipe.reward_scale * batch.returns + batch.discounts * values

    def update(self, batch: Batch, sigma: float) -> Tensor:
        """Returns the critic's loss."""
        agent, views = self.agent, len(batch.views)
        with subnormals_flushed():
            targets = self.targets(batch, sigma)
            encodings = [agent.encoder(view) for view in batch.views]
            values = agent.critic(torch.cat(encodings), batch.actions.repeat(views, 1))
            loss = critic_loss(values.unflatten(1, (views, -1)), targets)
            self._descend("critic", loss)

            plain = encodings[0].detach()
            unbounded = agent.actor.unbounded(plain)
            worth = agent.critic(plain, self._noisy(unbounded.tanh(), sigma)).amin(dim=0)
            penalty = self.recipe.saturation_weight * unbounded.square().mean()
            self._descend("actor", penalty - worth.mean())

            for slow, fast in zip(self.target.parameters(), agent.critic.parameters(), strict=True):
                slow.lerp_(fast.detach(), self.recipe.target_rate)
        return loss.detach()

    def state(self) -> dict[str, Tensor]:
        state = {f"agent/{name}": values for name, values in portable_state(self.agent).items()}
        state |= {f"target/{name}": values for name, values in portable_state(self.target).items()}
        for part, optimizer in self._optimizers.items():
            state |= adam_state(optimizer, part)
        return state

    def restore(self, state: dict[str, Tensor]) -> None:
        for part, module in (("agent", self.agent), ("target", self.target)):
            module.load_state_dict({name: state[f"{part}/{name}"] for name in module.state_dict()})
        for part, optimizer in self._optimizers.items():
            # A checkpoint from the warm-up has no moments yet.
            if f"{part}/0/step" in state:
                restore_adam(optimizer, part, state)

    def _noisy(self, actions: Tensor, sigma: float) -> Tensor:
        return noisy(actions, sigma, self.recipe.noise_clip, self.noise)

    def _descend(self, part: str, loss: Tensor) -> None:
        self._optimizers[part].zero_grad()
        loss.backward(inputs=self._trained[part])
        self._optimizers[part].step()
