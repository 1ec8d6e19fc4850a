"""The rig's section for the teleop device."""

from typing import Annotated, Literal

from pes_ros.rig.values import AnyCase, RosName, Section


class Teleop(Section):
    """The device that sends `sensor_msgs/Joy`."""

    device: Annotated[Literal["gamepad", "spacemouse", "keyboard"], AnyCase] = "gamepad"
    topic: RosName = "joy"
