"""A rig as the Set up screen shows and changes it."""

from contextlib import suppress
from typing import Any

import cv2
import numpy as np

from perception_stitching.console.desk import Desk
from perception_stitching.console.folder import WorkFolder
from perception_stitching.console.scenario.planning import require_files_inside, rig_file
from pes_models.config.manifest import read_manifest
from pes_models.errors import InputError, require_choice
from pes_models.files.output import Output
from pes_models.files.output_kinds import RIG
from pes_ros.observation.preprocessor import ImagePreprocessor
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.editing import Crop, camera_named, with_crop, write_crop
from pes_ros.rig.loading import is_shipped, load_rig, shipped_rigs
from pes_ros.rig.schema import Rig
from pes_ros.sessions.slots import framed_for, slot_cameras


def copy_shipped(folder: WorkFolder, shipped: str, name: str) -> str:
    """Make a rig in the folder from a shipped one, and give its name."""
    source = shipped_rigs()[require_choice("shipped rig", shipped, shipped_rigs())]
    name = name.strip()
    path = folder.path(name if name.endswith((".yaml", ".yml")) else f"{name}.yaml")
    if any(part.startswith(".") for part in path.relative_to(folder.root).parts):
        raise InputError("Give the rig a name that does not begin with a dot.")
    if path.exists():
        raise InputError(f"{folder.name(path)} already exists. Choose another name.")
    Output(path, RIG).write(source.read_bytes())
    return str(folder.name(path))


class OpenRig:
    """A rig of the folder, or a shipped one, as its file is now.

    `scenario` describes the one that runs on it, if any does.
    """

    def __init__(self, desk: Desk, name: str) -> None:
        self._desk, self._name, self._path = desk, name, rig_file(desk.folder, name)
        self._running = desk.scenario
        about = self._running.about if self._running else None
        mine = about and about["arguments"]["rig"] == str(self._path)
        self._scenario = about if mine else None
        self._checkup = desk.setting_up.checkup(self._path)

    def look(self) -> dict[str, Any]:
        """Its facts and its checkup, or the `problem` that keeps it from loading."""
        facts = {"path": str(self._path), "shipped": is_shipped(self._path)}
        try:
            rig = self._load()
        except (InputError, OSError) as error:
            return facts | {"problem": str(error).replace(f"{self._desk.folder.root}/", "")}
        running = self._running
        gate = (running.link.state.get("gate") if running else None) or {}
        checkup = self._checkup.look(
            rig,
            # A check reads every frame, which a control loop should not have to make room for.
            paused=gate.get("mode") == "driving",
            scenario=self._scenario,
            may_open=not running or running.about["simulated"],
        )
        fields = {"name", "width", "height", "size", "crop"}
        return facts | {
            "simulated": rig.simulated,
            "running": bool(self._scenario),
            "rehearsed": self._is_rehearsed(rig),
            "cameras": [camera.model_dump(include=fields) for camera in rig.cameras],
            "workspace": rig.workspace and rig.workspace.model_dump(),
            "home": rig.home and rig.home.model_dump(),
            "checkup": checkup,
        }

    def picture(self, name: str) -> bytes:
        """The camera's newest frame, in the pixels that a crop counts, as JPEG."""
        camera = camera_named(self._load(), name)
        return _encoded(".jpg", ImagePreprocessor(camera).remapped(self._frame(camera)))

    def preview(self, name: str, crop: Crop | None) -> bytes:
        """What a policy would get of that frame, as PNG."""
        return _encoded(".png", self._policy_image(name, crop))

    def unfitted(self, name: str, crop: Crop | None) -> list[str]:
        """The folder's policies that fit the rig now, and would not with this crop."""
        rig, folder = self._load(), self._desk.folder
        new = with_crop(rig, name, crop)

        def fits(policy: str, rig: Rig) -> bool:
            with suppress(InputError, OSError):
                path = folder.whole(policy)
                return bool(slot_cameras(read_manifest(path).setup, framed_for(path, rig)))
            return False

        policies = [item.name for item in folder.items() if item.kind == "policy"]
        return [one for one in policies if fits(one, rig) and not fits(one, new)]

    def save_crop(self, name: str, crop: Crop | None, replaced: Crop | None) -> None:
        """Only one that works on the camera's own frame is saved."""
        rig = self._editable()
        camera = camera_named(rig, name)
        height, width, _ = self._frame(camera).shape
        if (width, height) != (camera.width, camera.height):
            raise InputError(
                f"Camera '{name}' gives {width}x{height} frames, but the rig says "
                f"{camera.width}x{camera.height}. A crop is in pixels, so correct that first."
            )
        self._policy_image(name, crop)
        write_crop(self._path, name, crop, replaced)

    def begin_lesson(self) -> None:
        if self._editable().simulated:
            raise InputError("Nobody can guide a simulated arm. Edit the file instead.")
        namespace = self._scenario["arguments"]["namespace"] if self._scenario else ""
        self._desk.setting_up.begin_lesson(self._name, self._path, namespace)

    def _load(self) -> Rig:
        rig = load_rig(self._path)
        require_files_inside(self._desk.folder, rig)
        return rig

    def _editable(self) -> Rig:
        if is_shipped(self._path):
            raise InputError(f"{self._path.stem} is a shipped rig. Make your own from it first.")
        if self._is_rehearsed(rig := self._load()):
            raise InputError("The simulator stands in for this rig's hardware. End that first.")
        return rig

    def _is_rehearsed(self, rig: Rig) -> bool:
        return bool(self._scenario and self._scenario["simulated"]) and not rig.simulated

    def _frame(self, camera: RigCamera) -> np.ndarray:
        if (png := self._checkup.frames.get(camera.name)) is None:
            raise InputError(f"Camera '{camera.name}' gives no picture. The checks say why.")
        return np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR))

    def _policy_image(self, name: str, crop: Crop | None) -> np.ndarray:
        camera = camera_named(with_crop(self._load(), name, crop), name)
        return ImagePreprocessor(camera).of_frame(self._frame(camera))[1]


def _encoded(suffix: str, rgb: np.ndarray) -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()
