"""Applies `--cameras`, `--size` and `--task` to episodes that come back from an export."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from pes_models.dataset.episode import Episode, Setup
from pes_models.errors import require_choice
from pes_models.exchange.importer import ImportOptions

AnyCamera = TypeVar("AnyCamera", bound=Any)

_GUIDE = "first_frame_"
_IMAGE_STAMPS = "image_stamps_s"


def chosen_cameras(cameras: Sequence[AnyCamera], names: Sequence[str] | None) -> list[AnyCamera]:
    """The cameras with these names, in that order, or all of them."""
    by_name = {camera.name: camera for camera in cameras}
    return [by_name[require_choice("camera", name, by_name)] for name in names or by_name]


def overridden_setup(exported: Setup, options: ImportOptions) -> Setup:
    """The exported set-up with the cameras, size and task that the options ask for."""
    options.require_only("an export, which has its own settings", "cameras", "size", "task")
    chosen = chosen_cameras(exported.cameras, options.cameras)
    cameras = tuple(replace(camera, size=options.size or camera.size) for camera in chosen)
    return replace(exported, cameras=cameras, task=options.task or exported.task)


def with_setup(episode: Episode, setup: Setup) -> Episode:
    """The episode under an overridden set-up.

    The extras that go by slot follow their cameras. The images are left to the caller.
    """
    if setup.camera_names == episode.setup.camera_names:
        return replace(episode, setup=setup)
    old = episode.extras
    indices = [episode.setup.camera_names.index(name) for name in setup.camera_names]
    extras = {key: one for key, one in old.items() if not key.startswith((_GUIDE, _IMAGE_STAMPS))}
    for slot, index in enumerate(indices, start=1):
        if (guide := old.get(f"{_GUIDE}{index + 1}")) is not None:
            extras[f"{_GUIDE}{slot}"] = guide
    stamps_s = old.get(_IMAGE_STAMPS)
    if stamps_s is not None and stamps_s.shape[1:] == (len(episode.setup.cameras),):
        extras[_IMAGE_STAMPS] = stamps_s[:, indices]
    return replace(episode, setup=setup, extras=extras)
