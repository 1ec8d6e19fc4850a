"""Samples and commands, gathered into an episode."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pes_calibration.intrinsics import Intrinsics, intrinsics_fields
from pes_calibration.reset.picture import GUIDE_SIZE
from pes_models.dataset.episode import Episode
from pes_models.dataset.full_frames import FrameCompressor, FullFrames
from pes_models.dataset.gaps import GAP_PERIODS
from pes_models.files.limits import MAX_EPISODE_BYTES, MAX_STEPS
from pes_models.robot.geometry import Pose
from pes_ros.observation.assembler import SyncedSample
from pes_ros.rig.schema import Rig

# The stamp, the pose, the width, the target and the action.
_STATE_BYTES = 8 * (1 + 7 + 1 + 7 + 7)


class RigFrames(FrameCompressor):
    """The full frames of a rig's samples, with their lenses."""

    def __init__(self, rig: Rig, room_bytes: float = math.inf) -> None:
        # A pixel shift is made for one crop, so such a camera's frames would not serve another.
        kept = [one.input for one in rig.cameras if one.full_frames and not one.shifts]
        super().__init__(kept, room_bytes)
        self._lenses: dict[str, Intrinsics] = {}

    def add_sample(self, sample: SyncedSample) -> None:
        self.add(sample.frames)
        self._lenses = sample.lenses | self._lenses

    def with_lenses(self) -> dict[str, FullFrames]:
        return {
            name: replace(frames, lens=intrinsics_fields(self._lenses[name], name))
            if name in self._lenses
            else frames
            for name, frames in self.finished().items()
        }


class EpisodeBuffer:
    """The samples of an episode that is being recorded. Their frames go to any `full_frames`."""

    def __init__(self, rig: Rig, full_frames: RigFrames | None = None) -> None:
        self._full_frames = full_frames
        self.samples: list[SyncedSample] = []
        self._rig = rig
        self._guides: dict[str, np.ndarray] = {}

    def add(self, sample: SyncedSample) -> None:
        if not self.samples:
            # The policy's small images are too coarse for putting objects back by.
            for slot, camera in enumerate(self._rig.cameras, start=1):
                if min(sample.frames[camera.name].shape[:2]) > camera.size:
                    view = guide_view(self._rig, camera.name, sample)
                    self._guides[f"first_frame_{slot}"] = view
        if self._full_frames:
            self._full_frames.add_sample(sample)
        self.samples.append(replace(sample, frames={}))

    def limit_reached(self, max_steps: int = MAX_STEPS) -> str | None:
        """Why it must end here: with one more step it could not be stored."""
        if not (steps := len(self.samples)):
            return None
        arrays = [*self.samples[0].images.values(), *self.samples[0].extras.values()]
        step_bytes = _STATE_BYTES + sum(array.nbytes for array in arrays)
        guide_bytes = sum(guide.nbytes for guide in self._guides.values())
        frame_bytes = self._full_frames.most_bytes if self._full_frames else 0
        if (steps + 1) * step_bytes + guide_bytes + frame_bytes > MAX_EPISODE_BYTES:
            return f"it reached an episode's limit of {MAX_EPISODE_BYTES / 2**30:g} GiB"
        return f"it reached {max_steps} steps" if steps >= max_steps else None

    def gaps_s(self) -> np.ndarray:
        intervals = np.diff([sample.stamp_s for sample in self.samples])
        return intervals[intervals > GAP_PERIODS * self._rig.actions.spec.period_s]

    def episode(
        self,
        targets: Sequence[Pose],
        actions: Sequence[np.ndarray],
        success: bool | None,
        scene: dict[str, Any] | None,
    ) -> Episode:
        steps = self.samples
        extras = {name: np.stack([step.extras[name] for step in steps]) for name in steps[0].extras}
        return Episode(
            setup=self._rig.setup,
            images={
                name: np.stack([step.images[name] for step in steps]) for name in steps[0].images
            },
            stamps_s=np.array([step.stamp_s for step in steps]),
            pose=np.stack([step.pose.as_array() for step in steps]),
            gripper_width_m=np.array([step.gripper_width_m for step in steps]),
            target=np.stack([target.as_array() for target in targets]),
            action=np.stack(actions).astype(np.float32),
            success=success,
            scene=scene,
            extras=extras | self._guides,
            full_frames=self._full_frames.with_lenses() if self._full_frames else {},
        )


def guide_view(rig: Rig, camera_name: str, sample: SyncedSample) -> np.ndarray:
    """What the policy sees of that camera, at the guide's size."""
    camera = next(camera.input for camera in rig.cameras if camera.name == camera_name)
    return replace(camera, size=GUIDE_SIZE).prepare(sample.frames[camera_name])
