"""Makes episodes of a recording that has its own images."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from pes_models.dataset.episode import Episode, Setup
from pes_models.dataset.split import with_split
from pes_models.errors import InputError, require_choice
from pes_models.exchange import conventions
from pes_models.exchange.audit import Audit
from pes_models.exchange.depth import named_as_depth
from pes_models.exchange.labels import Labeller
from pes_models.exchange.pixels import stored_images
from pes_models.exchange.recording import Recording, Take, numbers
from pes_models.exchange.rotation_evidence import rotation_question
from pes_models.exchange.round_trip import Restorer, find_restorer
from pes_models.exchange.source import (
    Damaged,
    FieldError,
    ImportOptions,
    Source,
    attempt,
    limited,
    trajectory_id,
)
from pes_models.files.limits import require_episode
from pes_models.robot.geometry import Pose
from pes_models.robot.preprocess import DEFAULT_IMAGE_SIZE, Camera

SAMPLED_EPISODES = 20


def convert(recording: Recording, options: ImportOptions) -> Source:
    """Settle the conventions now, and convert each episode when it is taken."""
    restorer = find_restorer(recording, options)
    chosen = restorer or options.cameras or not all(map(named_as_depth, recording.cameras))
    if not (recording.cameras and chosen):
        raise InputError(
            f"{recording.path} has no colour images, which a policy needs, and no robosuite "
            "states to draw them from. Import a recording that has either. Depth cannot stand in."
        )
    conversion = _Conversion(recording, options, restorer)
    report = conversion.audit.report
    return Source(conversion.setup, len(recording.takes), conversion, report, conversion.notes)


class _Conversion:
    _labeller: Labeller

    def __init__(self, recording: Recording, given: ImportOptions, restorer: Restorer | None):
        self.notes = list(recording.notes)
        self._recording, self._restorer = recording, restorer
        self._turn = recording.site_from_recorded if given.state is None else None
        known = restorer.known.over(recording.known) if restorer else recording.known
        options = conventions.settled(str(recording.path), given, known)
        self._settle(options)
        if restorer:
            self.setup, self._keys = restorer.setup, restorer.camera_keys
            self._labeller = replace(self._labeller, spec=self.setup.actions)
        else:
            self.setup, self._keys = self._new_setup(options), recording.cameras
            self._check_sample(options, given)
        self.audit = Audit(self._labeller.kind)

    def __iter__(self) -> Iterator[Episode | Damaged]:
        for take in self._recording.takes:
            yield attempt(self._recording.path, take.name, partial(self._episode, take))
        self.notes += [*self.audit.notes(), *(self._restorer.notes() if self._restorer else ())]

    def _settle(self, options: ImportOptions) -> None:
        recording, key = self._recording, self._recording.action_key
        described = {
            name: ", ".join(recording.column_names.get(name, ())) or f"{width} columns"
            for name, width in recording.widths.items()
        }
        width = recording.widths[key]
        questions = conventions.state_questions(options, described)
        questions += conventions.action_questions(options, key, width, recording.doubt)
        conventions.ask(str(recording.path), questions)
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
            for take in self._recording.takes:
                with suppress(FieldError):
                    yield self._values(take)

        if sample := list(islice(readable(), SAMPLED_EPISODES)):
            state, labeller, named = self._state, self._labeller, given.rotation is None
            questions = conventions.unit_questions(options, state, labeller, sample)
            # robosuite's own arrays have the form that its source gives them.
            certain = self._recording.robot and named and given.state is None
            if not certain and (doubt := rotation_question(state, labeller, sample, named)):
                questions.append(doubt)
            conventions.ask(str(self._recording.path), questions)

    def _values(self, take: Take) -> tuple[np.ndarray, np.ndarray]:
        """The state's columns and the actions."""
        widths, key = self._recording.widths, self._labeller.key
        actions = numbers(take, key, widths[key])
        if (at := self._recording.gripper_column) is not None:
            actions = np.column_stack([np.delete(actions, at, axis=1), actions[:, at]])
        return self._state.values(
            lambda one: numbers(take, one, widths[one], len(actions))
        ), actions

    def _episode(self, take: Take) -> Episode:
        restored = self._restorer.restore(take) if self._restorer else None
        episode = restored or self._converted(take)
        episode = replace(episode, images=self._images(take, len(episode)))
        if not restored:
            episode = self.audit.clipped(episode)
        return episode if take.held_out is None else with_split(episode, take.held_out)

    def _converted(self, take: Take) -> Episode:
        values, actions = self._values(take)
        base_m = take.base_m()
        pose = self._state.pose(values) - np.pad(base_m, (0, 4))
        if self._turn:
            pose = np.array([(Pose.from_array(row) @ self._turn).as_array() for row in pose])
        origin_m = np.zeros(3) if self._recording.targets_in_base else base_m
        target, labels = self._labeller.label(actions, pose, origin_m)
        stamps_s, states = take.stamps_s(), take.identity()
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
            success=take.success(),
        )

    def _images(self, take: Take, steps: int) -> Mapping[str, np.ndarray]:
        with limited(self._labeller.key) as where:
            require_episode(steps, [camera.size for camera in self.setup.cameras], where)
        images = {}
        for camera in self.setup.cameras:
            # An export's frames are cropped already.
            key, whole = self._keys[camera.name], replace(camera, crop=None)
            images[camera.name] = stored_images(take.frames(key), whole, steps, key)
        return images
