"""Reads the images and measured states of a robomimic file."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from pes_models.errors import InputError
from pes_models.exchange.conversion import convert
from pes_models.exchange.importer import EpisodeSource, ImportOptions
from pes_models.exchange.pixels import frame_size
from pes_models.exchange.recording import Recording
from pes_models.exchange.robomimic import writer
from pes_models.exchange.robomimic.demo_file import DemoFile
from pes_models.exchange.robomimic.environment import ENVIRONMENTS, HAND_FROM_SITE, PANDA_PADS_M
from pes_models.exchange.robomimic.writer import GRIPPER_JOINTS, POSITION, QUATERNION
from pes_models.robot.actions import ACTION_SIZE

_SITE_QUATERNION = f"{QUATERNION}_site"
_LIBERO_STATE = ("obs/ee_pos", "obs/ee_ori", "obs/gripper_states")


def cameras_in(file: DemoFile) -> dict[str, str]:
    """The key of each camera's frames, by its name, in alphabetical order."""
    keys = sorted(key for key, shape in file.shapes.items() if frame_size(shape))
    cameras: dict[str, str] = {}
    for key in keys:
        name = key.removeprefix("obs/").removesuffix("_image").removesuffix("_rgb")
        cameras[key if name in cameras else name] = key
    return cameras


def needs_rendering(file: DemoFile, options: ImportOptions) -> bool:
    """Whether the cameras must be drawn from the simulator's states."""
    cameras = cameras_in(file)
    if options.render is not None:
        return options.render
    shown = cameras and {*(options.cameras or ())} <= {*cameras, *cameras.values()}
    return not shown and bool(file.environment.robot) and "states" in file.shapes


def read_images(file: DemoFile, options: ImportOptions) -> EpisodeSource:
    """Open a file that has its own images for import."""
    environment, robot = file.environment, file.environment.robot
    widths = {key: (*shape, 1)[0] for key, shape in file.shapes.items() if len(shape) <= 1}
    _require_one_arm(file)
    known = _known(file, widths, options)
    on_hand = robot in ("Panda", "UR5e") and _SITE_QUATERNION not in (known.state or ())
    recording = Recording(
        path=file.path,
        episodes=file.demos,
        cameras=cameras_in(file),
        widths=dict(sorted(widths.items())),
        action_key="actions",
        known=known,
        exported=writer.arrays,
        camera_keys=writer.camera_keys,
        doubt=environment.doubt,
        robot=robot,
        keeps_orientation=environment.keeps_orientation,
        site_from_recorded=HAND_FROM_SITE if on_hand else None,
        targets_in_base=environment.targets_in_base,
        notes=[*file.notes, *_notes(file)],
    )
    return convert(recording, replace(options, render=None))


def _require_one_arm(file: DemoFile) -> None:
    robot, (width,) = file.environment.robot, file.shapes["actions"]
    if robot and "+" in robot:
        raise InputError(f"{file.path} has several arms ({robot}). Only one can be imported.")
    if file.environment.known.actions and width > ACTION_SIZE:
        raise InputError(
            f"'actions' in {file.path} has {width} columns, so its {robot} has a moving base or "
            "other parts. Only one fixed arm with a gripper can be imported."
        )


def _known(file: DemoFile, widths: Mapping[str, int], options: ImportOptions) -> ImportOptions:
    """What the environment says, and where the state is."""
    known, robot = file.environment.known, file.environment.robot
    quaternion = _SITE_QUATERNION if _SITE_QUATERNION in widths else QUATERNION
    drawable = bool(robot) and "states" in file.shapes
    render = "--render to take it from the simulator, or " if drawable else ""
    if options.state is not None:
        return known
    if {POSITION, quaternion, GRIPPER_JOINTS} <= widths.keys():
        state, rotation = (POSITION, quaternion, GRIPPER_JOINTS), "xyzw,rotvec"
    elif robot and {*_LIBERO_STATE} <= widths.keys():
        state, rotation = _LIBERO_STATE, "rotvec"
    elif drawable:
        raise InputError(
            f"{file.path} lacks the tool's pose or the gripper's opening. Give {render}"
            f"--state and --rotation to take it from these arrays: {', '.join(widths)}."
        )
    else:
        return known
    *pose, joints = state
    # In robosuite, only the Panda's finger joints are zero when its gripper is shut.
    if widths[joints] <= 2 and robot in (None, "Panda"):
        opening = (1.0, -PANDA_PADS_M) if robot else None
        return replace(known, state=state, rotation=rotation, opening=opening)
    if options.opening is None:
        raise InputError(
            f"{file.path} has the gripper's joints in '{joints}', not its opening. Give {render}"
            "--opening SCALE,OFFSET for metres = SCALE x first joint + OFFSET."
        )
    return replace(known, state=(*pose, f"{joints}[0]"), rotation=rotation)


def _notes(file: DemoFile) -> Iterator[str]:
    environment = file.environment
    if environment.upside_down:
        yield "Its images are stored upside down, and were turned upright."
    if environment.observed_after:
        yield (
            "LIBERO stores what was seen after each action, so each observation was paired with "
            "the next action."
        )
    stock = environment.known.task in ENVIRONMENTS
    if environment.robot and not stock and not file.has_models:
        yield "It has no model_file to place the robot's base, so positions keep the world frame."
