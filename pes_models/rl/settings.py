"""What an agent is, how it learns and where, and the two presets. It needs no torch."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from pes_models.config.backbones import DEFAULT_BACKBONE, BackboneName
from pes_models.files.limits import MAX_INPUT_SIDE, MAX_LAYER_WIDTH

FRAMES = 3
"""In an observation."""
MAX_BLUR_PIXELS = 8
EncoderName = Literal["pieg", "drq", "rrl"]
_Width = Annotated[int, Field(gt=0, le=MAX_LAYER_WIDTH)]


@dataclass(frozen=True)
class EnvironmentConfig:
    """An environment as the agent meets it. Each action is held for `repeat` of its steps."""

    task: str
    repeat: Annotated[int, Field(gt=0)]
    image_size: Annotated[int, Field(gt=0, le=MAX_INPUT_SIDE)]
    render_quality: Literal["fast", "full"]


@dataclass(frozen=True)
class NetworkConfig:
    """The encoder, and the widths of what follows it.

    Attributes:
        projection: The width of PIE-G's linear layer.
        feature: The width to which the actor and the critic each bring the encoder's output.
        hidden: The width of their two further layers.
        maps: If given, that layer reads the moments of so many learnt maps, and not every cell.
            See `layers.SpatialMoments`.
        blur: The sigma, in pixels, of a Gaussian before PIE-G's trunk. Without it, the trunk's
            strides make its features jump as a thin object moves.
        momentum: How far each observation moves the BatchNorm statistics of PIE-G's trunk.
        critic_norm: Whether LayerNorm follows each of the critic's hidden layers.
        action_gain: Multiplies an action as it enters the critic, beside `feature` other inputs.
        layer: The last of the backbone's four layers that is used.
        finetune: Whether the critic trains the trunk too.
    """

    projection: _Width
    feature: _Width
    hidden: _Width
    maps: _Width | None = None
    blur: Annotated[float, Field(ge=0, le=MAX_BLUR_PIXELS)] = 0.0
    momentum: Annotated[float, Field(ge=0, le=1)] = 0.1
    critic_norm: bool = False
    action_gain: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1.0
    encoder: EncoderName = "pieg"
    backbone: BackboneName = DEFAULT_BACKBONE
    layer: Annotated[int, Field(ge=1, le=4)] = 2
    finetune: bool = False


@dataclass(frozen=True)
class LearnerConfig:
    """How the agent learns. All steps are the agent's, of which each takes one action.

    Attributes:
        rate: Adam's.
        actor_period: The critic's updates for each of the actor's.
        pessimistic: Whether a value is the lower twin's, or else the mean of both.
        saturation_weight: Of a penalty on the actor's output before its tanh. An actor that an
            untaught critic has driven to the bounds gets no gradient to bring it back.
        warm_up: The steps of random actions before the first update.
        sigma_steps: The steps over which the exploration noise falls from 1 to `last_sigma`.
        pooled: Whether a frozen trunk's features are reused. See `batches.PooledBatches`.
        augment, overlays: The critic's augmented view, as in pes_models.augment.appearance.
        weights: The trunk's, as a file or a hub name. By default, the backbone's usual ones.
    """

    batch: int
    rate: float
    update_period: int
    warm_up: int
    sigma_steps: int
    pooled: bool
    last_sigma: float = 0.1
    actor_period: int = 1
    pessimistic: bool = True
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
        return 1.0 - (1.0 - self.last_sigma) * min(step / self.sigma_steps, 1.0)


@dataclass(frozen=True)
class RunConfig:
    """All that decides a training run, apart from its length."""

    scene: EnvironmentConfig
    network: NetworkConfig
    recipe: LearnerConfig
    seed: int


@dataclass(frozen=True)
class Preset:
    """A network and how it learns, with the run's length and the images' size and quality."""

    network: NetworkConfig
    recipe: LearnerConfig
    steps: int
    image_size: int
    render_quality: Literal["fast", "full"]


PRESETS = {
    "cpu": Preset(
        NetworkConfig(
            64, 64, 256, maps=32, blur=2.0, momentum=0.003, critic_norm=True, action_gain=3.0
        ),
        LearnerConfig(
            batch=64,
            rate=1e-3,
            update_period=1,
            warm_up=500,
            sigma_steps=3000,
            pooled=True,
            last_sigma=0.2,
            actor_period=2,
            pessimistic=False,
            saturation_weight=0.005,
            n_steps=2,
            target_rate=0.02,
            augment=(),
        ),
        steps=40_000,
        image_size=64,
        render_quality="fast",
    ),
    "paper": Preset(
        NetworkConfig(projection=1024, feature=256, hidden=1024),
        LearnerConfig(
            batch=256, rate=1e-4, update_period=2, warm_up=2000, sigma_steps=100_000, pooled=False
        ),
        steps=500_000,
        image_size=84,
        render_quality="full",
    ),
}
