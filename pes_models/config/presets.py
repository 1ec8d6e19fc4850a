"""The two training presets: PeS on a frozen pretrained trunk, and the paper's network."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal, cast

from pes_models.config.backbones import DEFAULT_BACKBONE, BackboneName
from pes_models.config.decoder_kinds import (
    DECODER_KINDS,
    DEFAULT_CHUNK_STEPS,
    DEFAULT_EXECUTED_STEPS,
    DecoderName,
)
from pes_models.config.manifest import (
    ChunkSpec,
    DecoderSpec,
    EncoderSpec,
    Manifest,
    RepresentationName,
)
from pes_models.dataset.episode import Setup
from pes_models.errors import InputError, require_choice
from pes_models.files.limits import MAX_CHUNK_STEPS

FINE_TUNING_RATE = 3e-4


@dataclass(frozen=True)
class Preset:
    """A network and how to train it.

    Attributes:
        batch, lstm_batch: Frames, or windows of frames, in a step.
        passes, min_steps: The length of training, unless the user gives one.
        one_cycle: Whether the rates rise and fall again, or stay constant.
        standardise: Whether features and the robot's state are scaled by the data's statistics.
        anchor_period: The anchors' keypoints are found again, with gradient, every so many steps.
        interface_noise: The sigma of noise on the similarities during training.
        disentanglement: The weight of PeS's loss on the embeddings' covariance.
        embedding_penalty: The weight of their mean absolute value and their mean square.
        shifted: Whether a frozen trunk sees each frame with a random translation.
        solo_weight: The weight of a second loss, in which each slot must give the action alone.
        lstm_carries: Whether most windows start from the memory that the last batch left. An LSTM
            that always starts from zero is lost once an episode outlasts a window.
        weights: A frozen trunk's, as a file or a hub name. By default, the backbone's usual ones.
        live_batch_norm: Whether a frozen trunk normalises each frame by its own statistics.
        augment: `scene` restyles half of the frames. Each other kind adds an augmented copy of all.
        overlays: The folder of pictures to overlay. Without one, they are generated.
        skip_pauses: Whether steps in which nothing moves are left out.
        landmark_weight: The weight of the loss that makes encoders agree on landmarks.
        chunk_steps, executed_steps: The steps that a chunk decoder predicts, and those it executes.
        keypoints, keypoint_width: As in `EncoderSpec`.
        keypoints_first: Whether a frozen trunk's keypoints are learnt in a stage of their own.
        trunk_rate: Above zero, that stage ends by fine-tuning the trunk at this rate.
        learnt_sigmas: Whether a GMM head learns by its likelihood, or else by `action_loss`.
        stores_outputs: Whether the policy keeps its `StepOutputs`, for a closer stitch.
        name, method: What a policy records of where these values came from.
    """

    trunk: Literal["frozen", "trained"]
    interface: RepresentationName
    centred: bool
    embedding: int | None
    mlp_width: int
    lstm_width: int
    sigma_floor: float
    batch: int
    lstm_batch: int
    passes: int
    min_steps: int
    encoder_rate: float
    decoder_rate: float
    one_cycle: bool
    max_gradient_norm: float | None
    standardise: bool
    anchor_period: int
    interface_noise: float
    disentanglement: float = 0.002
    embedding_penalty: float = 0.0
    shifted: bool = False
    lstm_carries: bool = False
    solo_weight: float = 0.0
    backbone: BackboneName = DEFAULT_BACKBONE
    weights: str | None = None
    live_batch_norm: bool = False
    augment: tuple[str, ...] = ()
    overlays: str | None = None
    skip_pauses: bool = False
    landmark_weight: float = 0.0
    chunk_steps: int = DEFAULT_CHUNK_STEPS
    executed_steps: int = DEFAULT_EXECUTED_STEPS
    keypoints: int = 32
    keypoint_width: int | None = None
    keypoints_first: bool = False
    trunk_rate: float = 0.0
    learnt_sigmas: bool = True
    stores_outputs: bool = False
    name: str = "default"
    method: str = "pes"

    def __post_init__(self) -> None:
        if not 1 <= self.executed_steps <= self.chunk_steps <= MAX_CHUNK_STEPS:
            raise InputError(
                f"Cannot execute {self.executed_steps} of a chunk's {self.chunk_steps} steps. Give "
                f"a chunk at most {MAX_CHUNK_STEPS} steps, and execute from 1 to all of them."
            )
        if self.keypoints_first and self.trunk != "frozen":
            raise InputError("`keypoints_first` needs a frozen trunk. Drop one.")
        if self.trunk_rate and not self.keypoints_first:
            raise InputError("A trunk is fine-tuned only with `keypoints_first`. Add that.")

    @property
    def settings(self) -> dict[str, Any]:
        """The values that decide what is learnt."""
        return {key: one for key, one in asdict(self).items() if key not in ("name", "method")}

    def steps_for(self, frames: int) -> int:
        return max(self.min_steps, math.ceil(self.passes * frames / self.batch))

    def batch_shape(self, decoder: str) -> tuple[int, int]:
        """The windows in one training step of that decoder, and the frames in each."""
        kind = DECODER_KINDS[decoder]
        return self.lstm_batch if kind.recurrent else self.batch, kind.window

    def manifest(
        self,
        setup: Setup,
        anchor_set: str,
        anchors: int,
        decoder: str = "mlp",
        reference_quaternion: tuple[float, float, float, float] = (1.0, 0.0, 0.0, 0.0),
    ) -> Manifest:
        """An untrained policy's manifest: `Policy(preset.manifest(...))` has random weights."""
        kind = DECODER_KINDS[decoder]
        width = self.lstm_width if kind.recurrent else self.mlp_width
        chunk = ChunkSpec(self.chunk_steps, self.executed_steps) if kind.chunked else None
        encoder = EncoderSpec(
            anchor_set,
            anchors,
            self.trunk,
            self.interface,
            self.centred,
            keypoints=self.keypoints,
            keypoint_width=self.keypoint_width,
            embedding=self.embedding,
            backbone=self.backbone,
            live_batch_norm=self.live_batch_norm,
        )
        return Manifest(
            setup,
            (encoder,) * len(setup.cameras),
            DecoderSpec(
                cast(DecoderName, decoder),
                width,
                self.sigma_floor,
                reference_quaternion,
                chunk=chunk,
            ),
        )


PRESETS = {
    "default": Preset(
        trunk="frozen",
        interface="cosine",
        centred=True,
        embedding=64,
        mlp_width=256,
        lstm_width=256,
        sigma_floor=0.05,
        batch=64,
        lstm_batch=16,
        passes=20,
        min_steps=1500,
        encoder_rate=3e-3,
        decoder_rate=3e-3,
        one_cycle=True,
        max_gradient_norm=1.0,
        standardise=True,
        anchor_period=16,
        interface_noise=0.05,
        shifted=True,
        lstm_carries=True,
        solo_weight=1.0,
        skip_pauses=True,
        landmark_weight=30.0,
        augment=("scene",),
        keypoints=16,
        keypoint_width=32,
        keypoints_first=True,
        learnt_sigmas=False,
        stores_outputs=True,
    ),
    "paper": Preset(
        trunk="trained",
        interface="cosine",
        centred=False,
        embedding=None,
        mlp_width=1024,
        lstm_width=1000,
        sigma_floor=0.01,
        batch=32,
        lstm_batch=32,
        passes=100,
        min_steps=1,
        encoder_rate=1e-4,
        decoder_rate=1e-4,
        one_cycle=False,
        max_gradient_norm=None,
        standardise=False,
        anchor_period=1,
        interface_noise=0.0,
        name="paper",
    ),
}


def find_preset(name: str) -> Preset:
    return PRESETS[require_choice("preset", name, PRESETS)]
