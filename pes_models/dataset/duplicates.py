"""Episodes that a dataset holds more than once."""

from collections.abc import Hashable, Mapping
from pathlib import Path

from pes_models.dataset.episode import Episode
from pes_models.dataset.stored_images import StoredImages
from pes_models.dataset.verified_arrays import array_checksum


def content_key(episode: Episode) -> Hashable:
    """A key that is equal for stored episodes with the same content, whatever their ids."""
    assert isinstance(episode.images, StoredImages)
    arrays = (episode.pose, episode.gripper_width_m, episode.action)
    return (episode.usable, *episode.images.checksums.values(), *map(array_checksum, arrays))


def repeat_warnings(episodes: Mapping[Path, Episode]) -> list[str]:
    """A sentence for each usable episode that a later one overrides, or that repeats another."""
    usable = {file: episode for file, episode in episodes.items() if episode.usable}
    last = {episode.source_id: file for file, episode in usable.items()}
    first: dict[Hashable, Path] = {}
    warnings = []
    for file, episode in usable.items():
        if (later := last[episode.source_id]) != file:
            warnings.append(f"{file} feeds nothing: {later} holds the same trajectory, and counts.")
        elif (earlier := first.setdefault(content_key(episode), file)) != file:
            warnings.append(f"{file} repeats {earlier} under another id, so it counts twice.")
    return warnings
