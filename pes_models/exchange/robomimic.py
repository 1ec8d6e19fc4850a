"""Reads the images and measured states of a robomimic file."""

from dataclasses import replace

from pes_models.errors import InputError
from pes_models.exchange import robomimic_export
from pes_models.exchange.conversion import convert
from pes_models.exchange.demo_file import DemoFile
from pes_models.exchange.pixels import frame_size
from pes_models.exchange.recording import Recording
from pes_models.exchange.robomimic_export import FINGERS, POSITION, QUATERNION
from pes_models.exchange.robosuite import HAND_FROM_SITE, PANDA_PADS_M
from pes_models.exchange.source import ImportOptions, Source

_SITE_QUATERNION = f"{QUATERNION}_site"


def cameras_in(file: DemoFile) -> dict[str, str]:
    """The key of each camera's frames, by its name, in alphabetical order."""
    keys = sorted(key for key, shape in file.shapes.items() if frame_size(shape))
    return {key.removeprefix("obs/").removesuffix("_image"): key for key in keys}


def needs_rendering(file: DemoFile, options: ImportOptions) -> bool:
    """Whether the cameras must be drawn from the simulator's states."""
    cameras = cameras_in(file)
    if options.render is not None:
        return options.render
    shown = cameras and {*(options.cameras or ())} <= {*cameras, *cameras.values()}
    return not shown and bool(file.environment.robot) and "states" in file.shapes


def read_images(file: DemoFile, options: ImportOptions) -> Source:
    environment, robot = file.environment, file.environment.robot
    widths = {key: (*shape, 1)[0] for key, shape in file.shapes.items() if len(shape) <= 1}
    quaternion = _SITE_QUATERNION if _SITE_QUATERNION in widths else QUATERNION
    known = replace(environment.known, rotation="xyzw,rotvec")
    if {POSITION, quaternion, FINGERS} <= widths.keys():
        fingers = FINGERS if widths[FINGERS] <= 2 else f"{FINGERS}[0]"
        known = replace(known, state=(POSITION, quaternion, fingers))
        if robot == "Panda" and fingers == FINGERS:
            known = replace(known, opening=(1.0, -PANDA_PADS_M))
        elif fingers != FINGERS and options.state is None and options.opening is None:
            raise InputError(
                f"{file.path} has the gripper's joint angles in '{FINGERS}', not its opening. "
                "Give --render to take it from the simulator, or --opening SCALE,OFFSET for "
                "metres = SCALE x first angle + OFFSET."
            )
    if robot and "+" in robot:
        raise InputError(f"{file.path} has several arms ({robot}). Only one can be imported.")
    on_hand = quaternion == QUATERNION and robot in ("Panda", "UR5e")
    recording = Recording(
        path=file.path,
        takes=file.demos,
        cameras=cameras_in(file),
        widths=dict(sorted(widths.items())),
        action_key="actions",
        known=known,
        exported=robomimic_export.arrays,
        camera_keys=robomimic_export.camera_keys,
        doubt=environment.doubt,
        robot=robot,
        keeps_orientation=environment.keeps_orientation,
        site_from_recorded=HAND_FROM_SITE if on_hand else None,
        targets_in_base=environment.targets_in_base,
        notes=file.notes,
    )
    return convert(recording, replace(options, render=None))
