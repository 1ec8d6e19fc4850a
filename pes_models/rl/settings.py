"""What an agent is, how it learns and where, and the two presets. It needs no torch."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from pes_models.backbones import DEFAULT_BACKBONE, BackboneName
from pes_models.limits import MAX_INPUT_SIDE, MAX_LAYER_WIDTH

FRAMES = 3
"""In an observation."""
EncoderName = Literal["pieg", "drq", "rrl"]
_Width = Annotated[int, Field(gt=0, le=MAX_LAYER_WIDTH)]


@dataclass(frozen=True)
class Scene:
    """An environment as the agent meets it. Each action is held for `repeat` of its steps."""

    task: str
    repeat: Annotated[int, Field(gt=0)]
    image_size: Annotated[int, Field(gt=0, le=MAX_INPUT_SIDE)]
    render_quality: Literal["fast", "full"]


@dataclass(frozen=True)
class Network:
    """The encoder, and the widths of what follows it.

    Attributes:
        projection: The width of PIE-G's linear layer.
        feature: The width to which the actor and the critic each bring the encoder's output.
        hidden: The width of their two further layers.
        channels: If given, that layer has two factors, and the first brings each cell to so many
            channels. What is learnt in one cell then holds in all.
        layer: The last of the backbone's four layers that is used.
        finetune: Whether the critic trains the trunk too.
    """

    projection: _Width
    feature: _Width
    hidden: _Width
    channels: _Width | None = None
    encoder: EncoderName = "pieg"
    backbone: BackboneName = DEFAULT_BACKBONE
    layer: Annotated[int, Field(ge=1, le=4)] = 2
    finetune: bool = False


@dataclass(frozen=True)
class Recipe:
    """How the agent learns. All steps are the agent's, of which each takes one action.

    Attributes:
        rate, actor_rate: Adam's. The first is also the actor's, unless the second is given.
        saturation_weight: Of a penalty on the actor's output before its tanh. An actor that an
            untaught critic has driven to the bounds gets no gradient to bring it back.
        warm_up: The steps of random actions before the first update.
        sigma_steps: The steps over which the exploration noise falls from 1 to 0.1.
        pooled: Whether a frozen trunk's features are reused. See `batches.PooledBatches`.
        augment, overlays: The critic's second look, as in pes_models.augmentations.
        weights: The trunk's, as a file or a hub name. By default, the backbone's usual ones.
    """

    batch: int
    rate: float
    update_period: int
    warm_up: int
    sigma_steps: int
    pooled: bool
    actor_rate: float | None = None
    saturation_weight: float = 0.0
    n_steps: int = 3
    discount: float = 0.99
    target_rate: float = 0.01
    noise_clip: float = 0.3
    reward_scale: float = 1.0
    capacity: int = 1_000_000
    augment: tuple[str, ...] = ("overlay",)
    overlays: str | None = None
    weights: str | None = None

    def sigma(self, step: int) -> float:
        return 1.0 - 0.9 * min(step / self.sigma_steps, 1.0)


@dataclass(frozen=True)
class Run:
    """All that decides a training run, apart from its length."""

    scene: Scene
    network: Network
    recipe: Recipe
    seed: int


@dataclass(frozen=True)
class Preset:
    network: Network
    recipe: Recipe
    steps: int
    image_size: int
    render_quality: Literal["fast", "full"]


PRESETS = {
    "cpu": Preset(
        Network(projection=64, feature=64, hidden=256, channels=16),
        Recipe(
            batch=64,
            rate=1e-3,
            actor_rate=3e-4,
            saturation_weight=0.005,
            update_period=1,
            warm_up=500,
            sigma_steps=6000,
            pooled=True,
            target_rate=0.02,
        ),
        steps=12_500,
        image_size=64,
        render_quality="fast",
    ),
    "paper": Preset(
        Network(projection=1024, feature=256, hidden=1024),
        Recipe(
            batch=256, rate=1e-4, update_period=2, warm_up=2000, sigma_steps=100_000, pooled=False
        ),
        steps=500_000,
        image_size=84,
        render_quality="full",
    ),
}
