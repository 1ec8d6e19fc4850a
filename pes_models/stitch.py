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
    inputs_file,
    outputs_file,
    read_manifest,
    read_weights,
    write_policy_folder,
)
from pes_models.config.step_outputs import StepOutputs
from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.output_kinds import POLICY
from pes_models.networks.alignment import BENDS, aligned_on_anchors, aligned_on_steps
from pes_models.robot.slots import require_distinct

MIN_SHARED_STEPS = 2000
"""With fewer, a bent map would learn the few placements by heart."""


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
    encoder, spec = donated[encoder_file(slot)], donor.encoders[index]
    if not plain:
        if shared := _shared_steps(donated.get(outputs_file(slot)), weights.get(inputs_file(slot))):
            encoder = save(aligned_on_steps(load(encoder), *shared))
            spec = replace(spec, alignment_width=BENDS)
        else:
            wanted = load(weights[DECODER_FILE])["anchor_inputs"][index]
            encoder = save(aligned_on_anchors(load(encoder), wanted))
        # It gives other outputs now.
        donated.pop(outputs_file(slot), None)
    weights[encoder_file(slot)] = encoder
    for name in camera_files(slot):
        weights.pop(name, None)
        if name in donated:
            weights[name] = donated[name]
    encoders = list(base.encoders)
    encoders[index] = replace(
        spec,
        aligned=spec.aligned or not plain,
        origin={**spec.origin, "stitched_from": donor.id, "stitched_into": base.id},
    )
    with output.writing() as temporary:
        stitched = Manifest(setup, tuple(encoders), base.decoder)
        return write_policy_folder(temporary, stitched, weights)


def _shared_steps(
    given: bytes | None, wanted: bytes | None
) -> tuple[np.ndarray, np.ndarray] | None:
    """The donor's outputs and the decoder's inputs at the same steps, if those are enough."""
    if not (given and wanted):
        return None
    shared = StepOutputs.from_bytes(given).paired_with(StepOutputs.from_bytes(wanted))
    return shared if len(shared[0]) >= MIN_SHARED_STEPS else None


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
