"""One step of behaviour cloning, and the state that lets it go on after a kill."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from pes_models.augment.translation import undo_translation
from pes_models.config.presets import Preset
from pes_models.networks.decoders import Decoder, MLPDecoder
from pes_models.networks.devices import fast_dtype, seeded
from pes_models.networks.encoders import disentanglement_loss
from pes_models.networks.gmm_head import GMMHead
from pes_models.networks.policy import Policy
from pes_models.networks.schedule import one_cycle
from pes_models.networks.state import adam_state, module_state, restore_adam, restore_module
from pes_models.train.probes import ProbeLabels, Probes

FRESH_WINDOW_PERIOD = 4
SOLO_WIDTH = 128


class Learner:
    """The losses and the optimizer that train a policy, which is already on its device.

    Args:
        anchors: For each slot, the anchors as `SlotFrames.as_recorded` gives them.
        dtype: The precision of trunk and keypoint maps. By default, the device's fastest.
        probes: Those that the keypoints were first learnt with. Their loss goes on.
    """

    def __init__(
        self,
        policy: Policy,
        preset: Preset,
        anchors: Sequence[Tensor],
        steps: int,
        dtype: torch.dtype | None = None,
        probes: Probes | None = None,
    ) -> None:
        self.policy = policy
        self.preset = preset
        self.steps = steps
        self.done = 0
        self.device = policy.decoder.state_mean.device
        self.dtype = dtype or fast_dtype(self.device)
        self.noise = torch.Generator(self.device)
        self.anchors = [self._ready(frames) for frames in anchors]
        self._anchor_keypoints = [torch.empty(0)] * len(anchors)
        self._memory: Tensor | None = None
        self._rates = [preset.encoder_rate, preset.decoder_rate]
        self._solo = nn.ModuleList([_solo_decoder(policy)] if preset.solo_weight else [])
        self._probes = probes
        self._aids = nn.ModuleList([self._solo, *filter(None, [probes])])
        by_rate: list[Sequence[nn.Module]] = [policy.encoders, [policy.decoder, self._aids]]
        groups = [
            [value for part in parts for value in part.parameters() if value.requires_grad]
            for parts in by_rate
        ]
        self._parameters = [value for group in groups for value in group]
        self.optimizer = torch.optim.Adam([{"params": group} for group in groups], fused=True)

    def step(
        self,
        frames: Sequence[Tensor],
        states: Tensor,
        actions: Tensor,
        translations: Sequence[Tensor | None] | None = None,
        landmarks: Tensor | None = None,
        probed: ProbeLabels | None = None,
    ) -> Tensor:
        """Learn from each slot's frames (B * T, ...), states (B, T, 9), actions (B, T, 7).

        A chunk decoder's `actions` are chunks (B, T, steps, 7).
        `landmarks` (B * T, anchors) are the similarities that every encoder is drawn towards.
        """
        preset, decoder = self.preset, self.policy.decoder
        states, actions = states.to(self.device), actions.to(self.device)
        encodings, penalties = [], []
        for index, encoder in enumerate(self.policy.encoders):
            keypoints, anchors = self._keypoints(index, frames[index])
            keypoints = undo_translation(keypoints, translations[index] if translations else None)
            if self._probes and probed:
                penalties.append(self._probes.loss(index, keypoints, probed))
            represented = encoder.interface.with_live_anchors(keypoints, anchors)
            similarities = represented.output
            if preset.landmark_weight and landmarks is not None:
                error = similarities - landmarks.to(self.device)
                penalties.append(preset.landmark_weight * error.square().mean())
            if preset.interface_noise:
                noise = torch.empty_like(similarities).normal_(generator=self.noise)
                similarities = similarities + preset.interface_noise * noise
            encodings.append(similarities.view(*states.shape[:2], -1))
            if preset.disentanglement:
                penalty = disentanglement_loss(represented.unit_embeddings)
                penalties.append(preset.disentanglement * penalty)
            if preset.embedding_penalty:
                size = represented.embeddings.abs().mean() + represented.embeddings.square().mean()
                penalties.append(preset.embedding_penalty * size)
        hidden, memory = decoder(encodings, states, self._memory)
        if memory is not None and preset.lstm_carries:
            self._memory = memory.detach().clone()
            self._memory[:, :, ::FRESH_WINDOW_PERIOD] = 0
        loss = self._action_loss(decoder, hidden, actions)
        for solo in self._solo:
            assert isinstance(solo, Decoder)
            hidden, _ = solo([torch.cat(encodings)], torch.cat([states] * len(encodings)))
            alone = self._action_loss(solo, hidden, torch.cat([actions] * len(encodings)))
            penalties.append(preset.solo_weight * alone)
        loss = loss + sum(penalties)
        self.optimizer.zero_grad()
        loss.backward()
        if preset.max_gradient_norm:
            torch.nn.utils.clip_grad_norm_(self._parameters, preset.max_gradient_norm, foreach=True)
        for group, rate in zip(self.optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * (one_cycle(self.done, self.steps) if preset.one_cycle else 1)
        self.optimizer.step()
        self.done += 1
        return loss.detach()

    def state(self) -> dict[str, Tensor]:
        state = module_state(self.policy, "policy/") | module_state(self._aids, "aids/")
        state |= adam_state(self.optimizer, "adam")
        for index, keypoints in enumerate(self._anchor_keypoints):
            state[f"anchors/{index}"] = keypoints.cpu().contiguous()
        if self._memory is not None:
            state["memory"] = self._memory.cpu().contiguous()
        return state | {"done": torch.tensor(self.done)}

    def restore(self, state: dict[str, Tensor]) -> None:
        restore_module(self.policy, "policy/", state)
        restore_module(self._aids, "aids/", state)
        restore_adam(self.optimizer, "adam", state)
        self._anchor_keypoints = [
            state[f"anchors/{index}"].to(self.device, copy=True)
            for index in range(len(self.anchors))
        ]
        if "memory" in state:
            self._memory = state["memory"].to(self.device, copy=True)
        self.done = int(state["done"])

    def _action_loss(self, decoder: Decoder, hidden: Tensor, actions: Tensor) -> Tensor:
        if self.preset.learnt_sigmas and isinstance(decoder.head, GMMHead):
            return decoder.head.negative_log_likelihood(hidden, actions)
        return decoder.head.loss(hidden, actions)

    def _keypoints(self, index: int, frames: Tensor) -> tuple[Tensor, Tensor]:
        """The keypoints of a batch and of the anchors."""
        encoder, anchors = self.policy.encoders[index], self.anchors[index]
        frames = self._ready(frames)
        with torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16):
            if self.done % self.preset.anchor_period:
                return encoder.find_keypoints(frames), self._anchor_keypoints[index]
            if encoder.trunk.frozen:
                batch, anchors = encoder.find_keypoints(frames), encoder.find_keypoints(anchors)
            else:
                # One pass, so that BatchNorm treats both alike.
                together = encoder.find_keypoints(torch.cat([frames, anchors]))
                batch, anchors = together[: len(frames)], together[len(frames) :]
        self._anchor_keypoints[index] = anchors.detach()
        return batch, anchors

    def _ready(self, frames: Tensor) -> Tensor:
        frames = frames.to(self.device)
        return frames.to(self.dtype) if frames.is_floating_point() else frames


def _solo_decoder(policy: Policy) -> Decoder:
    """A decoder for any one slot, which is dropped after training.

    Without it, an encoder leaves to the other camera whatever that sees better. Stitched beside a
    different camera, it would lack just that.
    """
    spec = replace(policy.manifest.decoder, kind="mlp", width=SOLO_WIDTH)
    # Seeded by the policy's own first weights, so that no two seeds share it.
    with seeded(hash(policy.decoder.state.bias[0].item())):
        solo = MLPDecoder(spec, 1, policy.manifest.encoders[0].anchors)
    solo.state_mean, solo.state_scale = policy.decoder.state_mean, policy.decoder.state_scale
    return solo.to(solo.state_mean.device)
