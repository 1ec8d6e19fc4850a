"""The loss that tells a slot's keypoints what to follow, whatever the decoder makes of them."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from pes_models.networks.encoders import KEYPOINT_GAIN
from pes_models.networks.policy import Policy
from pes_models.robot.actions import ACTION_SIZE
from pes_models.robot.preprocess import STATE_SIZE
from pes_models.train.keyframes import KEYFRAME_SIZE

STATE_WEIGHT = 0.3
_SCENE_WIDTH, _ACTION_WIDTH = 64, 96


@dataclass(frozen=True, eq=False)
class ProbeLabels:
    """For B frames: states (B, 9), actions (B, 7) and keyframes (B, 12)."""

    states: Tensor
    actions: Tensor
    keyframes: Tensor


class Probes(nn.Module):
    """Two small networks on each slot's keypoints, which are dropped after training.

    One tells the keyframes and the robot's state from the keypoints alone. The other is also given
    the state, and tells the action.
    """

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        widths = [2 * spec.keypoints for spec in policy.manifest.encoders]
        self.scene = nn.ModuleList(
            _mlp(width, _SCENE_WIDTH, KEYFRAME_SIZE + STATE_SIZE) for width in widths
        )
        self.action = nn.ModuleList(
            _mlp(width + STATE_SIZE, _ACTION_WIDTH, _ACTION_WIDTH, ACTION_SIZE) for width in widths
        )
        self._mean, self._scale = policy.decoder.state_mean, policy.decoder.state_scale

    def loss(self, index: int, keypoints: Tensor, labels: ProbeLabels) -> Tensor:
        """The absolute errors' sum for that slot's keypoints (B, 2 * count)."""
        states, actions, keyframes = (one.to(keypoints.device) for one in vars(labels).values())
        states, keypoints = (states - self._mean) * self._scale, KEYPOINT_GAIN * keypoints
        errors = self.scene[index](keypoints) - torch.cat([keyframes.nan_to_num(), states], dim=1)
        weights = torch.cat([keyframes.isfinite(), torch.full_like(states, STATE_WEIGHT)], dim=1)
        acted = self.action[index](torch.cat([keypoints, states], dim=1))
        return ((errors.abs() * weights).sum() + (acted - actions).abs().sum()) / len(states)


def _mlp(*widths: int) -> nn.Sequential:
    pairs = ((nn.Linear(inputs, outputs), nn.ReLU()) for inputs, outputs in pairwise(widths))
    return nn.Sequential(*[layer for pair in pairs for layer in pair][:-1])
