"""The default preset's first stage: each slot learns its keypoints alone, before the decoder."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from pes_models.augment.translation import undo_translation
from pes_models.config.presets import Preset
from pes_models.networks.devices import fast_dtype
from pes_models.networks.encoders import KEYPOINT_GAIN
from pes_models.networks.policy import Policy
from pes_models.networks.state import adam_state, module_state, restore_adam, restore_module
from pes_models.robot.actions import ACTION_SIZE
from pes_models.robot.preprocess import STATE_SIZE
from pes_models.train.keyframes import KEYFRAME_SIZE
from pes_models.train.learner import one_cycle

BATCH = 48
RATE = 1e-2
RATE_BESIDE_TRUNK = 2e-3
STATE_WEIGHT = 0.3
_SCENE_WIDTH, _ACTION_WIDTH = 64, 96


class Probes(nn.Module):
    """Two small networks on one slot's keypoints, which are dropped after training.

    One tells the keyframes and the robot's state from the keypoints alone. The other is also given
    the state, and tells the action.
    """

    def __init__(self, keypoints: int) -> None:
        super().__init__()
        self.scene = _mlp(2 * keypoints, _SCENE_WIDTH, KEYFRAME_SIZE + STATE_SIZE)
        self.action = _mlp(2 * keypoints + STATE_SIZE, _ACTION_WIDTH, _ACTION_WIDTH, ACTION_SIZE)


class KeypointLearner:
    """Trains the keypoint maps of a policy on its device, and any trunk that has been thawed."""

    def __init__(self, policy: Policy, probes: nn.ModuleList, preset: Preset, steps: int) -> None:
        self.steps, self.done = steps, 0
        self._policy = policy
        self._device = policy.decoder.state_mean.device
        self._dtype = fast_dtype(self._device)
        self._probes = probes.to(self._device)
        heads = nn.ModuleList([probes, *(encoder.keypoints for encoder in policy.encoders)])
        trunks = nn.ModuleList(one.trunk for one in policy.encoders if not one.trunk.frozen)
        self._learnt = nn.ModuleList([heads, trunks])
        self._rates = (RATE_BESIDE_TRUNK if trunks else RATE, preset.trunk_rate)
        groups = [[one for one in part.parameters() if one.requires_grad] for part in self._learnt]
        self._optimizer = torch.optim.Adam([{"params": group} for group in groups], fused=True)

    def step(
        self,
        frames: Sequence[tuple[Tensor, Tensor | None]],
        states: Tensor,
        actions: Tensor,
        keyframes: Tensor,
    ) -> Tensor:
        """Learn from each slot's frames and their translations, and labels that are all (B, n)."""
        decoder, total = self._policy.decoder, torch.zeros((), device=self._device)
        states, actions, keyframes = (one.to(self._device) for one in (states, actions, keyframes))
        states = (states - decoder.state_mean) * decoder.state_scale
        scene = torch.cat([keyframes.nan_to_num(), states], dim=1)
        weights = torch.cat([keyframes.isfinite(), torch.full_like(states, STATE_WEIGHT)], dim=1)
        self._optimizer.zero_grad()
        slots = zip(self._policy.encoders, self._probes, frames, strict=True)
        for encoder, probes, (batch, translations) in slots:
            assert isinstance(probes, Probes)
            batch = batch.to(self._device, self._dtype if batch.is_floating_point() else None)
            with torch.autocast(self._device.type, torch.bfloat16, self._dtype == torch.bfloat16):
                found = encoder.find_keypoints(batch)
            found = KEYPOINT_GAIN * undo_translation(found, translations)
            loss = ((probes.scene(found) - scene).abs() * weights).sum(dim=1).mean()
            acted = probes.action(torch.cat([found, states], dim=1))
            loss = loss + (acted - actions).abs().sum(dim=1).mean()
            # At once, while this slot's features are still in the CPU's cache.
            loss.backward()
            total += loss.detach()
        for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * one_cycle(self.done, self.steps)
        self._optimizer.step()
        self.done += 1
        return total

    def state(self) -> dict[str, Tensor]:
        state = module_state(self._learnt, "learnt/") | adam_state(self._optimizer, "adam")
        return state | {"done": torch.tensor(self.done)}

    def restore(self, state: dict[str, Tensor]) -> None:
        restore_module(self._learnt, "learnt/", state)
        restore_adam(self._optimizer, "adam", state)
        self.done = int(state["done"])


def _mlp(*widths: int) -> nn.Sequential:
    pairs = ((nn.Linear(inputs, outputs), nn.ReLU()) for inputs, outputs in pairwise(widths))
    return nn.Sequential(*[layer for pair in pairs for layer in pair][:-1])
