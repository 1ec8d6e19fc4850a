"""The `name:=value` arguments of each scenario, for launch files and `pes up` alike."""

from collections.abc import Mapping
from typing import Annotated, Literal, TypeVar

from pydantic import Field, ValidationError

from pes_models.errors import InputError, require_choice
from pes_ros.rig.values import AnyCase, Section


class ConsoleArguments(Section):
    """The arguments that every scenario takes."""

    console: bool = Field(True, description="Serve the console, and print its link.")
    console_port: int = Field(0, ge=0, le=65535, description="0 is 8765, or else any free port.")
    console_host: str = Field(
        "127.0.0.1", description="This machine's address on the lab's network, for a tablet."
    )


class Arguments(ConsoleArguments):
    """The arguments of each scenario with a gate."""

    rig: str = Field("sim", description="The rig file, or the name of a shipped rig.")
    namespace: str = Field("", description="A namespace for all nodes.")
    sim: bool = Field(False, description="Rehearse a hardware rig against the simulator.")
    dry_run: bool = Field(False, description="Publish proposals only, and never move the arm.")
    lockstep: bool = Field(False, description="Simulation: run as fast as possible, repeatably.")
    cameras: str = Field("", description="Simulation: views in place of the rig's cameras.")
    task: str = Field("", description="Simulation: the task, in place of the rig's.")
    robot: str = Field("", description="Simulation: the robot, in place of the rig's.")
    seed: int = Field(0, ge=0, description="Simulation: chooses the placements.")
    arm: bool = Field(False, description="Simulation: arm the gate at start and for each scene.")
    teleop: bool = Field(True, description="Start the teleop node.")
    markers: bool = Field(True, description="Publish markers and located cameras, for RViz.")


class RecordArguments(Arguments):
    """The arguments of `record`."""

    out: str = Field(description="The dataset to record into. An existing one is added to.")


class ReplayArguments(Arguments):
    """The arguments of `replay`."""

    source: str = Field(description="The dataset to replay.")
    out: str = Field(description="The dataset for the replays. Episodes that it has are skipped.")
    episodes: int = Field(0, ge=0, description="Replay only the first so many. 0 is all.")
    only: str = Field("", description="Replay just these episodes, such as 3,17.")
    anchors: str = Field("", description="The source's anchor set. The arm settles at its steps.")
    guide_camera: str = Field("", description="The camera that did not change, for the guide.")
    home: bool = Field(True, description="Go home before each scene is set.")
    exit_when_done: bool = Field(False, description="End the scenario after the last episode.")


class DeployArguments(Arguments):
    """The arguments of `deploy`."""

    policy: str = Field(description="The policy folder: ours, or one with a policy.yaml.")
    out: str = Field("runs/trials", description="The dataset in which each trial is recorded.")
    trials: int = Field(0, ge=0, description="End after this many trials. 0 goes on for ever.")
    timeout_s: float = Field(0.0, ge=0, description="Per trial. 0 is the sim task's limit, or 30.")
    blind: int = Field(0, ge=0, description="A slot to blind, as a control. 0 is none.")
    backend: str = Field("auto", description="Inference: auto, onnx, int8, eager or cuda.")
    home: bool = Field(True, description="Go home before each trial.")
    monitor: bool = Field(True, description="Watch the cameras, and include replay for repairs.")
    policies: str = Field("", description="A folder of policies, searched for fitting encoders.")
    restoration: str = Field("", description="A file of `pes relocate`, used from the start.")
    snapshot: str = Field("", description="A snapshot of the old views, in place of the policy's.")
    machine: Annotated[Literal["both", "robot", "policy"], AnyCase] = Field(
        "both", description="With two machines, this one's part: robot or policy."
    )


class SimArguments(DeployArguments):
    """The arguments of `sim`, which are those of `deploy` with other defaults."""

    policy: str = Field(
        "", description="A policy to run. Task, robot and cameras default to its own."
    )
    out: str = Field("", description="A dataset in which to record each trial.")
    sim: bool = Field(True, description="Rehearse a hardware rig against the simulator.")
    home: bool = Field(False, description="Go home before each trial.")
    monitor: bool = Field(False, description="Watch the cameras, and include replay for repairs.")


class RestoreArguments(ConsoleArguments):
    rig: str = Field(description="The rig file. Only its cameras and network count.")
    restoration: str = Field(description="A file of `pes relocate`.")
    namespace: str = Field("", description="A namespace for all nodes.")
    monitor: bool = Field(True, description="Stop publishing if a camera moves again.")
    markers: bool = Field(True, description="Publish markers and located cameras, for RViz.")


AnyArguments = Arguments | RestoreArguments
Parsed = TypeVar("Parsed", bound=Section)


def parse_arguments(kind: type[Parsed], values: Mapping[str, object]) -> Parsed:
    """The values as `kind`. A wrong one raises InputError."""
    for name in values:
        require_choice("argument", name, kind.model_fields)
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        cause = "is needed" if problem["type"] == "missing" else f"is wrong. {problem['msg']}"
        raise InputError(f"{name}:= {cause}. {kind.model_fields[name].description}") from None
