"""Imports a bag, or a folder of bags, as one episode for each."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from pes_models.dataset.episode import Episode, Setup
from pes_models.errors import InputError
from pes_models.exchange.importer import (
    DamagedEpisode,
    EpisodeSource,
    FieldError,
    Importer,
    ImportOptions,
    convert_or_skip,
)
from pes_models.exchange.overrides import chosen_cameras, overridden_setup
from pes_models.extras import require_extra
from pes_models.files.limits import require_input_size
from pes_ros.bags import round_trip
from pes_ros.bags.conversion import convert
from pes_ros.bags.storage.bag import Bag, open_bag
from pes_ros.bags.storage.discovery import Recording, find_recordings, holds_bags
from pes_ros.observation.assembler import Assembler
from pes_ros.rig.loading import load_rig

Convert = Callable[[Bag, list[str]], Episode]

_NAMES_SHOWN = 3


def open_bags(path: Path, options: ImportOptions) -> EpisodeSource:
    """Open a bag, or a folder of bags, for import."""
    options.require_only("a bag", "rig", "cameras", "size", "task", "actions")
    require_extra("bags", "Reading a bag", "rosbags", "mcap")
    if options.size is not None:
        require_input_size(options.size, "--size")
    with_rig = _with_rig(options.rig, options) if options.rig else None
    recordings = find_recordings(path)
    setup, to_episode = with_rig or _without_rig(path, recordings, options)
    notes: list[str] = []
    return EpisodeSource(
        setup, len(recordings), _episodes(path, recordings, to_episode, notes), notes=notes
    )


def _with_rig(name: str | Path, options: ImportOptions) -> tuple[Setup, Convert]:
    if options.actions not in (None, "absolute", "motion"):
        raise InputError(
            "A bag's commands are absolute poses. Leave --actions out, or pass --actions motion."
        )
    whole = load_rig(name)
    cameras = chosen_cameras(whole.cameras, options.cameras)
    if options.full_frames is False:
        cameras = [one.changed(full_frames=False) for one in cameras]
    rig = whole.changed(cameras=[one.changed(size=options.size or one.size) for one in cameras])
    setup = replace(rig.setup, task=options.task or rig.setup.task)
    Assembler(whole)  # Refuses a bad calibration file before any bag is read.

    def to_episode(bag: Bag, remarks: list[str]) -> Episode:
        if round_trip.is_export(bag):
            raise FieldError(
                None, "came from `pes export`, so it needs no rig. Import it without --rig"
            )
        return replace(convert(bag, rig, whole, options.actions == "motion", remarks), setup=setup)

    return setup, to_episode


def _without_rig(
    path: Path, recordings: list[Recording], options: ImportOptions
) -> tuple[Setup, Convert]:
    exported = _exported_setup(path, recordings)
    setup = overridden_setup(exported, options)

    def to_episode(bag: Bag, remarks: list[str]) -> Episode:
        episode = round_trip.without_images(bag)
        if episode.setup != exported:
            raise FieldError(None, "has another set-up than the first bag. Import it by itself")
        return round_trip.with_images(bag, episode, setup)

    return setup, to_episode


def _exported_setup(path: Path, recordings: list[Recording]) -> Setup:
    """That of the first bag that can be read."""
    failures = []
    for recording in recordings:
        try:
            with open_bag(recording.files) as bag:
                _require_messages(bag)
                if round_trip.is_export(bag):
                    return round_trip.without_images(bag).setup
                topics = ", ".join(sorted(bag.topics))
        except FieldError as error:
            failures.append(f"{recording.path}: {error}.")
            continue
        raise InputError(
            f"{path} needs a rig file, which says what its topics are. Pass --rig FILE "
            f"(see docs/data.md). {recording.path.name} has: {topics}."
        )
    raise InputError("\n".join(failures) or f"{path} holds no bags. Check the path.")


def _episodes(
    path: Path, recordings: list[Recording], to_episode: Convert, notes: list[str]
) -> Iterator[Episode | DamagedEpisode]:
    """A remark that many bags share becomes one note."""
    names_by_remark: dict[str, list[str]] = defaultdict(list)
    for recording in recordings:
        inside = recording.path != path and recording.path.is_relative_to(path)
        name = str(recording.path.relative_to(path)) if inside else "episode 0"
        remarks: list[str] = []
        yield convert_or_skip(path, name, partial(_read, recording, to_episode, remarks))
        for remark in dict.fromkeys(remarks):
            names_by_remark[remark].append(name)
    for remark, names in names_by_remark.items():
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        notes.append(f"{path}, {', '.join(names[:_NAMES_SHOWN])}{more}: {remark}.")


def _read(recording: Recording, to_episode: Convert, remarks: list[str]) -> Episode:
    with open_bag(recording.files) as bag:
        remarks += recording.remarks(bag)
        _require_messages(bag)
        return to_episode(bag, remarks)


def _require_messages(bag: Bag) -> None:
    if not bag.count:
        raise FieldError(None, "holds no messages")


BAG_IMPORTER = Importer("a ROS 2 bag in MCAP or SQLite, or a folder of bags", holds_bags, open_bags)
