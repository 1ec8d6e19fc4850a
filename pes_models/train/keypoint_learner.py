"""The default preset's first stage: each slot learns its keypoints alone, before the decoder."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pes_models.augment.translation import undo_translation
from pes_models.config.presets import Preset
from pes_models.networks.devices import fast_dtype
from pes_models.networks.policy import Policy
from pes_models.networks.schedule import one_cycle
from pes_models.networks.state import adam_state, module_state, restore_adam, restore_module
from pes_models.train.probes import ProbeLabels, Probes

BATCH = 48
RATE = 1e-2
RATE_BESIDE_TRUNK = 2e-3


class KeypointLearner:
    """Trains the keypoint maps of a policy on its device, and any trunk that has been thawed."""

    def __init__(self, policy: Policy, probes: Probes, preset: Preset, steps: int) -> None:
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

    def step(self, frames: Sequence[tuple[Tensor, Tensor | None]], labels: ProbeLabels) -> Tensor:
        """Learn from each slot's frames and their translations."""
        total = torch.zeros((), device=self._device)
        self._optimizer.zero_grad()
        for index, (batch, translations) in enumerate(frames):
            batch = batch.to(self._device, self._dtype if batch.is_floating_point() else None)
            with torch.autocast(self._device.type, torch.bfloat16, self._dtype == torch.bfloat16):
                found = self._policy.encoders[index].find_keypoints(batch)
            loss = self._probes.loss(index, undo_translation(found, translations), labels)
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
