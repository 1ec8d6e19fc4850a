"""PIE-G's encoder and the two baselines: DrQ-v2's own, and RRL."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from pes_models.networks.batch_norm import BatchNorm, Statistics
from pes_models.networks.devices import fast_dtype, subnormals_flushed
from pes_models.networks.schedule import one_cycle
from pes_models.networks.trunk import Trunk
from pes_models.rl.keypoints import Blobs, KeypointMaps
from pes_models.rl.layers import Blur, SpatialMoments
from pes_models.rl.settings import FRAMES, NetworkConfig

SCALE_MOMENTUM = 0.02
_CHUNK_FRAMES = 32
_MIN_SPREAD = 0.005


class StackEncoder(nn.Module):
    """An encoder of uint8 frame stacks (B, FRAMES, size, size, 3) into (B, width).

    If it is `frozen`, that takes two calls: `extract`, whose results never change and can be kept,
    and then `forward`. Otherwise `extract` returns the frames as they are.
    """

    width: int
    frozen: bool

    def extract(self, frames: Tensor) -> Tensor:
        """The frozen part's output (B, T, ...) for frames (B, T, size, size, 3), for any T."""
        return frames

    def act_on(self, stack: Tensor) -> Tensor:
        """The encoding of frames that the agent sees now: `extract`, and then `forward`."""
        return self(self.extract(stack))

    def settle(self, momentum: float) -> None:
        """Make `extract` use stored BatchNorm statistics, which `act_on` moves by `momentum`."""

    def encode_batch(self, views: list[Tensor], next_view: Tensor) -> tuple[Tensor, Tensor]:
        """The encodings of all `views`, one after another, and the next view's with no gradient."""
        with torch.no_grad():
            later = self(next_view)
        return torch.cat([*map(self, views)]), later


class ResNetEncoder(StackEncoder):
    """An encoder on a pretrained trunk, which is frozen unless the network fine-tunes it."""

    def __init__(self, network: NetworkConfig) -> None:
        super().__init__()
        self.frozen = not network.finetune
        self.trunk = Trunk(True, network.backbone, network.layer).requires_grad_(network.finetune)
        self._last_seen: tuple[Tensor, Tensor] | None = None

    def extract(self, frames: Tensor) -> Tensor:
        return self._features(frames) if self.frozen else frames

    def act_on(self, stack: Tensor) -> Tensor:
        """Frames that the last stack held too are not extracted again, if that gives the same."""
        last, steady = self._last_seen, self._is_steady()
        if steady and last and torch.equal(last[0][:, 1:], stack[:, :-1]):
            features = torch.cat([last[1][:, 1:], self.extract(stack[:, -1:])], dim=1)
        else:
            features = self.extract(stack)
        self._last_seen = (stack.clone(), features) if steady else None
        return self(features)

    def _is_steady(self) -> bool:
        return self.frozen

    def _finish(self, extracted: Tensor) -> Tensor:
        """The features, whether or not `extract` has already made them."""
        return extracted if self.frozen else self._features(extracted)

    def _maps(self, frames: Tensor) -> Tensor:
        return self.trunk(frames.flatten(0, 1)).unflatten(0, frames.shape[:2])

    def _features(self, frames: Tensor) -> Tensor:
        """(B, T, size, size, 3) to (B, T, n)."""
        raise NotImplementedError


class PiegEncoder(ResNetEncoder):
    """PIE-G's encoder: a trunk's early features and their differences over time, projected.

    A batch to learn from is normalised by its own statistics. Frames that the agent acts on,
    in training or in a test, move the stored statistics and are then normalised by those.
    """

    def __init__(self, network: NetworkConfig, image_size: int) -> None:
        super().__init__(network)
        self._normalise("batch", network.momentum)
        self.width = network.projection
        self.blur = Blur(network.blur, image_size) if network.blur else nn.Identity()
        channels, side = self.trunk.channels, self.trunk.side(image_size)
        self.moments = SpatialMoments(channels, network.maps, side) if network.maps else None
        inputs = 2 * (FRAMES - 1) * (self.moments.width if self.moments else channels * side**2)
        # Moments sit on a large offset from the background, and their differences are small.
        scale = nn.BatchNorm1d(inputs, momentum=SCALE_MOMENTUM, affine=False)
        self.scale = scale if self.moments else nn.Identity()
        self.project = nn.Sequential(nn.Linear(inputs, self.width), nn.LayerNorm(self.width))

    def act_on(self, stack: Tensor) -> Tensor:
        in_learning = self.trunk.statistics
        self.trunk.normalise_by("running")
        self.scale.eval()
        try:
            return super().act_on(stack)
        finally:
            self.trunk.normalise_by(in_learning)
            self.scale.train()

    def settle(self, momentum: float) -> None:
        self._normalise("stored", momentum)

    def encode_batch(self, views: list[Tensor], next_view: Tensor) -> tuple[Tensor, Tensor]:
        """Encode all views together, or `scale` would hide the offsets between them."""
        if self.moments is None:
            return super().encode_batch(views, next_view)
        with torch.no_grad():
            later = self._inputs(next_view)
        both = self.project(self.scale(torch.cat([*map(self._inputs, views), later])))
        return both[: -len(later)], both[-len(later) :].detach()

    def forward(self, extracted: Tensor) -> Tensor:
        return self.project(self.scale(self._inputs(extracted)))

    def _features(self, frames: Tensor) -> Tensor:
        return self._maps(self.blur(frames)).flatten(2)

    def _is_steady(self) -> bool:
        return self.frozen and not self.trunk.bn1.momentum

    def _normalise(self, statistics: Statistics, momentum: float) -> None:
        self.trunk.normalise_by(statistics)
        for module in self.trunk.modules():
            if isinstance(module, BatchNorm):
                module.momentum = momentum

    def _inputs(self, extracted: Tensor) -> Tensor:
        features = self._finish(extracted)
        return with_differences(self.moments(features) if self.moments else features)


class KeypointEncoder(ResNetEncoder):
    """PIE-G's encoder with keypoints for features. The critic trains only the projection."""

    centre: Tensor
    gains: Tensor

    def __init__(self, network: NetworkConfig, image_size: int) -> None:
        super().__init__(network)
        assert network.keypoints
        count, self.width = network.keypoints, network.projection
        self.keypoints = KeypointMaps(self.trunk.channels, self.trunk.side(image_size), count)
        self.blobs = Blobs(count)
        self.requires_grad_(False).eval()
        inputs = 2 * (FRAMES - 1) * 2 * count
        self.register_buffer("centre", torch.zeros(2 * count))
        self.register_buffer("gains", torch.ones(inputs))
        self.project = nn.Sequential(nn.Linear(inputs, self.width), nn.LayerNorm(self.width))

    def forward(self, extracted: Tensor) -> Tensor:
        return self.project(self.gains * with_differences(extracted - self.centre))

    @torch.no_grad()
    def trunk_features(self, frames: np.ndarray) -> Tensor:
        """Frames (N, size, size, 3) to float16 (N, cells, channels)."""
        return torch.cat([self.trunk(chunk).half() for chunk in self._chunks(frames)])

    @torch.no_grad()
    def keypoints_of(self, frames: np.ndarray) -> Tensor:
        """Frames (N, size, size, 3) to (N, 2 * count)."""
        return torch.cat([self.extract(chunk[None])[0] for chunk in self._chunks(frames)])

    def fit(self, losses: Iterable[Tensor], updates: int, rate: float) -> None:
        """Teach the keypoints and their blobs by so many of the losses, each made when due."""
        learnt = nn.ModuleList([self.keypoints, self.blobs]).requires_grad_().train()
        optimizer = torch.optim.Adam(learnt.parameters(), fused=True)
        with subnormals_flushed():
            for done, loss in zip(range(updates), losses, strict=False):
                optimizer.zero_grad()
                loss.backward()
                optimizer.param_groups[0]["lr"] = rate * one_cycle(done, updates)
                optimizer.step()
        learnt.requires_grad_(False).eval()
        self._last_seen = None

    def standardise(self, keypoints: Tensor, following: Tensor) -> None:
        """Scale by some frames' keypoints (N, 2 * count), and those of the frames after them.

        All share one gain, and their differences another, so one that never moves stays quiet.
        """
        self.centre[:] = keypoints.mean(dim=0)
        values = keypoints - self.centre, following - keypoints
        for gains, one in zip(self.gains.chunk(2), values, strict=True):
            gains[:] = 0.5 / one.square().mean().sqrt().clamp(min=_MIN_SPREAD)

    def _features(self, frames: Tensor) -> Tensor:
        return self.keypoints(self.trunk(frames.flatten(0, 1))).view(*frames.shape[:2], -1)

    def _chunks(self, frames: np.ndarray) -> tuple[Tensor, ...]:
        return torch.from_numpy(frames).to(self.centre.device).split(_CHUNK_FRAMES)


class RrlEncoder(ResNetEncoder):
    """RRL's encoder: each frame's mean over the trunk's cells, with pretrained statistics."""

    def __init__(self, network: NetworkConfig, image_size: int) -> None:
        super().__init__(network)
        self.width = FRAMES * self.trunk.channels

    def forward(self, extracted: Tensor) -> Tensor:
        return self._finish(extracted).flatten(1)

    def _features(self, frames: Tensor) -> Tensor:
        return self._maps(frames).mean(dim=2)


class DrqEncoder(StackEncoder):
    """DrQ-v2's encoder: four convolutions of 32 channels, trained from random weights."""

    frozen = False

    def __init__(self, network: NetworkConfig, image_size: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3 * FRAMES, 32, 3, 2), nn.ReLU(inplace=True))
        for _ in range(3):
            self.layers.extend(nn.Sequential(nn.Conv2d(32, 32, 3), nn.ReLU(inplace=True)))
        self.width = 32 * ((image_size - 1) // 2 - 6) ** 2

    def forward(self, stacks: Tensor) -> Tensor:
        # With the channels last in memory, a CPU convolves faster.
        pixels = stacks.permute(0, 2, 3, 1, 4).flatten(3).permute(0, 3, 1, 2) / 255 - 0.5
        fast = fast_dtype(pixels.device) == torch.bfloat16
        with torch.autocast(pixels.device.type, torch.bfloat16, fast):
            return self.layers(pixels).permute(0, 2, 3, 1).flatten(1).float()


def with_differences(features: Tensor) -> Tensor:
    """Features f1, f2, f3 (B, 3, n) with their differences: f2, f3, f2 - f1, f3 - f2 (B, 4 * n)."""
    later = features[:, 1:]
    return torch.cat([later, later - features[:, :-1]], dim=1).flatten(1)


def new_encoder(network: NetworkConfig, image_size: int) -> StackEncoder:
    pieg = KeypointEncoder if network.keypoints else PiegEncoder
    return {"pieg": pieg, "drq": DrqEncoder, "rrl": RrlEncoder}[network.encoder](
        network, image_size
    )
