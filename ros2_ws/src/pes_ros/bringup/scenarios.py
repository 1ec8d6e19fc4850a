"""Each scenario is a pure function from a rig and its arguments to the nodes to start."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pes_calibration.restore.foreign_snapshot import foreign_snapshot
from pes_models.dataset.episode import Setup
from pes_models.errors import InputError, require_choice
from pes_models.files.foreign_folders import is_foreign
from pes_ros.bringup.arguments import (
    AnyArguments,
    Arguments,
    DeployArguments,
    RecordArguments,
    ReplayArguments,
    RestoreArguments,
    SimArguments,
    parse_arguments,
)
from pes_ros.bringup.network import dds_environment
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.loading import load_rig, rig_path
from pes_ros.rig.schema import Rig
from pes_ros.sessions.slots import framed_for, policy_cameras, trained_setup

# Before they end, these may have an episode of several GiB to write.
_WRITERS = ("recorder", "replay", "policy")
_WRITING_GRACE_S = 300.0
_TUNING = {
    # Thread pools that spin would take the cores from the other nodes.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    # glibc would otherwise map and fault in fresh pages for every image.
    "MALLOC_MMAP_THRESHOLD_": "33554432",
    "MALLOC_TRIM_THRESHOLD_": "67108864",
}


@dataclass(frozen=True)
class NodeSpec:
    """One process. Where there is a gate it comes first, as it is stopped first.

    Once told to stop, it has `grace_s` to end before it is killed. If it is not
    `essential`, the others go on without it.
    """

    executable: str
    name: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    remappings: tuple[tuple[str, str], ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    namespace: str = ""
    grace_s: float = 10.0
    essential: bool = True


def sim(rig: Rig, arguments: SimArguments) -> list[NodeSpec]:
    """The nodes of a simulated robot, and of a policy if one is given."""
    if not rig.simulated:
        raise InputError("The sim scenario cannot drive hardware. Leave out sim:=false.")
    return deploy(rig, arguments) if arguments.policy else _robot(rig, arguments)


def record(rig: Rig, arguments: RecordArguments) -> list[NodeSpec]:
    """The nodes for recording demonstrations."""
    return [*_robot(rig, arguments), _node("recorder", rig, arguments, "out")]


def replay(rig: Rig, arguments: ReplayArguments) -> list[NodeSpec]:
    """The nodes for replaying a dataset."""
    own = ReplayArguments.model_fields.keys() - Arguments.model_fields.keys()
    builder = _process(
        "anchor_builder", rig, arguments, {"datasets": [arguments.source, arguments.out]}
    )
    return [*_robot(rig, arguments), _node("replay", rig, arguments, *sorted(own)), builder]


def deploy(rig: Rig, arguments: DeployArguments) -> list[NodeSpec]:
    """This machine's nodes for running a policy."""
    if arguments.machine != "both" and not rig.network.spans_machines:
        raise InputError(
            f"machine:={arguments.machine} needs a rig that opts in to the network. "
            "List the other machine under network.peers."
        )
    if arguments.machine == "policy" and arguments.dry_run:
        raise InputError("dry_run:= belongs to the gate. Pass it with machine:=robot instead.")
    robot, policy = _robot(rig, arguments), [_policy(rig, arguments)]
    if arguments.monitor:
        robot.append(_node("replay", rig, arguments, "home"))
        own = ("policy", "policies", "restoration", "snapshot")
        policy.insert(0, _node("camera_monitor", rig, arguments, *own))
    return {"robot": robot, "policy": policy, "both": robot + policy}[arguments.machine]


def restore(rig: Rig, arguments: RestoreArguments) -> list[NodeSpec]:
    """It has no gate, as it has nothing to do with the arm."""
    own = {name: getattr(arguments, name) for name in ("rig", "restoration", "monitor")}
    nodes = [*_realsenses(rig, arguments), _process("restore", rig, arguments, own)]
    if arguments.markers:
        shown = {name: own[name] for name in ("rig", "restoration")}
        nodes.append(_process("markers", rig, arguments, shown))
    return nodes


SCENARIOS: dict[str, tuple[type[AnyArguments], Callable[[Rig, Any], list[NodeSpec]]]] = {
    "sim": (SimArguments, sim),
    "record": (RecordArguments, record),
    "replay": (ReplayArguments, replay),
    "deploy": (DeployArguments, deploy),
    "restore": (RestoreArguments, restore),
}


def plan(scenario: str, values: Mapping[str, object]) -> list[NodeSpec]:
    """Read the arguments and the rig, and give the scenario's nodes."""
    rig, arguments = resolve(scenario, values)
    planned = SCENARIOS[scenario][1](rig, arguments)
    if isinstance(arguments, DeployArguments) and _trained_setup(arguments):
        policy = Path(arguments.policy).expanduser()
        policy_cameras(policy, framed_for(policy, rig))
        if is_foreign(policy) and (arguments.monitor or arguments.blind or arguments.restoration):
            foreign_snapshot(policy)
    return planned


def resolve(scenario: str, values: Mapping[str, object]) -> tuple[Rig, AnyArguments]:
    """The rig, and the arguments with what they leave to a policy filled in."""
    kind, _ = SCENARIOS[require_choice("scenario", scenario, SCENARIOS)]
    arguments: AnyArguments = parse_arguments(kind, values)
    arguments = arguments.changed(rig=str(rig_path(arguments.rig)))
    if isinstance(arguments, RestoreArguments):
        return load_rig(arguments.rig), arguments
    if isinstance(arguments, SimArguments) and arguments.policy and "rig" not in values:
        setup = trained_setup(Path(arguments.policy).expanduser())
        arguments = arguments.changed(
            cameras=arguments.cameras or ",".join(setup.camera_names),
            task=arguments.task or setup.task,
            robot=arguments.robot or setup.robot or "",
        )
    trained = _trained_setup(arguments)
    views = arguments.cameras.split(",") if arguments.cameras else []
    if trained and views:
        views = _in_place_of(trained.camera_names, views)
        arguments = arguments.changed(cameras=",".join(views))
    rig = load_rig(arguments.rig, arguments.sim, views, arguments.task, arguments.robot)
    return rig, arguments


def _trained_setup(arguments: Arguments) -> Setup | None:
    """What the policy was trained with, if this machine is to run one and has it."""
    if not isinstance(arguments, DeployArguments) or arguments.machine == "robot":
        return None
    folder = Path(arguments.policy).expanduser()
    return trained_setup(folder) if arguments.policy and folder.is_dir() else None


def _in_place_of(trained: Sequence[str], views: Sequence[str]) -> list[str]:
    """Typed views that a policy does not know replace, in order, its cameras that are left out."""
    mentioned = {name for view in views for name in view.split("=")}
    missing = [name for name in trained if name not in mentioned]
    return [
        f"{view}={missing.pop(0)}" if missing and "=" not in view and view not in trained else view
        for view in views
    ]


def _robot(rig: Rig, arguments: Arguments) -> list[NodeSpec]:
    """The nodes that run beside the arm."""
    nodes = [_node("gate", rig, arguments, "dry_run")]
    if rig.simulated:
        if arguments.lockstep and arguments.dry_run:
            raise InputError("In lockstep only the arm's motion makes time pass. Drop dry_run.")
        nodes.append(_node("sim_bridge", rig, arguments, "seed"))
    elif arguments.lockstep or arguments.arm:
        raise InputError("lockstep:= and arm:= apply only in simulation. Add sim:=true.")
    else:
        nodes += _realsenses(rig, arguments)
    if arguments.teleop:
        nodes.append(_node("teleop", rig, arguments))
    if arguments.markers:
        own = ["restoration"] if isinstance(arguments, DeployArguments) else []
        nodes.append(_node("markers", rig, arguments, *own))
    return nodes


def _realsenses(rig: Rig, arguments: AnyArguments) -> list[NodeSpec]:
    cameras = () if rig.simulated else rig.cameras
    return [_realsense(rig, arguments, one) for one in cameras if one.serial or one.file]


def _realsense(rig: Rig, arguments: AnyArguments, camera: RigCamera) -> NodeSpec:
    node = _process("realsense", rig, arguments, {"rig": arguments.rig, "camera": camera.name})
    return replace(node, name=f"realsense_{camera.ros_name}")


def _policy(rig: Rig, arguments: DeployArguments) -> NodeSpec:
    own = ("policy", "out", "trials", "timeout_s", "blind", "backend", "home", "monitor")
    node = _node("policy", rig, arguments, *own, "restoration")
    return replace(node, parameters={**node.parameters, "exit_when_done": True})


def _node(executable: str, rig: Rig, arguments: Arguments, *own: str) -> NodeSpec:
    """A node that reads the rig, and gets the arguments in `own` as parameters."""
    names = ("rig", "sim", "lockstep", "cameras", "task", "robot", "arm", *own)
    return _process(executable, rig, arguments, {name: getattr(arguments, name) for name in names})


def _process(
    executable: str, rig: Rig, arguments: AnyArguments, parameters: Mapping[str, Any]
) -> NodeSpec:
    environment = dds_environment(rig.network) | _TUNING
    node = NodeSpec(executable, executable, parameters, (), environment, arguments.namespace)
    if executable == "markers":
        return replace(node, essential=False)
    return replace(node, grace_s=_WRITING_GRACE_S) if executable in _WRITERS else node
