"""One demonstration, replay or trial, in memory."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from pes_models.dataset.full_frames import FullFrames
from pes_models.dataset.snapshot_files import NewSnapshot, StoredSnapshot
from pes_models.errors import InputError
from pes_models.files.limits import MAX_OPENING_M, MAX_REACH_M
from pes_models.robot.actions import ACTION_SIZE, ActionSpec
from pes_models.robot.geometry import Pose
from pes_models.robot.observation import Observation
from pes_models.robot.preprocess import Camera

GRIPPER_COMMAND = "gripper_command"
"""The extra (T,) that holds what the gripper was told, where that is not the label."""
INTERVENTION = "intervention"
"""The extra (T,) that is True from a takeover to the hand-back. Only assisted trials have it."""
LABELS = {"success": True, "failure": False, "unlabelled": None}
"""The names of the values of `Episode.success`."""


@dataclass(frozen=True)
class Setup:
    """The conditions that all episodes of a dataset share, and that a policy was trained under.

    `cameras` are in slot order. `robot` and `render_quality` are set only in simulation.
    """

    task: str
    cameras: tuple[Camera, ...]
    actions: ActionSpec = field(default_factory=ActionSpec)
    robot: str | None = None
    render_quality: str | None = None

    @property
    def camera_names(self) -> tuple[str, ...]:
        return tuple(camera.name for camera in self.cameras)


@dataclass(frozen=True, eq=False)
class ReplayLog:
    """How closely each of a replay's T frames matched its source.

    `failure` says why the replay must feed neither anchors nor training.
    """

    source_id: str
    source_step: np.ndarray
    position_error_m: np.ndarray
    rotation_error_rad: np.ndarray
    failure: str | None = None


EncoderKind = Literal["trained", "adapted", "stitched"]


@dataclass(frozen=True)
class TrialSlot:
    """What one slot of a policy was given in a trial.

    Attributes:
        camera: The rig's camera or, if the simulator had moved that, its view.
        made_for: The camera or view that the slot's encoder learnt from.
        restored: Whether the camera's old view was redrawn for it.
    """

    camera: str
    made_for: str
    encoder: EncoderKind = "trained"
    restored: bool = False


@dataclass(frozen=True)
class TrialLog:
    """Which policy drove a trial.

    Attributes:
        policy_id, policy: The manifest's id, and the name of the policy's folder.
        blind_slot: The slot that was blinded as a control, from 1.
        not_counted: Why the trial says nothing about the policy, such as a camera's fault.
        slots: Empty in the trials of a release that did not record them.
    """

    policy_id: str
    policy: str
    blind_slot: int | None = None
    not_counted: str | None = None
    slots: tuple[TrialSlot, ...] = ()


@dataclass(frozen=True, eq=False)
class Episode:
    """An episode of T steps. Each holds what was seen, and then what was commanded.

    Attributes:
        images: By camera name, uint8 RGB (T, size, size, 3).
        stamps_s: (T,) when each step was observed.
        pose: (T, 7) the measured tool pose in the base frame.
        gripper_width_m: (T,) the measured opening.
        target: (T, 7) the pose that was commanded.
        action: (T, 7) the label to learn. Its last value is the gripper command. It differs from
            `target` where an expert was disturbed on purpose, and a replay keeps its source's.
        success: Whether the task was done, by whoever. None where nobody judged it.
        scene: JSON values from which a simulator can restore the start. No policy sees them.
        extras: Further arrays by name, such as joint positions (T, joints) and image stamps.
        snapshot: What the cameras saw before it began, with their lenses and depth.
        full_frames: By camera name, the frames that `images` were made of, if they were kept.
        moved: By camera name, the view to which a running simulator had moved it.
    """

    setup: Setup
    images: Mapping[str, np.ndarray]
    stamps_s: np.ndarray
    pose: np.ndarray
    gripper_width_m: np.ndarray
    target: np.ndarray
    action: np.ndarray
    success: bool | None = None
    scene: Mapping[str, Any] | None = None
    replay: ReplayLog | None = None
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:16])
    trial: TrialLog | None = None
    snapshot: NewSnapshot | StoredSnapshot | None = None
    full_frames: Mapping[str, FullFrames] = field(default_factory=dict)
    moved: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.stamps_s)

    @property
    def source_id(self) -> str:
        """The id of the trajectory, which an episode shares with all of its replays."""
        return self.replay.source_id if self.replay else self.id

    @property
    def gripper_commands(self) -> np.ndarray:
        """(T,) in [-1, 1]: what the gripper was told, which is what a replay repeats."""
        return self.extras.get(GRIPPER_COMMAND, self.action[:, 6])

    @property
    def usable(self) -> bool:
        """Whether it counts: a replay that failed or was rejected does not."""
        return self.replay is None or self.replay.failure is None

    @property
    def cut_short(self) -> bool:
        """Whether it is a trial that was interrupted, and so says nothing about its policy."""
        return bool(self.trial and self.trial.not_counted)

    @property
    def assisted(self) -> bool:
        """Whether the operator took over from a policy, so that a success is not the policy's."""
        return INTERVENTION in self.extras

    @property
    def taught_steps(self) -> np.ndarray:
        """A mask (T,) of the steps to imitate: all, or in an assisted trial the operator's."""
        return self.extras.get(INTERVENTION, np.ones(len(self))).astype(bool)

    def observations(self, cameras: Sequence[str] | None = None) -> list[Observation]:
        """Every step as a policy with these cameras would have seen it."""
        streams = [self.images[name] for name in cameras or self.setup.camera_names]
        return [
            Observation(tuple(images), Pose.from_array(pose), float(width))
            for pose, width, *images in zip(self.pose, self.gripper_width_m, *streams, strict=True)
        ]

    def validate(self, images: bool = True) -> None:
        """Refuse wrong shapes and non-finite values, naming the field."""
        steps = len(self)
        if steps == 0:
            raise InputError(f"Episode {self.id} has no steps.")
        fields: dict[str, tuple[np.ndarray, tuple[int, ...]]] = {
            "stamps_s": (self.stamps_s, ()),
            "pose": (self.pose, (7,)),
            "gripper_width_m": (self.gripper_width_m, ()),
            "target": (self.target, (7,)),
            "action": (self.action, (ACTION_SIZE,)),
        }
        if self.assisted:
            fields[INTERVENTION] = (self.extras[INTERVENTION], ())
        for camera in self.setup.cameras if images else ():
            shape = (camera.size, camera.size, 3)
            fields[f"images/{camera.name}"] = (self.images[camera.name], shape)
        for name, (values, each) in fields.items():
            if values.shape != (steps, *each):
                raise InputError(
                    f"Episode {self.id}: '{name}' has shape {values.shape}, not {(steps, *each)}."
                )
            if values.dtype != np.uint8 and not np.isfinite(values).all():
                raise InputError(f"Episode {self.id}: '{name}' holds a NaN or an infinity.")

    def require_metres(self) -> None:
        """Refuse a tool or fingers that no arm has, which is what another unit looks like."""
        widest_m, farthest_m = np.abs(self.gripper_width_m).max(), np.abs(self.pose[:, :3]).max()
        if widest_m > MAX_OPENING_M:
            raise InputError(
                f"Episode {self.id}: the gripper opens {widest_m:.3g} m, and no gripper opens more "
                f"than {MAX_OPENING_M} m. Its unit is not metres: check the rig's gripper section "
                "(open_position, closed_position, max_width_m), or the import's options."
            )
        if farthest_m > MAX_REACH_M:
            raise InputError(
                f"Episode {self.id}: the tool is {farthest_m:.4g} m from the robot's base, and the "
                f"limit is {MAX_REACH_M:g} m. The poses' unit is not metres, or their frame is not "
                "the base."
            )
