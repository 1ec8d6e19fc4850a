"""Behaviour cloning: a dataset and an anchor set in, a policy out."""

import hashlib
import math
import statistics
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pes_models.anchors.anchor_set import AnchorSet
from pes_models.augment.pictures import overlays_label
from pes_models.augment.scenery import SCENE, first_frames
from pes_models.config.curves import Curves
from pes_models.config.manifest import MOVED_TO, OWN_ERROR, RECORDED_AS, Manifest, framing_of
from pes_models.config.training import TrainingConfig
from pes_models.dataset.episode import Episode
from pes_models.dataset.exclusion import ExclusionReason
from pes_models.dataset.folder import Dataset
from pes_models.dataset.stored_images import view_ids
from pes_models.dataset.views import SlotSnapshot, summarise_view
from pes_models.files.output import Output
from pes_models.files.output_kinds import POLICY
from pes_models.files.storage import cache_folder
from pes_models.networks.checkpoint_file import drop_checkpoint
from pes_models.networks.devices import seeded, training_device
from pes_models.networks.policy import Policy, save_policy
from pes_models.networks.pretrained import load_pretrained
from pes_models.networks.value_ranges import value_ranges
from pes_models.progress import Progress, silent
from pes_models.system import keep_freed_memory
from pes_models.train.curve_log import CurveLog, OnCurve
from pes_models.train.data import TrainingData
from pes_models.train.finalize import finalize, step_outputs
from pes_models.train.frames import SlotFrames, open_frames
from pes_models.train.keypoint_stage import KeypointStage
from pes_models.train.landmarks import has_two_places
from pes_models.train.learner import Learner
from pes_models.train.probes import Probes
from pes_models.train.steps import resume, take_steps
from pes_models.train.validation import Validation

STATISTICS_FRAMES = 1024
MAX_OVERFIT = 0.2
"""A held-out motion error beyond that of the training frames by more shows a lack of data."""
RESTYLED_WEIGHT = 0.25
"""The decoder draws restyled steps less often, as their noisier keypoints make it imprecise."""
# Position, quaternion, fingers. What barely varied in the data must not be amplified.
MIN_STATE_STD = (0.02,) * 3 + (0.1,) * 4 + (0.01,) * 2


@dataclass(frozen=True)
class TrainingResult:
    """A trained policy's manifest, and the figures of its training.

    `loss` is the mean over the last steps. `action_error` is the mean absolute error on the
    held-out episodes, of which a dataset of one episode has none.
    """

    manifest: Manifest
    curves: Curves
    loss: float
    action_error: float | None
    steps: int
    resumed_at_step: int
    episodes: int
    held_out_episodes: int
    skipped_frames: int
    correction_frames: int
    left_out: dict[ExclusionReason, int]
    device: str


def train_policy(
    dataset: Dataset,
    anchors: AnchorSet,
    out: Path,
    config: TrainingConfig,
    *,
    anchor_data: Dataset | None = None,
    snapshot_of: SlotSnapshot | None = None,
    progress: Progress = silent,
    on_curve: OnCurve | None = None,
) -> TrainingResult:
    """Train and save a policy. The same call after a kill goes on from the last checkpoint.

    `anchor_data` holds the anchors' frames, where those are not from the demonstrations.
    """
    output = Output(out, POLICY, False, [dataset.path])
    device = training_device(config.device)
    data = TrainingData(dataset, anchors, config, anchor_data)
    preset, seed = config.resolved_preset(), config.seed
    if not has_two_places(data.demonstrations):
        preset = replace(preset, landmark_weight=0.0)
    usual_steps = preset.steps_for(len(data.training_frames))
    steps = config.steps or usual_steps
    x, y, z, w = map(float, data.reference_quaternion)
    manifest = preset.manifest(data.setup, anchors.id, len(anchors), config.decoder, (x, y, z, w))
    keep_freed_memory()
    with seeded(seed):
        policy = Policy(manifest)
    if preset.trunk == "frozen":
        for encoder in policy.encoders:
            load_pretrained(encoder.trunk, preset.weights)
    policy.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    cached = open_frames(policy, data, preset, progress)
    random = np.random.default_rng(seed)
    sample = np.sort(random.permutation(data.training_frames)[:STATISTICS_FRAMES])
    if preset.standardise:
        _standardise(policy, data, cached, sample)
    run = (manifest, preset, steps, seed, data.checksum(), [slot.paths for slot in cached])
    name = hashlib.sha256(repr(run).encode()).hexdigest()[:32]
    checkpoint = cache_folder("checkpoints") / f"{name}.safetensors"
    stage = KeypointStage(policy, data, preset, seed, checkpoint, progress)
    with seeded(seed):
        probes = Probes(policy) if preset.keypoints_first else None
    slots = stage.run(cached, probes, min(steps, usual_steps)) if probes else cached
    shown = [slot.as_recorded(data.anchor_frames) for slot in slots]
    learner = Learner(policy, preset, shown, steps, probes=probes)
    validation, log = Validation(policy, data, slots, shown), CurveLog(steps, on_curve)
    resumed_at_step, loss = _learn(
        learner, data, slots, seed, checkpoint, validation, log, progress
    )
    fitted_error = finalize(policy.eval(), data, slots, shown, sample)
    action_error, unseen_error = validation.final()
    own_error = min(unseen_error or fitted_error, fitted_error + MAX_OVERFIT)
    origin = {
        "made_by": "train",
        "dataset": dataset.path.resolve().name,
        "task": data.setup.task,
        "cameras": list(data.setup.camera_names),
        "episodes": len(data.training),
        "steps": steps,
        "seed": seed,
        "preset": preset.name,
        "method": preset.method,
        "skip_pauses": preset.skip_pauses,
        "keep_failed": config.keep_failed,
        "shift": preset.shifted,
        "solo_weight": preset.solo_weight,
        "landmark_weight": preset.landmark_weight,
        "weights": preset.weights and Path(preset.weights).name,
        "augment": list(preset.augment),
        "overlays": overlays_label(preset.augment, preset.overlays),
        "action_error": action_error,
        # After a short run, that would be the policy's fault, and not the data's.
        OWN_ERROR: own_error if steps >= usual_steps else None,
    } | ({"fine_tuned": True} if preset.trunk_rate else {})
    slot_specs = zip(
        manifest.encoders, policy.encoders, data.setup.cameras, data.recorded_cameras, strict=True
    )
    policy.manifest = replace(
        manifest,
        encoders=tuple(
            replace(
                spec,
                origin=origin
                | ({} if camera == recorded else {RECORDED_AS: framing_of(recorded)})
                | _moved_to(data.fitted, camera.name),
                fitted_on=view_ids(data.fitted, camera.name),
                value_ranges=value_ranges(encoder.trunk, first_frames(data.episodes, camera.name)),
            )
            for spec, encoder, camera, recorded in slot_specs
        ),
        decoder=replace(manifest.decoder, origin=origin),
    )
    cameras = data.setup.camera_names
    views = [summarise_view(data.demonstrations, name) for name in cameras]
    snapshots = [snapshot_of(data.demonstrations, name) for name in cameras] if snapshot_of else []
    outputs = step_outputs(policy, data, slots) if preset.stores_outputs else []
    with output.writing() as temporary:
        manifest = save_policy(policy, temporary, views=views, snapshots=snapshots, outputs=outputs)
    for file in (*stage.checkpoints, checkpoint):
        drop_checkpoint(file)
    return TrainingResult(
        manifest=manifest,
        curves=log.curves,
        loss=loss,
        action_error=action_error,
        steps=steps,
        resumed_at_step=resumed_at_step,
        episodes=len(data.training),
        held_out_episodes=len(data.held_out),
        skipped_frames=data.skipped_frames,
        correction_frames=data.correction_frames,
        left_out=data.left_out,
        device=device.type,
    )


def _standardise(
    policy: Policy, data: TrainingData, slots: Sequence[SlotFrames], sample: np.ndarray
) -> None:
    device, states = policy.decoder.state_mean.device, data.states[data.training_frames]
    policy.decoder.state_mean = torch.from_numpy(states.mean(axis=0)).to(device)
    spreads = np.maximum(states.std(axis=0), np.array(MIN_STATE_STD, np.float32))
    policy.decoder.state_scale = torch.from_numpy(1 / spreads).to(device)
    for encoder, slot in zip(policy.encoders, slots, strict=True):
        if encoder.trunk.frozen:
            encoder.keypoints.standardise(slot.copies[0][sample[::4]].to(device))


def _learn(
    learner: Learner,
    data: TrainingData,
    slots: Sequence[SlotFrames],
    seed: int,
    checkpoint: Path,
    validation: Validation,
    log: CurveLog,
    progress: Progress,
) -> tuple[int, float]:
    """Returns the step that it started from, and the mean of the last losses."""
    if state := resume(learner, checkpoint):
        log.restore(state, learner.done, learner.device)
    first = learner.done
    decoder = learner.policy.manifest.decoder
    shape = learner.preset.batch_shape(decoder.kind)
    due = validation.due_steps(learner.steps, math.prod(shape))
    losses: deque[Tensor] = deque(maxlen=50)
    marked, probed = learner.preset.landmark_weight, learner.preset.keypoints_first
    # Without a stage of their own, the keypoints need all the restyled steps that there are.
    # An LSTM's are whole episodes, so a lower weight would waste half of its demonstrations.
    sparing = probed and SCENE in learner.preset.augment and not data.recurrent
    restyled_weight = RESTYLED_WEIGHT if sparing else 1.0

    def step(random: np.random.Generator) -> Tensor:
        learner.noise.manual_seed(int(random.integers(2**31)))
        frames = data.sample(random, *shape, restyled_weight)
        batches, translations = zip(*(slot.draw(frames, random) for slot in slots), strict=True)
        return learner.step(
            batches,
            torch.from_numpy(data.states[frames]),
            torch.from_numpy(data.labels(frames, decoder.chunk)),
            translations,
            torch.from_numpy(data.landmark_similarities(frames.ravel())) if marked else None,
            data.probe_labels(frames.ravel()) if probed else None,
        )

    for loss in take_steps(learner, step, seed, checkpoint, log.state):
        losses.append(loss)
        log.add(loss, validation.so_far() if learner.done in due else None)
        progress("Training", learner.done, learner.steps)
    return first, float(torch.stack(list(losses)).mean())


def _moved_to(episodes: Sequence[Episode], camera: str) -> dict[str, str]:
    """For an encoder's origin: the view that most episodes had, unless it is the camera's own."""
    view = statistics.mode(episode.moved.get(camera, camera) for episode in episodes)
    return {} if view == camera else {MOVED_TO: view}
