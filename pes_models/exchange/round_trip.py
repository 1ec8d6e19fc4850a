"""Gives back exactly the episodes that were exported, unless another tool has changed them."""

from contextlib import suppress

import numpy as np

from pes_models.dataset.episode import Episode, Setup
from pes_models.exchange.importer import FieldError, ImportOptions, checking_limits, reading
from pes_models.exchange.overrides import overridden_setup, with_setup
from pes_models.exchange.recording import RawEpisode, Recording, read_numbers
from pes_models.exchange.sidecar import NAME, unpack
from pes_models.files.limits import require_episode


class RoundTrip:
    """The way back from an export to the episodes that it was made from.

    `setup` is the exported one, with the cameras, size and task that the options ask for.
    """

    def __init__(self, recording: Recording, exported: Setup, options: ImportOptions) -> None:
        self.setup = overridden_setup(exported, options)
        self.camera_keys = recording.camera_keys(exported)
        spec = exported.actions
        scale = (spec.position_scale_m, spec.rotation_scale_rad)
        self.known = ImportOptions(actions="delta", action_scale=scale, rate_hz=spec.rate_hz)
        self._recording, self._exported = recording, exported
        self._changed: list[str] = []

    def exported_episode(self, raw: RawEpisode) -> Episode | None:
        """The episode without its images, or None if the file's own arrays now differ from it."""
        content = raw.sidecar()
        if content is not None:
            episode = unpack(content)
            with reading(NAME):
                shown = self._recording.exported(episode)
            if episode.setup == self._exported and all(
                # Other tools may store float32, which is no change.
                values.shape == (found := read_numbers(raw, key)).shape
                and np.allclose(found, values, rtol=0, atol=1e-6)
                for key, values in shown.items()
            ):
                return with_setup(episode, self.setup)
        self._changed.append(raw.name)
        return None

    def notes(self) -> list[str]:
        if not self._changed:
            return []
        return [
            f"Changed or added after the export, and so imported with new ids and no scene or "
            f"replay log: {', '.join(self._changed)}."
        ]


def find_round_trip(recording: Recording, options: ImportOptions) -> RoundTrip | None:
    """The recording's `RoundTrip`, or None if it is no export."""
    for raw in recording.episodes:
        with suppress(FieldError):
            content = raw.sidecar()
            if content is not None:
                setup = unpack(content).setup
                with checking_limits(NAME) as where:
                    require_episode(1, [camera.size for camera in setup.cameras], where)
                return RoundTrip(recording, setup, options)
    return None
