"""Expands an experiment to cells: one camera change and seed, with its repairs and controls."""

import itertools
from dataclasses import asdict, dataclass, replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from pes_models.augment.scenery import SCENE
from pes_models.config.methods import with_method
from pes_models.config.presets import Preset, find_preset
from pes_models.errors import InputError, require_choice
from pes_sim.benchmark.grid import VARIABLES, Experiment
from pes_sim.benchmark.jobs import (
    Adapt,
    Anchors,
    Collect,
    CollectFailures,
    Data,
    Evaluate,
    RecordVideo,
    Replay,
    Restore,
    Stitch,
    Train,
)
from pes_sim.tasks import sim_setup

_SUFFIXES = {"position": "+orbit50", "none": ""}
_PRESET = TypeAdapter(Preset)


@dataclass(frozen=True)
class Cell:
    """One seed of one row, with its jobs by column. `row` holds the task and the variables."""

    experiment: str
    row: dict[str, Any]
    seed: int
    paper_percent: float | None
    evaluations: dict[str, Evaluate]
    videos: dict[str, RecordVideo]


def expand(experiment: Experiment) -> list[Cell]:
    """An experiment's cells: seed by seed, and within a seed row by row."""
    products = itertools.product(*(getattr(experiment, key) for key in VARIABLES.values()))
    rows = [{"task": experiment.task, **dict(zip(VARIABLES, one, strict=True))} for one in products]
    cells = []
    for seed in experiment.seeds:
        for row, paper_percent in itertools.zip_longest(rows, experiment.paper_percent):
            try:
                evaluations = _evaluations(experiment, row, seed)
            except InputError as error:
                raise InputError(f"Experiment '{experiment.name}': {error}") from None
            with_videos = seed == experiment.seeds[0] and row["shift"] in experiment.clips
            videos = {
                name: RecordVideo(one.policy, one.cameras, one.blind_slot, one.placement_seed, 1)
                for name, one in evaluations.items()
                if with_videos and name in ("unstitched", experiment.repairs[-1], "aligned")
            }
            cells.append(Cell(experiment.name, row, seed, paper_percent, evaluations, videos))
    return cells


def _evaluations(experiment: Experiment, row: dict[str, Any], seed: int) -> dict[str, Evaluate]:
    policies = _policies(experiment, row, seed)
    # The decoder's owner keeps the camera that it shares with the stitched policy.
    (base, donor), slot = (policies, 2) if row["decoder_from"] == 1 else (policies[::-1], 1)
    changed = (policies[0].cameras[0], policies[1].cameras[1])
    sim_setup(experiment.task, changed)
    repaired: dict[str, Stitch | Adapt | Restore] = {
        "plain": Stitch(base, donor, slot, plain=True),
        "aligned": Stitch(base, donor, slot, plain=False),
        "adapted": Adapt(
            base, base.data, donor.data, slot, changed[slot - 1], experiment.adapt_episodes, seed
        ),
        "restored": Restore(base, changed, seed),
    }
    trial = (seed + experiment.placement_offset, experiment.rollouts)
    return {
        "original": Evaluate(base, base.cameras, None, *trial),
        "blind": Evaluate(base, base.cameras, slot, *trial),
        "unstitched": Evaluate(base, changed, None, *trial),
        **{name: Evaluate(repaired[name], changed, None, *trial) for name in experiment.repairs},
    }


def _policies(experiment: Experiment, row: dict[str, Any], seed: int) -> list[Train]:
    recorded = tuple(experiment.demonstration_cameras or experiment.cameras)
    kept, moved = experiment.donor_cameras
    donor_cameras = (kept, moved + _SUFFIXES.get(row["shift"], f"+{row['shift']}"))
    for cameras in (recorded, experiment.cameras, donor_cameras):
        sim_setup(experiment.task, cameras)
    demonstrations = Collect(experiment.task, recorded, experiment.episodes)
    failed = round(experiment.episodes * (1 - row["anchor_success_percent"] / 100))
    failures = CollectFailures(demonstrations) if failed else None
    anchors = Anchors(demonstrations, row["anchors"], seed, failures, failed)
    preset = _preset(experiment, row)

    def train(number: int, cameras: tuple[str, ...], error_cm: float) -> Train:
        def seen(source: Collect | CollectFailures) -> Data:
            as_recorded = number == 1 and set(cameras) <= set(recorded)
            return source if as_recorded else Replay(source, tuple(sorted(cameras)), error_cm)

        return Train(
            seen(demonstrations),
            cameras,
            anchors,
            seen(failures) if failures else None,
            preset,
            experiment.decoder,
            experiment.steps,
            2 * seed + number,
        )

    return [train(1, experiment.cameras, 0.0), train(2, donor_cameras, row["replay_error_cm"])]


def _preset(experiment: Experiment, row: dict[str, Any]) -> Preset:
    preset = find_preset(experiment.preset)
    for name in experiment.recipe:
        require_choice("recipe key", name, preset.settings)
    values = asdict(preset) | experiment.recipe
    if isinstance(values["augment"], str):
        values["augment"] = [values["augment"]]
    preset = with_method(_typed(values), row["method"])
    _check_augmentations(preset)
    if experiment.shift_augmentation is not None:
        preset = replace(preset, shifted=experiment.shift_augmentation)
    if row["loss_weight"] is not None:
        preset = replace(preset, disentanglement=row["loss_weight"])
    # Typed again, so that 0 and 0.0 give one key.
    return _typed(asdict(preset))


def _check_augmentations(preset: Preset) -> None:
    if preset.overlays and "overlay" not in preset.augment:
        raise InputError("The recipe's overlays need `augment: overlay`. Add that, or drop them.")
    if set(preset.augment) - {SCENE}:
        # Imported here, so that other grids are checked without the wait for torch.
        from pes_models.augment.appearance import augmentations_named

        augmentations_named(preset.augment, preset.overlays, also=[SCENE])


def _typed(values: dict[str, Any]) -> Preset:
    try:
        return _PRESET.validate_python(values)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"The recipe's {problem['loc'][0]}: {problem['msg']}.") from None
