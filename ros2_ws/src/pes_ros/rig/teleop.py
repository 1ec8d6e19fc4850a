"""The rig's section for the teleop device, and each device's usual layout."""

from typing import Annotated, Any, Literal

from pydantic import model_validator
from typing_extensions import Self

from pes_models.robot.bounds import Bounds
from pes_ros.rig.values import AnyCase, RosName, Section

Index = Annotated[int, Bounds(0, 255)]


class Motion(Section):
    """What drives one direction: `axis`, plus the button `plus`, less the button `minus`."""

    axis: Index | None = None
    plus: Index | None = None
    minus: Index | None = None
    scale: Annotated[float, Bounds(-5, 5, "of full scale")] = 1.0


class Axes(Section):
    """The sticks for moving along, and then about, the base frame's x, y and z."""

    x: Motion = Motion()
    y: Motion = Motion()
    z: Motion = Motion()
    roll: Motion = Motion()
    pitch: Motion = Motion()
    yaw: Motion = Motion()


class Buttons(Section):
    """The index of each button in a `Joy` message."""

    deadman: Index = 0
    gripper: Index | None = None
    start: Index | None = None
    accept: Index | None = None
    reject: Index | None = None
    home: Index | None = None
    arm: Index | None = None
    stop: Index | None = None


_IN_ORDER = {name: {"axis": index} for index, name in enumerate(Axes.model_fields)}
_LAYOUTS: dict[str, dict[str, dict[str, Any]]] = {
    "gamepad": {
        "axes": {
            "x": {"axis": 1},
            "y": {"axis": 0},
            "z": {"axis": 3},
            "roll": {"plus": 14, "minus": 13},
            "pitch": {"plus": 11, "minus": 12},
            "yaw": {"axis": 2},
        },
        "buttons": {
            "deadman": 9,
            "gripper": 10,
            "start": 2,
            "accept": 0,
            "reject": 1,
            "home": 3,
            "arm": 6,
            "stop": 4,
        },
    },
    "spacemouse": {"axes": _IN_ORDER, "buttons": {"deadman": 0, "gripper": 1}},
    "keyboard": {
        "axes": _IN_ORDER,
        "buttons": {name: index for index, name in enumerate(Buttons.model_fields)},
    },
}


class Teleop(Section):
    """The device that sends `sensor_msgs/Joy`. `axes` and `buttons` amend its usual layout."""

    device: Annotated[Literal["gamepad", "spacemouse", "keyboard"], AnyCase] = "gamepad"
    topic: RosName = "joy"
    speed_m_s: Annotated[float, Bounds(0.001, 2, "m/s")] = 0.15
    turn_rad_s: Annotated[float, Bounds(0.01, 4, "rad/s")] = 0.6
    dead_zone: Annotated[float, Bounds(0, 0.9, "of full scale")] = 0.1
    axes: Axes = Axes()
    buttons: Buttons = Buttons()

    @model_validator(mode="before")
    @classmethod
    def _start_from_the_usual_layout(cls, values: Any) -> Any:
        values = {} if values is None else values
        if not isinstance(values, dict):
            return values
        layout = _LAYOUTS.get(str(values.get("device", "gamepad")).lower(), {})
        given = {key: values.get(key) or {} for key in layout}
        return values | {
            key: layout[key] | own for key, own in given.items() if isinstance(own, dict)
        }

    @model_validator(mode="after")
    def _one_job_per_button(self) -> Self:
        jobs = list(self.buttons)
        jobs += [(name, index) for name, one in self.axes for index in (one.plus, one.minus)]
        taken: dict[int, str] = {}
        for name, index in jobs:
            if index in taken:
                raise ValueError(
                    f"button {index} is both '{taken[index]}' and '{name}'. "
                    "Give one of them another number, or null"
                )
            if index is not None:
                taken[index] = name
        return self
