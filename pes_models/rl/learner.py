"""One update of DrQ-v2, with PIE-G's augmented critic loss."""

import copy

import torch
from torch import Tensor

from pes_models.networks.devices import subnormals_flushed
from pes_models.networks.state import adam_state, module_state, restore_adam, restore_module
from pes_models.rl.agent import Agent, Critic
from pes_models.rl.batches import Batch
from pes_models.rl.encoders import KeypointEncoder
from pes_models.rl.settings import LearnerConfig


def noisy(actions: Tensor, sigma: float, clip: float, generator: torch.Generator) -> Tensor:
    """Actions with clipped noise, within [-1, 1]. The gradient passes as if none were added."""
    noise = torch.empty_like(actions).normal_(0, sigma, generator=generator).clamp_(-clip, clip)
    return actions + ((actions + noise).clamp(-1, 1) - actions).detach()


def critic_loss(values: Tensor, targets: Tensor) -> Tensor:
    """The squared error of values (twins, views, B) from targets (B,), summed over the twins."""
    return (values - targets).square().mean(dim=(1, 2)).sum()


class Learner:
    """Trains an agent that is already on its device. Only the critic's loss reaches the encoder.

    In PIE-G the critic learns from every view, and the actor from the plain one. With keypoints it
    is the other way round, as one that is lost in a backdrop would spoil the values.
    """

    def __init__(self, agent: Agent, recipe: LearnerConfig) -> None:
        self.agent, self.recipe = agent, recipe
        self._asymmetric = isinstance(agent.encoder, KeypointEncoder)
        self.target = copy.deepcopy(agent.critic).requires_grad_(False)
        self.noise = torch.Generator(agent.device)
        critic_side = [*agent.encoder.parameters(), *agent.critic.parameters()]
        self._trained = {
            "critic": [value for value in critic_side if value.requires_grad],
            "actor": [*agent.actor.parameters()],
        }
        self._optimizers = {
            name: torch.optim.Adam(values, recipe.rate, fused=True)
            for name, values in self._trained.items()
        }

    @torch.no_grad()
    def targets(self, batch: Batch, later: Tensor, sigma: float) -> Tensor:
        """(B,) n-step returns, and then the slow critic's value of the encodings `later`."""
        values = self._value(self.target, later, self.agent.actor(later), sigma)
        return self.recipe.reward_scale * batch.returns + batch.discounts * values

    def update(self, batch: Batch, sigma: float, number: int = 0) -> Tensor:
        """Take one update, which `number` others came before. Returns the critic's loss."""
        agent, count = self.agent, len(batch.actions)
        judged, acted = (1, len(batch.views)) if self._asymmetric else (len(batch.views), 1)
        with subnormals_flushed():
            encodings, later = agent.encoder.encode_batch(batch.views, batch.next_view)
            targets = self.targets(batch, later, sigma)
            values = agent.critic(encodings[: judged * count], batch.actions.repeat(judged, 1))
            loss = critic_loss(values.unflatten(1, (judged, -1)), targets)
            self._descend("critic", loss)

            if number % self.recipe.actor_period == 0:
                unbounded = agent.actor.unbounded(encodings[: acted * count].detach())
                plain = encodings[:count].detach().repeat(acted, 1)
                value = self._value(agent.critic, plain, unbounded.tanh(), sigma)
                penalty = self.recipe.saturation_weight * unbounded.square().mean()
                self._descend("actor", penalty - value.mean())

            for slow, fast in zip(self.target.parameters(), agent.critic.parameters(), strict=True):
                slow.lerp_(fast.detach(), self.recipe.target_rate)
        return loss.detach()

    def set_rate(self, rate: float) -> None:
        for optimizer in self._optimizers.values():
            optimizer.param_groups[0]["lr"] = rate

    def state(self) -> dict[str, Tensor]:
        state = module_state(self.agent, "agent/") | module_state(self.target, "target/")
        for part, optimizer in self._optimizers.items():
            state |= adam_state(optimizer, part)
        return state

    def restore(self, state: dict[str, Tensor]) -> None:
        restore_module(self.agent, "agent/", state)
        restore_module(self.target, "target/", state)
        for part, optimizer in self._optimizers.items():
            restore_adam(optimizer, part, state)

    def _value(self, critic: Critic, encodings: Tensor, actions: Tensor, sigma: float) -> Tensor:
        twins = critic(encodings, noisy(actions, sigma, self.recipe.noise_clip, self.noise))
        return twins.amin(dim=0) if self.recipe.pessimistic else twins.mean(dim=0)

    def _descend(self, part: str, loss: Tensor) -> None:
        self._optimizers[part].zero_grad()
        loss.backward(inputs=self._trained[part])
        self._optimizers[part].step()
