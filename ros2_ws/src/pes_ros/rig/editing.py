"""Changes to a rig file that keep its comments and layout, and leave a rig that loads."""

import shutil
from collections.abc import Callable
from pathlib import Path

from pydantic import ValidationError

from pes_models.errors import InputError, require_choice
from pes_models.files.output import Output
from pes_models.files.output_kinds import OutputKind, any_content
from pes_models.files.yaml_edit import with_entry
from pes_models.files.yaml_file import read_model
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.schema import Rig

Crop = tuple[int, int, int, int]


def in_place(path: Path) -> Output:
    """Make it before reading the file. It then replaces no edit that was made in between."""
    return Output(path, OutputKind("a rig", any_content), force=True)


def write_edit(
    source: Path, output: Output, edit: Callable[[bytes], bytes], intended: Rig, by_hand: str
) -> None:
    """The edited `source` appears only once it reads back as `intended`."""
    with output.writing() as temporary:
        temporary.write_bytes(edit(source.read_bytes()))
        if output.path.is_file():
            shutil.copymode(output.path, temporary)
        if not _reads_as(temporary, intended):
            raise InputError(f"{source} cannot be edited safely. Put these in by hand:\n{by_hand}")


def camera_named(rig: Rig, name: str) -> RigCamera:
    """The rig's camera of that name."""
    cameras = {camera.name: camera for camera in rig.cameras}
    return cameras[require_choice("camera", name, cameras)]


def with_crop(rig: Rig, name: str, crop: Crop | None) -> Rig:
    """The rig with another crop for one camera. None is the central square."""
    try:
        new = camera_named(rig, name).changed(crop=crop)
        return rig.changed(cameras=[new if one.name == name else one for one in rig.cameras])
    except ValidationError as error:
        raise InputError(f"That is no crop. {error.errors()[0]['msg']}.") from None


def write_crop(path: Path, name: str, crop: Crop | None, replaced: Crop | None) -> None:
    """Set a camera's crop, if it still is the one that is to be `replaced`."""
    output, rig = in_place(path), read_model(path, Rig)
    camera = camera_named(rig, name)
    if camera.crop != replaced:
        raise InputError(
            f"The crop of camera '{name}' was changed in the meantime, so nothing was saved."
        )
    at = ("cameras", rig.cameras.index(camera))
    write_edit(
        path,
        output,
        lambda text: with_entry(text, at, "crop", crop),
        with_crop(rig, name, crop),
        f"crop: {list(crop) if crop else 'null'}",
    )


def _reads_as(path: Path, rig: Rig) -> bool:
    try:
        return read_model(path, Rig).model_dump() == rig.model_dump()
    except InputError:
        return False
