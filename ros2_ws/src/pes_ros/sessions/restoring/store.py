"""Where a rig's accepted restorations are kept, for all of its policies and over restarts."""

import os
from pathlib import Path

import numpy as np

from pes_calibration.restore.picture import BEFORE_AND_AFTER, picture_png
from pes_calibration.restore.restoration import Restoration
from pes_calibration.restore.restoration_file import RESTORATION, write_restoration
from pes_models.files.output import Output
from pes_ros.rig.loading import is_shipped

_SUFFIX = ".restoration"
_MOST_TRIED = 10


class RestorationStore:
    """Numbered files in `RIG.restorations`. None is replaced: policies may need different ones."""

    def __init__(self, rig_file: Path) -> None:
        parent = rig_file.parent
        if is_shipped(rig_file) or not os.access(parent, os.W_OK):
            state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
            parent = state / "perception_stitching"
        self.folder = parent / f"{rig_file.stem}.restorations"

    def newest_first(self) -> list[Path]:
        files = (file for file in self.folder.glob(f"*{_SUFFIX}") if file.stem.isdecimal())
        return sorted(files, key=lambda file: -int(file.stem))[:_MOST_TRIED]

    def add(self, restoration: Restoration) -> Path:
        number = 1 + max((int(file.stem) for file in self.newest_first()), default=0)
        path = self.folder / f"{number}{_SUFFIX}"
        write_restoration(restoration, Output(path, RESTORATION))
        return path

    def write_picture(self, picture: np.ndarray) -> Path:
        path = self.folder / "before_and_after.png"
        Output(path, BEFORE_AND_AFTER, force=True).write(picture_png(picture))
        return path
