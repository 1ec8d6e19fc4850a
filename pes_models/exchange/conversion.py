"""Makes episodes of a recording that has its own images."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from pes_models.dataset.episode import INTERVENTION, Episode, Setup
from pes_models.dataset.full_frames import FrameCompressor, FullFrames, room_for_frames
from pes_models.dataset.split import with_split
from pes_models.errors import InputError, require_choice
from pes_models.exchange import conventions
from pes_models.exchange.depth import named_as_depth
from pes_models.exchange.importer import (
    DamagedEpisode,
    EpisodeSource,
    FieldError,
    ImportOptions,
    checking_limits,
    convert_or_skip,
    trajectory_id,
)
from pes_models.exchange.label_check import LabelCheck
from pes_models.exchange.labels import Labeller
from pes_models.exchange.pixels import stored_images
from pes_models.exchange.recording import RawEpisode, Recording, read_numbers
from pes_models.exchange.rotation_check import rotation_question
from pes_models.exchange.round_trip import RoundTrip, find_round_trip
from pes_models.files.limits import require_episode
from pes_models.robot.geometry import Pose
from pes_models.robot.preprocess import DEFAULT_IMAGE_SIZE, Camera

SAMPLED_EPISODES = 20


def convert(recording: Recording, options: ImportOptions) -> EpisodeSource:
    """Settle the conventions now, and convert each episode when it is taken."""
    round_trip = find_round_trip(recording, options)
    chosen = round_trip or options.cameras or not all(map(named_as_depth, recording.cameras))
    if not (recording.cameras and chosen):
        raise InputError(
            f"{recording.path} has no colour images, which a policy needs, and no robosuite "
            "states to draw them from. Import a recording that has either. Depth cannot stand in."
        )
    conversion = _Conversion(recording, options, round_trip)
    report = conversion.label_check.report
    return EpisodeSource(
        conversion.setup, len(recording.episodes), conversion, report, conversion.notes
    )


class _Conversion:
    _labeller: Labeller

    def __init__(self, recording: Recording, given: ImportOptions, round_trip: RoundTrip | None):
        self.notes = list(recording.notes)
        self._recording, self._round_trip = recording, round_trip
        self._turn = recording.site_from_recorded if given.state is None else None
        known = round_trip.known.over(recording.known) if round_trip else recording.known
        options = conventions.merge_options(str(recording.path), given, known)
        self._settle(options)
        self._keeps_frames = given.full_frames is not False and not round_trip
        if round_trip:
            self.setup, self._keys = round_trip.setup, round_trip.camera_keys
            self._labeller = replace(self._labeller, spec=self.setup.actions)
        else:
            self.setup, self._keys = self._new_setup(options), recording.cameras
            self._check_sample(options, given)
        self.label_check = LabelCheck(self._labeller.kind)

    def __iter__(self) -> Iterator[Episode | DamagedEpisode]:
        for raw in self._recording.episodes:
            yield convert_or_skip(self._recording.path, raw.name, partial(self._episode, raw))
        self.notes += [
            *self.label_check.notes(),
            *(self._round_trip.notes() if self._round_trip else ()),
        ]

    def _settle(self, options: ImportOptions) -> None:
        recording, key = self._recording, self._recording.action_key
        described = {
            name: ", ".join(recording.column_names.get(name, ())) or f"{width} columns"
            for name, width in recording.widths.items()
        }
        width = recording.widths[key]
        questions = conventions.state_questions(options, described)
        questions += conventions.action_questions(options, key, width, recording.doubt)
        conventions.require_answers(str(recording.path), questions)
        self._state = conventions.state_columns(options, recording.widths)
        labeller = conventions.labeller(options, key, width)
        self._labeller = replace(labeller, keeps_orientation=recording.keeps_orientation)

    def _new_setup(self, options: ImportOptions) -> Setup:
        recording, size = self._recording, options.size or DEFAULT_IMAGE_SIZE
        names = self._camera_names(options.cameras)
        require_episode(1, [size] * len(names), str(recording.path))
        cameras = tuple(Camera(name, size) for name in dict.fromkeys(names))
        quality = "full" if recording.robot else None
        task = options.task or "imported"
        return Setup(task, cameras, self._labeller.spec, recording.robot, quality)

    def _camera_names(self, asked: Sequence[str] | None) -> list[str]:
        cameras = self._recording.cameras
        if asked is None:
            self.notes += [
                f"'{key}' is named as depth, and was left out. If it is colour, give --cameras."
                for key in filter(named_as_depth, cameras.values())
            ]
            return [name for name, key in cameras.items() if not named_as_depth(key)]
        by_key = {key: name for name, key in cameras.items()}
        names = [name if name in cameras else by_key.get(name, name) for name in asked]
        for name in names:
            if name not in cameras and (named_as_depth(name) or name in self._recording.not_colour):
                raise InputError(
                    f"'{name}' is depth, or has one channel, and a policy needs colour. "
                    f"Choose among these cameras: {', '.join(cameras)}."
                )
        return [require_choice("camera", name, cameras) for name in names]

    def _check_sample(self, options: ImportOptions, given: ImportOptions) -> None:
        def readable() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            for raw in self._recording.episodes:
                with suppress(FieldError):
                    yield self._values(raw)

        if sample := list(islice(readable(), SAMPLED_EPISODES)):
            state, labeller, named = self._state, self._labeller, given.rotation is None
            questions = conventions.unit_questions(options, state, labeller, sample)
            # robosuite's own arrays have the form that its source gives them.
            certain = self._recording.robot and named and given.state is None
            if not certain and (doubt := rotation_question(state, labeller, sample, named)):
                questions.append(doubt)
            conventions.require_answers(str(self._recording.path), questions)

    def _values(self, raw: RawEpisode) -> tuple[np.ndarray, np.ndarray]:
        """The state's columns and the actions."""
        widths, key = self._recording.widths, self._labeller.key
        actions = read_numbers(raw, key, widths[key])
        if (at := self._recording.gripper_column) is not None:
            actions = np.column_stack([np.delete(actions, at, axis=1), actions[:, at]])
        return self._state.values(
            lambda one: read_numbers(raw, one, widths[one], len(actions))
        ), actions

    def _episode(self, raw: RawEpisode) -> Episode:
        exported = self._round_trip.exported_episode(raw) if self._round_trip else None
        episode = exported or self._converted(raw)
        episode = self._with_images(episode, raw)
        if not exported:
            episode = self.label_check.clipped(episode)
        return episode if raw.held_out is None else with_split(episode, raw.held_out)

    def _converted(self, raw: RawEpisode) -> Episode:
        values, actions = self._values(raw)
        base_m = raw.base_m()
        pose = self._state.pose(values) - np.pad(base_m, (0, 4))
        if self._turn:
            pose = np.array([(Pose.from_array(row) @ self._turn).as_array() for row in pose])
        origin_m = np.zeros(3) if self._recording.targets_in_base else base_m
        target, labels = self._labeller.label(actions, pose, origin_m)
        stamps_s, states = raw.stamps_s(), raw.sim_states()
        if stamps_s is None:
            stamps_s = np.arange(len(actions)) * self.setup.actions.period_s
        return Episode(
            id=trajectory_id(actions, values if states is None else states),
            setup=self.setup,
            images={},
            stamps_s=stamps_s,
            pose=pose,
            gripper_width_m=self._state.width_m(values),
            target=target,
            action=labels,
            success=raw.success(),
            extras=self._interventions(raw, len(actions)),
        )

    def _interventions(self, raw: RawEpisode, steps: int) -> dict[str, np.ndarray]:
        """LeRobot's DAgger recordings have this column too."""
        if self._recording.widths.get(INTERVENTION) != 1:
            return {}
        marks = read_numbers(raw, INTERVENTION, 1, steps)[:, 0] != 0
        return {INTERVENTION: marks} if marks.any() else {}

    def _with_images(self, episode: Episode, raw: RawEpisode) -> Episode:
        steps, cameras = len(episode), self.setup.cameras
        with checking_limits(self._labeller.key) as where:
            require_episode(steps, [camera.size for camera in cameras], where)
        images = {}
        full_frames: dict[str, FullFrames] = {}
        for camera in cameras:
            # An export's frames are cropped already.
            key, whole = self._keys[camera.name], replace(camera, crop=None)
            room_bytes = room_for_frames(steps, cameras) / len(cameras)
            full = FrameCompressor([camera] if self._keeps_frames else [], room_bytes)
            images[camera.name] = stored_images(raw.frames(key), whole, steps, key, full)
            full_frames |= full.finished()
            if full.overflowed:
                self.notes.append(f"{raw.name} is too long to keep the full frames of '{key}'.")
        return replace(episode, images=images, full_frames=full_frames)
