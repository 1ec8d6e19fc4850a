"""Gives back exactly the episodes that were exported, unless another tool has changed them."""

from contextlib import suppress

import numpy as np

from pes_models.dataset.episode import Episode, Setup
from pes_models.exchange.narrowing import narrowed, narrowed_setup
from pes_models.exchange.original import NAME, unpack
from pes_models.exchange.recording import Recording, Take, numbers
from pes_models.exchange.source import FieldError, ImportOptions, limited, reading
from pes_models.files.limits import require_episode


class Restorer:
    """`setup` is the exported one, with the cameras, size and task that the options ask for."""

    def __init__(self, recording: Recording, exported: Setup, options: ImportOptions) -> None:
        self.setup = narrowed_setup(exported, options)
        self.camera_keys = recording.camera_keys(exported)
        spec = exported.actions
        scale = (spec.position_scale_m, spec.rotation_scale_rad)
        self.known = ImportOptions(actions="delta", action_scale=scale, rate_hz=spec.rate_hz)
        self._recording, self._exported = recording, exported
        self._changed: list[str] = []

    def restore(self, take: Take) -> Episode | None:
        """The episode without its images, or None if the file's own arrays now differ from it."""
        content = take.original()
        if content is not None:
            episode = unpack(content)
            with reading(NAME):
                shown = self._recording.exported(episode)
            if episode.setup == self._exported and all(
                # Other tools may store float32, which is no change.
                values.shape == (found := numbers(take, key)).shape
                and np.allclose(found, values, rtol=0, atol=1e-6)
                for key, values in shown.items()
            ):
                return narrowed(episode, self.setup)
        self._changed.append(take.name)
        return None

    def notes(self) -> list[str]:
        if not self._changed:
            return []
        return [
            f"Changed or added after the export, and so imported with new ids and no scene or "
            f"replay log: {', '.join(self._changed)}."
        ]


def find_restorer(recording: Recording, options: ImportOptions) -> Restorer | None:
    """None unless the recording is an export."""
    for take in recording.takes:
        with suppress(FieldError):
            content = take.original()
            if content is not None:
                setup = unpack(content).setup
                with limited(NAME) as where:
                    require_episode(1, [camera.size for camera in setup.cameras], where)
                return Restorer(recording, setup, options)
    return None
