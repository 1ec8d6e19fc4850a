"""Where the calibration commands get their views of a board: a folder, a rig or a topic."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import ValidationError

from pes_calibration.board.detection import BoardFinder
from pes_calibration.board.still_views import StillViews
from pes_calibration.board.view_folder import read_views, write_views
from pes_calibration.board.views import MIN_VIEWS, View
from pes_models.errors import InputError, require_choice
from pes_models.files.output import Output
from pes_models.files.output_kinds import VIEWS
from pes_models.progress import Progress
from pes_ros.bringup.network import dds_environment
from pes_ros.bringup.supervisor import require_ros
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.loading import load_rig
from pes_ros.rig.schema import Network, Rig

if TYPE_CHECKING:
    from pes_ros.nodes.clients.calibration_feed import CalibrationFeed

Fit = TypeVar("Fit")
_LIVE_LIMIT_S = 900.0
_FURTHER_VIEWS = 3


@dataclass(frozen=True)
class BoardSource:
    """A source of views: a `folder` that the rig and camera describe, or else the live camera."""

    folder: Path | None
    rig: Rig | None
    camera: RigCamera | None

    def solve(
        self,
        finder: BoardFinder,
        fit: Callable[[Sequence[View]], Fit],
        progress: Progress,
        *,
        arm: bool,
        count: int,
        save: Output | None,
    ) -> tuple[Fit, list[str]]:
        """The fit, and the images without a board. Live, a refusal asks for further views."""
        if self.folder:
            views, missed = read_views(self.folder, finder, arm, progress)
            try:
                return fit(views), missed
            except InputError as error:
                unseen = f" The board was not found in {len(missed)} images." if missed else ""
                raise InputError(f"{error}{unseen}") from None
        picker, wanted = StillViews(finder, arm), count

        def enough() -> bool:
            nonlocal wanted
            progress("Hold the board still in new poses", len(picker.views), wanted)
            if len(picker.views) < wanted:
                return False
            try:
                fit(picker.views)
            except InputError as error:
                logging.getLogger(__name__).warning("Go on, or end with Ctrl-C. %s", error)
                wanted += _FURTHER_VIEWS
                return False
            return True

        assert self.camera
        with open_feed(self.rig) as feed:
            progress("Hold the board still in new poses", 0, wanted)
            watched_arm = self.rig.arm if arm and self.rig else None
            feed.watch(self.camera, watched_arm, picker, enough, _LIVE_LIMIT_S)
        if not picker.views:
            raise InputError(f"No view was taken: {picker.hint}.")
        if save:
            write_views(save, picker.views, picker.frames)
        return fit(picker.views), []

    def saved_views(
        self, out: str | Path, count: int, save: str | Path | None, force: bool
    ) -> Output | None:
        """The output for --save. It refuses now what would fail after the board was shown."""
        if count < MIN_VIEWS:
            raise InputError(f"--views is {count}, but calibration needs at least {MIN_VIEWS}.")
        if save and self.folder:
            raise InputError("--save keeps live views. Leave it out when reading a folder.")
        return Output(save, VIEWS, force, [out]) if save else None


def board_source(
    folder: str | Path | None, rig: str | Path | None, camera: str | None, topic: str | None = None
) -> BoardSource:
    """The source that a command's options name."""
    if topic is not None:
        if folder or rig:
            raise InputError("Give --topic without a folder and without --rig.")
        try:
            return BoardSource(None, None, RigCamera(name=camera or "camera", topic=topic))
        except ValidationError:
            raise InputError(f"'{topic}' is not a topic's name, as /camera/image_raw is.") from None
    if rig is None:
        if folder is None:
            raise InputError("Give a folder of images, or --rig and --camera to watch a camera.")
        return BoardSource(Path(folder), None, RigCamera(name=camera) if camera else None)
    loaded = load_rig(rig)
    cameras = {own.name: own for own in loaded.cameras}
    if camera is None and len(cameras) > 1:
        raise InputError(f"Choose one of the rig's cameras with --camera: {', '.join(cameras)}.")
    name = require_choice("camera", camera or next(iter(cameras)), cameras)
    return BoardSource(Path(folder) if folder else None, loaded, cameras[name])


def open_feed(rig: Rig | None) -> CalibrationFeed:
    """Join the rig's graph, or without a rig the one that the environment describes."""
    require_ros()
    from pes_ros.nodes.clients.calibration_feed import CalibrationFeed

    if rig:
        return CalibrationFeed(dds_environment(rig.network))
    return CalibrationFeed(
        {key: os.getenv(key, value) for key, value in dds_environment(Network()).items()}
    )
