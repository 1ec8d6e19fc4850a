"""DrQ-v2's networks: an encoder, an actor and twin critics."""

import numpy as np
import torch
from torch import Tensor, nn

from pes_models.rl.encoders import new_encoder
from pes_models.rl.settings import NetworkConfig


def _neck(inputs: int, network: NetworkConfig) -> nn.Sequential:
    width = network.feature
    return nn.Sequential(nn.Linear(inputs, width), nn.LayerNorm(width), nn.Tanh())


def _mlp(inputs: int, hidden: int, outputs: int, normalised: bool = False) -> nn.Sequential:
    layers = nn.Sequential()
    for width in (inputs, hidden):
        layers.append(nn.Linear(width, hidden))
        if normalised:
            layers.append(nn.LayerNorm(hidden))
        layers.append(nn.ReLU(inplace=True))
    return layers.append(nn.Linear(hidden, outputs))


class Actor(nn.Module):
    """DrQ-v2's actor, from encodings (B, width) to actions (B, actions) in [-1, 1]."""

    def __init__(self, width: int, actions: int, network: NetworkConfig) -> None:
        super().__init__()
        self.neck = _neck(width, network)
        self.layers = _mlp(network.feature, network.hidden, actions)

    def forward(self, encodings: Tensor) -> Tensor:
        return self.unbounded(encodings).tanh()

    def unbounded(self, encodings: Tensor) -> Tensor:
        return self.layers(self.neck(encodings))


class Critic(nn.Module):
    """Twin critics, from encodings (B, width) and actions (B, actions) to values (2, B)."""

    def __init__(self, width: int, actions: int, network: NetworkConfig) -> None:
        super().__init__()
        self.neck = _neck(width, network)
        self.action_gain = network.action_gain
        self.twins = nn.ModuleList(
            _mlp(network.feature + actions, network.hidden, 1, network.critic_norm)
            for _ in range(2)
        )

    def forward(self, encodings: Tensor, actions: Tensor) -> Tensor:
        inputs = torch.cat([self.neck(encodings), self.action_gain * actions], dim=1)
        return torch.stack([twin(inputs).squeeze(1) for twin in self.twins])


class Agent(nn.Module):
    """An encoder, an actor and a critic, built with random weights, the trunk's too."""

    def __init__(self, network: NetworkConfig, image_size: int, actions: int) -> None:
        super().__init__()
        self.actions = actions
        self.encoder = new_encoder(network, image_size)
        self.actor = Actor(self.encoder.width, actions, network)
        self.critic = Critic(self.encoder.width, actions, network)
        for name, module in self.named_modules():
            own = name.startswith(("encoder.trunk", "encoder.keypoints"))
            if isinstance(module, nn.Linear | nn.Conv2d) and not own:
                gain = nn.init.calculate_gain("relu") if isinstance(module, nn.Conv2d) else 1.0
                nn.init.orthogonal_(module.weight, gain)
                nn.init.zeros_(module.bias)  # type: ignore[arg-type]

    @property
    def device(self) -> torch.device:
        return next(self.actor.parameters()).device

    @torch.no_grad()
    def act(self, stack: np.ndarray) -> np.ndarray:
        """The action without noise for a uint8 stack (FRAMES, size, size, 3), oldest first."""
        frames = torch.from_numpy(stack).to(self.device).unsqueeze(0)
        return self.actor(self.encoder.act_on(frames))[0].cpu().numpy()
