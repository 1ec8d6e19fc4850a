"""What an agent is, how it learns and where, and the two presets. It needs no torch."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field

from pes_models.augment.pictures import BACKDROP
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
        keypoints: If given, PIE-G's layer reads so many keypoints. See `keypoint_fit`.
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
    keypoints: _Width | None = None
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
        rate, cooling_share: Adam's, and the share of the run in which it falls to a tenth.
        actor_period: The critic's updates for each of the actor's.
        pessimistic: Whether a value is the lower twin's, or else the mean of both.
        saturation_weight: Of a penalty on the actor's output before its tanh. An actor that an
            untaught critic has driven to the bounds gets no gradient to bring it back.
        warm_up: The steps of random actions before the first update.
        sigma_steps: The steps over which the exploration noise falls from 1 to `last_sigma`.
        pooled: Whether a frozen trunk's features are reused. See `batches.PooledBatches`.
        augment, overlays: The critic's augmented views, as in pes_models.augment.appearance. An
            agent with keypoints meets them only in the second half of its steps.
        weights: The trunk's, as a file or a hub name. By default, the backbone's usual ones.
    """

    batch: int
    rate: float
    update_period: int
    warm_up: int
    sigma_steps: int
    pooled: bool
    cooling_share: float = 0.0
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

    def rate_at(self, step: int, steps: int) -> float:
        left = min((1 - step / steps) / self.cooling_share, 1.0) if self.cooling_share else 1.0
        return self.rate * (0.1 + 0.9 * left)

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

    def taught_by_critic(self) -> "Preset":
        """The preset for an encoder that has no keypoints: a baseline, or a trunk that learns."""
        if not self.network.keypoints:
            return self
        network = replace(self.network, keypoints=None, maps=32, blur=2.0, momentum=0.003, layer=2)
        return replace(self, network=network, recipe=replace(self.recipe, augment=()))


PRESETS = {
    "cpu": Preset(
        NetworkConfig(64, 64, 256, keypoints=8, critic_norm=True, action_gain=3.0, layer=1),
        LearnerConfig(
            batch=64,
            rate=1e-3,
            update_period=1,
            warm_up=500,
            sigma_steps=3000,
            pooled=True,
            cooling_share=0.4,
            last_sigma=0.2,
            actor_period=2,
            pessimistic=False,
            saturation_weight=0.005,
            n_steps=2,
            target_rate=0.02,
            augment=(BACKDROP,),
        ),
        steps=24_000,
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
