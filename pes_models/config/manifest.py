"""A policy folder's description and checksums. Reading it needs no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from pes_models.config.backbones import DEFAULT_BACKBONE, BackboneName
from pes_models.config.decoder_kinds import DECODER_KINDS, DecoderName
from pes_models.dataset.episode import EncoderKind, Setup
from pes_models.dataset.views import ViewSummary
from pes_models.errors import InputError
from pes_models.files.limits import (
    MAX_ANCHORS,
    MAX_CHUNK_STEPS,
    MAX_LAYER_WIDTH,
    MAX_LAYERS,
    require_episode,
)
from pes_models.files.model_folder import (
    MANIFEST_FILE,
    digest,
    read_description,
    read_verified,
    write_folder,
)
from pes_models.robot.preprocess import Camera

DECODER_FILE = "decoder.safetensors"
RECORDED_AS = "recorded_as"
"""In an encoder's `origin`, its data's own `size` and `crop`, if training chose others."""
MOVED_TO = "moved_to"
"""In an encoder's `origin`, the view to which a running simulator had moved its camera."""
OWN_ERROR = "own_motion_error"
"""In a decoder's `origin`, the motion error that training left in its own demonstrations."""

RepresentationName = Literal["cosine", "absolute", "linear_sum", "non_linear_sum"]
ValueRanges = dict[str, tuple[float, float]]
"""By a trunk's module, the least and the most that it gives."""
_Width = Annotated[int, Field(gt=0, le=MAX_LAYER_WIDTH)]
_Count = Annotated[int, Field(gt=0, le=MAX_LAYERS)]


@dataclass(frozen=True)
class EncoderSpec:
    """How to build one slot's encoder.

    Attributes:
        anchor_set: The id of the anchors, of which there are `anchors`.
        trunk: `frozen` is a pretrained `backbone` to layer2, which `origin` may say was
            fine-tuned. `trained` is a whole one.
        interface: The representation that turns keypoints into the decoder's input.
        centred: Whether the anchors' mean is taken off each embedding first.
        embedding: The embedding's width. Without it, the number of anchors, as in the paper.
        aligned: Whether a linear map into another encoder's outputs follows.
        origin: Where the weights came from, as JSON values.
        fitted_on: A checksum of the images that it learnt from, by their source episodes' ids.
        live_batch_norm: Whether the trunk normalises each frame by that frame's own statistics.
        keypoint_width: That of a hidden layer before the keypoints' maps, if there is one.
        alignment_width: That of a hidden layer whose units the alignment reads too, if any.
        value_ranges: Those of its trunk on its camera's frames, which the `int8` backend needs.
    """

    anchor_set: str
    anchors: Annotated[int, Field(gt=0, le=MAX_ANCHORS)]
    trunk: Literal["frozen", "trained"]
    interface: RepresentationName
    centred: bool = False
    keypoints: _Width = 32
    embedding: _Width | None = None
    aligned: bool = False
    origin: dict[str, Any] = field(default_factory=dict)
    fitted_on: dict[str, str] = field(default_factory=dict)
    backbone: BackboneName = DEFAULT_BACKBONE
    live_batch_norm: bool = False
    keypoint_width: _Width | None = None
    alignment_width: _Width | None = None
    value_ranges: ValueRanges | None = None

    @property
    def replaced(self) -> bool:
        """Whether it came to its decoder after training."""
        return self.kind != "trained"

    @property
    def survives_any_look(self) -> bool:
        """Whether it has learnt from restyled scenes, and so copes with other light and scenery."""
        return "scene" in self.origin.get("augment", ())

    @property
    def kind(self) -> EncoderKind:
        """How it came to its decoder."""
        if "stitched_from" in self.origin:
            return "stitched"
        return "adapted" if "adapted_from" in self.origin else "trained"


@dataclass(frozen=True)
class ChunkSpec:
    """How many steps a chunk decoder predicts, and how many are `executed` before the next.

    A chunk is (steps, 7) in an action's units, and its first row is an ordinary action. Where those
    are added to the measured pose, every row is added to the one that was observed, so later rows
    can exceed 1. Fixed targets correct the arm's errors, which actions in a row would add up.
    Where actions are added to the last target they give fixed targets already, and each row is one.
    """

    steps: Annotated[int, Field(gt=0, le=MAX_CHUNK_STEPS)]
    executed: Annotated[int, Field(gt=0, le=MAX_CHUNK_STEPS)]


@dataclass(frozen=True)
class DecoderSpec:
    """How to build the decoder. `reference_quaternion` settles the sign of measured ones."""

    kind: DecoderName
    width: _Width
    sigma_floor: float
    reference_quaternion: tuple[float, float, float, float]
    layers: _Count = 2
    modes: _Count = 5
    origin: dict[str, Any] = field(default_factory=dict)
    chunk: ChunkSpec | None = None

    @property
    def memory_shape(self) -> tuple[int, ...] | None:
        """An LSTM's hidden and cell states for one episode: (2, layers, 1, width)."""
        return (2, self.layers, 1, self.width) if DECODER_KINDS[self.kind].recurrent else None


@dataclass(frozen=True)
class Manifest:
    """A policy's description: its set-up, its encoders and its decoder.

    `setup.cameras` and `encoders` are in slot order. `checksums` are SHA-256 by file name.
    """

    setup: Setup
    encoders: tuple[EncoderSpec, ...]
    decoder: DecoderSpec
    checksums: dict[str, str] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return digest(_as_json(self))[:16]

    @property
    def files(self) -> list[str]:
        return [*map(encoder_file, range(1, len(self.encoders) + 1)), DECODER_FILE]

    @property
    def view_files(self) -> list[str]:
        """The names of the view summaries, which a policy that never saw data lacks."""
        return [*map(view_file, range(1, len(self.encoders) + 1))]

    @property
    def optional_files(self) -> list[str]:
        """The names of the files that tell what the cameras saw, and what was made of it."""
        slots = range(1, len(self.encoders) + 1)
        return [name for slot in slots for name in (*camera_files(slot), inputs_file(slot))]

    def framed(
        self, cameras: Sequence[Camera], named: Sequence[str] | None = None
    ) -> tuple[Camera, ...]:
        """A rig's or a dataset's cameras, with the crop and size that training chose for them.

        Only a camera that is still framed as in the training data is changed. `named` are the
        slots' cameras, if they are not the policy's own.
        """
        framed = {camera.name: camera for camera in cameras}
        names = self.setup.camera_names if named is None else named
        for name, trained, encoder in zip(names, self.setup.cameras, self.encoders, strict=False):
            if name in framed and encoder.origin.get(RECORDED_AS) == framing_of(framed[name]):
                framed[name] = replace(trained, name=name)
        return tuple(framed.values())

    def slot_index(self, slot: int) -> int:
        """The index from 0 of a slot that is numbered from 1. A missing slot is refused."""
        if not 1 <= slot <= len(self.encoders):
            names = enumerate(self.setup.camera_names, start=1)
            valid = ", ".join(f"{number} ({name})" for number, name in names)
            raise InputError(f"The policy has no slot {slot}. Valid choices: {valid}.")
        return slot - 1


_MANIFEST = TypeAdapter(Manifest)
_LATER_KEYS = ("backbone", "live_batch_norm", "keypoint_width", "alignment_width", "value_ranges")


def framing_of(camera: Camera) -> dict[str, Any]:
    """A camera's size and crop as JSON values."""
    return {"size": camera.size, "crop": camera.crop and list(camera.crop)}


def encoder_file(slot: int) -> str:
    return f"encoder_{slot}.safetensors"


def view_file(slot: int) -> str:
    return f"view_{slot}.safetensors"


def snapshot_file(slot: int) -> str:
    return f"snapshot_{slot}.safetensors"


def outputs_file(slot: int) -> str:
    """The `StepOutputs` of the encoder that is in the slot."""
    return f"outputs_{slot}.safetensors"


def inputs_file(slot: int) -> str:
    """Those of the encoder that the decoder was trained with. They stay with the decoder."""
    return f"inputs_{slot}.safetensors"


def camera_files(slot: int) -> tuple[str, ...]:
    """The files that tell what a slot's camera saw. They go wherever its encoder goes."""
    return view_file(slot), snapshot_file(slot), outputs_file(slot)


def read_manifest(path: Path) -> Manifest:
    """Read and verify the manifest of the policy folder `path`."""
    manifest = read_description(Path(path), "policy", _MANIFEST)
    sizes = (camera.size for camera in manifest.setup.cameras)
    require_episode(1, sizes, str(Path(path) / MANIFEST_FILE))
    return manifest


def read_weights(path: Path, manifest: Manifest) -> dict[str, bytes]:
    """The verified content of every file that has a checksum, by name."""
    views = [name for name in manifest.optional_files if name in manifest.checksums]
    return {name: read_verified(path, name, manifest.checksums) for name in manifest.files + views}


def read_views(policy_path: Path) -> list[ViewSummary]:
    """What each slot's camera saw when its encoder was made. It reads no weights."""
    manifest = read_manifest(policy_path)
    if not manifest.checksums.keys() >= set(manifest.view_files):
        raise InputError(
            f"{policy_path} does not record what its cameras saw. Make it again with `pes train`."
        )
    contents = (
        read_verified(policy_path, name, manifest.checksums) for name in manifest.view_files
    )
    return [*map(ViewSummary.from_bytes, contents)]


def write_policy_folder(
    path: Path, manifest: Manifest, weights: Mapping[str, bytes], force: bool = False
) -> Manifest:
    """Write the files in `weights` and their manifest. Returns it with its checksums."""
    names = manifest.files + [name for name in manifest.optional_files if name in weights]
    files = {name: weights[name] for name in names}
    checksums = write_folder(path, _as_json(manifest), files, force)
    return replace(manifest, checksums=checksums)


def _as_json(manifest: Manifest) -> dict[str, Any]:
    """The manifest as it is stored, which is also what a policy's id is a hash of."""
    content = _MANIFEST.dump_python(manifest, mode="json")
    # Trials and verdicts name a policy by its id, so these keys stay out at their defaults.
    for encoder in content["encoders"]:
        for name in _LATER_KEYS:
            if encoder[name] == getattr(EncoderSpec, name):
                del encoder[name]
    if manifest.decoder.chunk is None:
        del content["decoder"]["chunk"]
    return content
