"""Imports the states of a robosuite or robomimic file, drawn under any cameras."""

import xml.etree.ElementTree as ET
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pes_models.dataset.episode import Episode, Setup
from pes_models.errors import InputError, require_choice
from pes_models.exchange import conventions
from pes_models.exchange.importer import (
    DamagedEpisode,
    EpisodeSource,
    FieldError,
    ImportOptions,
    checking_limits,
)
from pes_models.exchange.label_check import LabelCheck
from pes_models.exchange.labels import Labeller
from pes_models.exchange.recording import read_numbers
from pes_models.exchange.robomimic.demo_file import Demo, DemoFile
from pes_models.exchange.robomimic.environment import ENVIRONMENTS, model_vector
from pes_models.exchange.robomimic.reader import cameras_in
from pes_models.files.limits import require_episode
from pes_models.robot.preprocess import DEFAULT_IMAGE_SIZE, Camera
from pes_sim.raw_demonstration import RawDemonstration
from pes_sim.tasks import TASKS, sim_setup

VERSIONS = ("1.4", "1.5")
DEFAULT_CAMERAS = ("frontview", "agentview")
_FIXED_BODIES = ("robot0_base", "table", "bin1", "bin2")
_UNEVEN_S = 1e-4


def draw_states(file: DemoFile, options: ImportOptions) -> EpisodeSource:
    """The file's episodes, drawn as they are read. Most faults are refused before MuJoCo loads."""
    options.require_only(
        "states that are drawn", "cameras", "size", "render", "actions", "action_scale", "reference"
    )
    setup = _setup(file, options)
    width = file.shapes["actions"][0]
    read = [_demonstration(file, demo, setup, width) for demo in file.demos]
    periods_s = [
        np.median(np.diff(raw.states[:, 0]))
        for raw in read
        if isinstance(raw, RawDemonstration) and len(raw.states) > 1
    ]
    environment, known = file.environment, file.environment.known
    if periods_s and (period_s := float(np.median(periods_s))) > _UNEVEN_S:
        # robosuite's raw files leave the rate out.
        known = replace(known, rate_hz=round(1 / period_s, 3))
    options = conventions.merge_options(str(file.path), options, known)
    questions = conventions.action_questions(options, "actions", width, environment.doubt)
    conventions.require_answers(str(file.path), questions)
    labeller = conventions.labeller(options, "actions", width)
    labeller = replace(labeller, keeps_orientation=environment.keeps_orientation)
    setup = replace(setup, actions=labeller.spec)
    label_check, notes = LabelCheck(labeller.kind), list(file.notes)

    def episodes() -> Iterator[Episode | DamagedEpisode]:
        for one in _drawn(file, setup, labeller, read):
            yield one if isinstance(one, DamagedEpisode) else label_check.clipped(one)
        notes.extend(label_check.notes())

    return EpisodeSource(setup, len(read), episodes(), label_check.report, notes)


def _setup(file: DemoFile, options: ImportOptions) -> Setup:
    environment = file.environment
    if not environment.robot or "states" not in file.shapes:
        raise InputError(f"{file.path} has no robosuite states to draw. Leave out --render.")
    tasks = {name: task for task, (name, _) in ENVIRONMENTS.items()}
    try:
        require_choice("robosuite version", environment.version, VERSIONS)
        task = tasks[require_choice("robosuite environment", environment.name, tasks)]
        setup = sim_setup(task, options.cameras or DEFAULT_CAMERAS, environment.robot)
    except InputError as error:
        own = ", ".join(cameras_in(file))
        remedy = (
            f"The file's own images need no drawing: {own}."
            if own
            else "For another scene or robot, add images with robomimic's dataset_states_to_obs.py."
        )
        raise InputError(f"The states of {file.path} cannot be drawn. {error} {remedy}") from error
    size = options.size or DEFAULT_IMAGE_SIZE
    return replace(setup, cameras=tuple(Camera(name, size) for name in setup.camera_names))


def _demonstration(
    file: DemoFile, demo: Demo, setup: Setup, width: int
) -> RawDemonstration | DamagedEpisode:
    task = TASKS[setup.task]
    try:
        actions = read_numbers(demo, "actions", width)
        with checking_limits("actions") as where:
            require_episode(len(actions), [camera.size for camera in setup.cameras], where)
        states, model = read_numbers(demo, "states", steps=len(actions)), demo.model()
        if model is None:
            raise FieldError("model_file", "is missing")
        sizes_m = {
            box: model_vector(model, "geom", f"{box}_g0", "size") for box in task.half_sizes_m
        }
        if not all(0 < side_m < 1 for size_m in sizes_m.values() for side_m in size_m):
            raise FieldError("model_file", f"has boxes of the half sizes {sizes_m}")
        bodies = {body.get("name", "") for body in model.iter("body")}
        return RawDemonstration(
            name=demo.name,
            held_out=demo.held_out,
            states=states,
            actions=actions,
            joints=[
                (part.get("name", ""), part.get("type", "hinge" if part.tag == "joint" else "free"))
                for part in model.iter()
                if part.tag in ("joint", "freejoint")
            ],
            half_sizes_m=sizes_m,
            fixtures={name: _pose(model, f"{name}_main") for name in task.fixtures},
            body_positions_m={
                body: model_vector(model, "body", body, "pos") for body in bodies & {*_FIXED_BODIES}
            },
        )
    except FieldError as error:
        return error.in_episode(file.path, demo.name)


def _pose(model: ET.Element, body: str) -> list[float]:
    w, *axis = model_vector(model, "body", body, "quat", "1 0 0 0")
    return [*model_vector(model, "body", body, "pos"), *axis, w]


def _drawn(
    file: DemoFile,
    setup: Setup,
    labeller: Labeller,
    read: Sequence[RawDemonstration | DamagedEpisode],
) -> Iterator[Episode | DamagedEpisode]:
    yield from (one for one in read if isinstance(one, DamagedEpisode))
    if whole := [one for one in read if isinstance(one, RawDemonstration)]:
        from pes_sim.state_playback import StatePlayback
        from pes_sim.workers import map_in_worlds

        job = StatePlayback(file.path, labeller, file.environment.targets_in_base)
        yield from map_in_worlds(setup, job, whole)
