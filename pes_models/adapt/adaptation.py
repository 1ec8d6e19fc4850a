"""Adaptation: new encoders for changed cameras, from a few replayed episodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from pes_models.adapt.encoder_fit import Examples, fit_encoder
from pes_models.adapt.plan import AdaptPlan
from pes_models.adapt.translated_features import TranslatedFeatures
from pes_models.augment.scenery import SCENE, Scenery
from pes_models.config.curves import Curves
from pes_models.config.manifest import (
    RECORDED_AS,
    EncoderSpec,
    Manifest,
    camera_files,
    encoder_file,
    framing_of,
    read_manifest,
    read_weights,
    snapshot_file,
    view_file,
    write_policy_folder,
)
from pes_models.dataset.pairing import Pair
from pes_models.dataset.stored_images import view_ids
from pes_models.dataset.views import SlotSnapshot, summarise_view
from pes_models.errors import InputError
from pes_models.evaluation.encodings import actions_for, encode, offline_policy, states_of
from pes_models.networks.devices import seeded
from pes_models.networks.encoders import Encoder
from pes_models.networks.policy import Policy
from pes_models.networks.pretrained import load_pretrained
from pes_models.networks.state import module_state
from pes_models.networks.value_ranges import value_ranges
from pes_models.progress import Progress, silent
from pes_models.robot.preprocess import Camera
from pes_models.train.curve_log import CurveLog, OnCurve

MAX_FRAMES = 1600
"""Of more, an even sample is fitted: neighbouring frames say nearly the same."""
MEASURED_EPISODES = 5


@dataclass(frozen=True)
class AdaptResult:
    """An adapted policy, with its and the old policy's mean absolute errors, each on its view.

    They are measured on the held-out episodes, or else on some of the fitted ones. `curves` has
    the loss of each slot's fit, one after the other.
    """

    manifest: Manifest
    curves: Curves
    action_error: float
    original_action_error: float


def adapt_policy(
    path: Path,
    plan: AdaptPlan,
    out: Path,
    seed: int = 0,
    progress: Progress = silent,
    snapshot_of: SlotSnapshot | None = None,
    on_curve: OnCurve | None = None,
) -> AdaptResult:
    """Write the policy at `path` with new encoders. All its other files are copied unchanged."""
    manifest = read_manifest(path)
    weights = read_weights(path, manifest)
    old = offline_policy(manifest, weights)
    steps = _steps_to_fit(plan.fitted)
    examples = _examples(old, plan, steps, progress)
    specs = list(manifest.encoders)
    replays = [pair.replay for pair in plan.fitted]
    log = CurveLog(examples.steps * len(plan.indices), on_curve)
    for index in plan.indices:
        camera, random = plan.setup.cameras[index], np.random.default_rng([seed, index])
        origin = {
            "made_by": "adapt",
            "adapted_from": manifest.id,
            "task": plan.setup.task,
            "cameras": [camera.name],
            "episodes": len(replays),
            "seed": seed,
            **{key: manifest.decoder.origin.get(key) for key in ("preset", "method")},
        }
        if restyles := specs[index].survives_any_look:
            origin["augment"] = [SCENE]
        recorded_as = specs[index].origin.get(RECORDED_AS)
        if recorded_as and framing_of(camera) == framing_of(manifest.setup.cameras[index]):
            origin[RECORDED_AS] = recorded_as
        frozen = specs[index].trunk == "frozen"
        fitted_on = view_ids(replays, camera.name)
        specs[index] = replace(specs[index], trunk="frozen", origin=origin, fitted_on=fitted_on)
        encoder = _starting_encoder(
            weights[encoder_file(index + 1)], frozen, specs[index], camera, seed
        )
        clips = [one.images[camera.name][kept] for one, kept in zip(replays, steps, strict=True)]
        images, stage = np.concatenate(clips), f"Preparing {camera.name}"
        specs[index] = replace(specs[index], value_ranges=value_ranges(encoder.trunk, images))
        scenery = Scenery(images) if restyles else None
        features = TranslatedFeatures(images, encoder.trunk, random, progress, stage, scenery)
        if not frozen:
            encoder.keypoints.standardise(features.sample())
        fit_encoder(encoder, index, old.decoder, features, examples, random, log, progress)
        weights[encoder_file(index + 1)] = safetensors.torch.save(module_state(encoder))
        for name in camera_files(index + 1):
            weights.pop(name, None)
        weights[view_file(index + 1)] = summarise_view(replays, camera.name).to_bytes()
        if snapshot_of and (snapshot := snapshot_of(replays, camera.name)):
            weights[snapshot_file(index + 1)] = snapshot
    manifest = Manifest(plan.setup, tuple(specs), manifest.decoder)
    errors = _action_errors(old, offline_policy(manifest, weights), plan)
    return AdaptResult(write_policy_folder(out, manifest, weights), log.curves, *errors)


def _steps_to_fit(pairs: Sequence[Pair]) -> list[np.ndarray]:
    kept = [np.flatnonzero(pair.weights) for pair in pairs]
    share = min(1.0, MAX_FRAMES / sum(map(len, kept)))
    return [
        steps[np.linspace(0, len(steps) - 1, max(1, round(share * len(steps)))).astype(int)]
        for steps in kept
    ]


def _old_encodings(old: Policy, plan: AdaptPlan, pair: Pair, steps: np.ndarray) -> list[Tensor]:
    episodes = (pair.replay if replayed else pair.source for replayed in plan.from_replay)
    slots = enumerate(zip(episodes, old.manifest.setup.camera_names, strict=True))
    return [encode(old, index, episode.images[name][steps]) for index, (episode, name) in slots]


def _examples(
    old: Policy, plan: AdaptPlan, steps: Sequence[np.ndarray], progress: Progress
) -> Examples:
    encodings, states, weights = [], [], []
    for pair, kept in zip(plan.fitted, steps, strict=True):
        encodings.append(_old_encodings(old, plan, pair, kept))
        states.append(states_of(old, pair.source)[kept])
        weights.append(pair.weights[kept])
        progress("Reading the old view", len(states), len(steps))
    by_slot = [torch.cat(parts) for parts in zip(*encodings, strict=True)]
    return Examples(by_slot, torch.cat(states), np.concatenate(weights))


def _starting_encoder(
    old: bytes, frozen: bool, spec: EncoderSpec, camera: Camera, seed: int
) -> Encoder:
    """It has the old one's anchors, so it stitches alike, and keypoints for the same things."""
    with seeded(seed):
        encoder = Encoder(spec, camera.size).requires_grad_(False).eval()
    if encoder.trunk.side(camera.size) < 2:
        raise InputError(
            f"Camera '{camera.name}' is too small: {camera.size} pixels leave one cell to find "
            "keypoints in. Use larger images, such as 84 pixels."
        )
    fresh: tuple[str, ...] = ("interface.embed.", "interface.centre", "keypoints.cell_bias")
    if not frozen:
        fresh += ("trunk.", "keypoints.")
        load_pretrained(encoder.trunk)
    tensors = safetensors.torch.load(old)
    kept = {name: one for name, one in tensors.items() if not name.startswith(fresh)}
    encoder.load_state_dict(encoder.state_dict() | kept)
    return encoder


def _action_errors(old: Policy, new: Policy, plan: AdaptPlan) -> tuple[float, float]:
    after, before, weights = [], [], []
    for pair in plan.held_out or plan.fitted[:MEASURED_EPISODES]:
        encodings = _old_encodings(old, plan, pair, np.arange(len(pair.source)))
        before.append(actions_for(old, encodings, pair.source) - pair.source.action)
        for index in plan.indices:
            encodings[index] = encode(
                new, index, pair.replay.images[plan.setup.camera_names[index]]
            )
        after.append(actions_for(new, encodings, pair.source) - pair.source.action)
        weights.append(pair.weights)

    def mean(errors: list[np.ndarray]) -> float:
        by_frame = np.abs(np.concatenate(errors)).mean(axis=1)
        return float(np.average(by_frame, weights=np.concatenate(weights)))

    return mean(after), mean(before)
