"""What `pes info` says and draws of a dataset."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from perception_stitching.reports.episode_pictures import (
    MAX_SHEET_EPISODES,
    Clip,
    contact_sheet,
    write_video,
)
from perception_stitching.reports.health import listing, replay_error, timing
from perception_stitching.reports.trial_table import trial_table
from pes_models.dataset.duplicates import repeat_warnings
from pes_models.dataset.episode import Episode, Setup
from pes_models.dataset.folder import (
    REMOVED_FOLDER,
    damage_error,
    episode_paths,
    read_episodes,
    snapshot_warnings,
    stored_snapshots,
)
from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.output_kinds import PICTURE, VIDEO
from pes_models.files.video import require_png, require_video, write_png
from pes_models.progress import Progress


def report_dataset(
    path: Path,
    sheet: Path | None,
    video: Path | None,
    only: Sequence[int] | None,
    force: bool,
    progress: Progress,
) -> tuple[Setup, dict[str, Any]]:
    """The set-up and the figures of the sound episodes, of which there must be one."""
    if sheet:
        require_png(sheet)
    if video:
        require_video(video)
    picture = Output(sheet, PICTURE, force, [path]) if sheet else None
    video_output = Output(video, VIDEO, force, [path]) if video else None
    _require_positions(path, only, sheet, video)
    by_file, damaged = read_episodes(path, with_images=True, progress=progress)
    if not by_file:
        raise damage_error(damaged)
    files, episodes = episode_paths(path), list(by_file.values())
    # A recorder may have added an episode meanwhile.
    files = [file for file in files if file in by_file or file in damaged]
    setup = episodes[0].setup
    clips = [Clip(at, files[at], by_file.get(files[at])) for at in only or range(len(files))]
    if picture:
        with picture.writing() as temporary:
            write_png(contact_sheet(clips, setup, progress), temporary)
    if video_output:
        with video_output.writing() as temporary:
            write_video(clips, setup, temporary, progress)
    counted = [one for one in episodes if not (one.cut_short or one.assisted)]
    return setup, {
        "episodes": len(episodes),
        "steps": sum(map(len, episodes)),
        "successes": sum(episode.success is True for episode in counted),
        "failures": sum(episode.success is False for episode in counted),
        "assisted": sum(episode.assisted for episode in episodes),
        "trials": trial_table(by_file),
        **timing(by_file),
        **replay_error(episodes),
        "damaged": [{"file": str(file), "problem": text} for file, text in damaged.items()],
        "removed": len(episode_paths(path / REMOVED_FOLDER)),
        "full_frames": _full_frames(episodes),
        "snapshots": len(stored_snapshots(episodes)),
        "warnings": repeat_warnings(by_file) + snapshot_warnings(episodes),
        "files": listing(files, by_file),
        "sheet": sheet and str(sheet),
        "video": video and str(video),
    }


def _full_frames(episodes: Sequence[Episode]) -> list[dict[str, Any]]:
    counts = Counter(
        (camera, frames.width, frames.height)
        for episode in episodes
        for camera, frames in episode.full_frames.items()
    )
    return [
        {"camera": camera, "width": width, "height": height, "episodes": count}
        for (camera, width, height), count in counts.items()
    ]


def _require_positions(
    path: Path, only: Sequence[int] | None, sheet: Path | None, video: Path | None
) -> None:
    count = len(episode_paths(path))
    if only and not (sheet or video):
        raise InputError("--only chooses the episodes to draw. Add --sheet or --video.")
    if outside := [position for position in only or () if not 0 <= position < count]:
        raise InputError(f"{path} has no episode {outside[0]}. Choose from 0 to {count - 1}.")
    if sheet and len(only or range(count)) > MAX_SHEET_EPISODES:
        raise InputError(
            f"A contact sheet holds up to {MAX_SHEET_EPISODES} episodes, and {path} has {count}. "
            f"Choose some, as with --only 0-{MAX_SHEET_EPISODES - 1}."
        )
