"""Stitching: one policy with another's encoder in one slot. It needs no data and no torch."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save

from pes_models.config.manifest import (
    DECODER_FILE,
    Manifest,
    camera_files,
    encoder_file,
    read_manifest,
    read_weights,
    write_policy_folder,
)
from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.output_kinds import POLICY
from pes_models.robot.slots import require_distinct

RIDGE = 1e-4
"""As a share of the total variance of the donor's anchor outputs."""


def stitch_policies(
    base_path: Path,
    donor_path: Path,
    slot: int,
    out: Path,
    plain: bool = False,
    force: bool = False,
    camera_name: str | None = None,
) -> Manifest:
    """Write the base policy with the donor's encoder and camera in `slot`, numbered from 1.

    `camera_name` is what the donor's camera is called now, if that has changed.
    """
    base, donor = read_manifest(base_path), read_manifest(donor_path)
    index = base.slot_index(slot)
    donor.slot_index(slot)
    _require_compatible(base, donor, index, plain, str(base_path), str(donor_path))
    cameras, camera = list(base.setup.cameras), donor.setup.cameras[index]
    cameras[index] = replace(camera, name=camera_name or camera.name)
    setup = replace(base.setup, cameras=tuple(cameras))
    require_distinct(setup.camera_names, f"Train {donor_path} with the new camera in slot {slot}.")
    output = Output(out, POLICY, force, [base_path, donor_path])
    weights = read_weights(base_path, base)
    donated = read_weights(donor_path, donor)
    encoder = donated[encoder_file(slot)]
    if not plain:
        encoder = save(_aligned(load(encoder), load(weights[DECODER_FILE])["anchor_inputs"][index]))
    weights[encoder_file(slot)] = encoder
    for name in camera_files(slot):
        weights.pop(name, None)
        if name in donated:
            weights[name] = donated[name]
    spec = donor.encoders[index]
    encoders = list(base.encoders)
    encoders[index] = replace(
        spec,
        aligned=spec.aligned or not plain,
        origin={**spec.origin, "stitched_from": donor.id, "stitched_into": base.id},
    )
    with output.writing() as temporary:
        stitched = Manifest(setup, tuple(encoders), base.decoder)
        return write_policy_folder(temporary, stitched, weights)


def ridge_map(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weight and bias for which `source @ weight.T + bias` is near `target`, row by row."""
    source, target = source.astype(np.float64), target.astype(np.float64)
    source_mean, target_mean = source.mean(axis=0), target.mean(axis=0)
    centred = source - source_mean
    gram = centred.T @ centred
    gram += (RIDGE * np.trace(gram) + 1e-12) * np.eye(len(gram))
    weight = np.linalg.solve(gram, centred.T @ (target - target_mean)).T
    return weight, target_mean - weight @ source_mean


def _aligned(encoder: dict[str, np.ndarray], target: np.ndarray) -> dict[str, np.ndarray]:
    """The encoder's tensors, with a map that takes its anchor outputs to `target`."""
    weight, bias = ridge_map(encoder["anchor_outputs"], target)
    changed = {name: encoder[name] @ weight.T + bias for name in ("anchor_outputs", "mean_output")}
    if "alignment.weight" in encoder:
        bias = weight @ encoder["alignment.bias"] + bias
        weight = weight @ encoder["alignment.weight"]
    changed |= {"alignment.weight": weight, "alignment.bias": bias}
    return encoder | {
        name: np.ascontiguousarray(values, np.float32) for name, values in changed.items()
    }


def _require_compatible(
    base: Manifest, donor: Manifest, index: int, plain: bool, base_name: str, donor_name: str
) -> None:
    base.setup.actions.require_same(donor.setup.actions, base_name, donor_name)
    old, new = base.encoders[index], donor.encoders[index]
    if old.anchor_set != new.anchor_set:
        raise InputError(
            f"The anchor sets differ: {base_name} has {old.anchor_set} and {donor_name} has "
            f"{new.anchor_set}. Train both policies with the same anchor file."
        )
    if plain and (old.interface, old.centred) != (new.interface, new.centred):
        raise InputError(
            f"The interfaces differ: {base_name} and {donor_name} were trained with different "
            "presets or methods. Leave out --plain, so that one is aligned to the other."
        )
