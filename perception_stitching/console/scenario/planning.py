"""Turns the start form's values into a scenario whose files are all in the console's folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from perception_stitching.console.folder import WorkFolder
from perception_stitching.console.scenario.allowed import PATHS, located
from pes_models.errors import InputError, require_choice
from pes_ros.bringup.arguments import DeployArguments
from pes_ros.bringup.description import describe
from pes_ros.bringup.scenarios import SCENARIOS, NodeSpec, plan
from pes_ros.bringup.supervisor import require_ros
from pes_ros.rig.loading import load_rig, shipped_rigs
from pes_ros.rig.schema import Rig


def rigs(folder: WorkFolder) -> list[dict[str, Any]]:
    """The folder's rigs, newest first, and then the shipped ones."""
    names = [item.name for item in folder.items() if item.kind == "rig"]
    shipped = sorted(shipped_rigs(), key=lambda n: (n[:3] != "sim", n))
    found = []
    for name in (*names, *shipped):
        entry: dict[str, Any] = {"name": name, "shipped": name in shipped}
        try:
            rig = load_rig(rig_file(folder, name))
            found.append(entry | {"simulated": rig.simulated, "task": rig.setup.task})
        except (InputError, OSError) as error:
            found.append(entry | {"problem": str(error)})
    return found


def planned(
    folder: WorkFolder, scenario: str, given: Mapping[str, Any]
) -> tuple[dict[str, Any], list[NodeSpec]]:
    """The scenario's description and nodes. Whatever is wrong with them raises InputError."""
    require_ros()
    fields = SCENARIOS[require_choice("scenario", scenario, SCENARIOS)][0].model_fields
    values = dict(given)
    if scenario == "deploy":
        values.setdefault("out", DeployArguments.model_fields["out"].default)
    for name in PATHS:
        if name in values:
            values[name] = located(folder, name, values[name])
        if values.get(name) == "" and name in fields and fields[name].is_required():
            raise InputError(f"Fill in '{name}'. {fields[name].description}")
    if "rig" in values or scenario != "sim":
        values["rig"] = str(rig_file(folder, str(values.get("rig", "sim"))))
    elif (folder.root / "sim").is_file() or Path("sim").is_file():
        raise InputError("A file called 'sim' hides the shipped rig. Name the rig.")
    about = describe(scenario, values)
    require_files_inside(folder, Rig.model_validate(about["rig_values"]))
    return about, plan(scenario, values)


def require_files_inside(folder: WorkFolder, rig: Rig) -> None:
    """Refuse a rig whose recordings or calibrations are outside the folder."""
    for camera in rig.cameras:
        for path in (camera.file, camera.intrinsics, camera.look_like, camera.hand_eye):
            if path:
                folder.path(path)


def rig_file(folder: WorkFolder, name: str) -> Path:
    """A shipped rig goes by its stem, or by its whole path, as a scenario's state gives it."""
    for shipped in shipped_rigs().values():
        if name in (shipped.stem, str(shipped), str(shipped.resolve())):
            return shipped
    if not (path := folder.path(name)).is_file():
        raise InputError(f"There is no rig '{name}' in the console's folder.")
    return path
