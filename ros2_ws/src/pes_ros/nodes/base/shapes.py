"""The markers that RViz draws. Each has a namespace of its own, by which RViz can hide it."""

from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise, product

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from pes_models.robot.geometry import Pose
from pes_ros.nodes.base.messages import pose_message
from pes_ros.rig.values import Workspace

Line = tuple[Sequence[float], Sequence[float]]
_COLOURS = {
    "workspace": (0.6, 0.66, 0.73),
    "home": (0.6, 0.66, 0.73),
    "tool": (0.24, 0.86, 0.59),
    "target": (1.0, 0.77, 0.37),
    "cameras": (0.37, 0.69, 1.0),
}
_LINE_M = 0.004
# What is no longer published must not go on looking live.
_LIFETIME = Duration(sec=1)
# Two fingers that close along x and point along z, with the tool between their tips.
_FINGERS = [(-0.03, 0, 0), (-0.03, 0, -0.04), (0.03, 0, -0.04), (0.03, 0, 0)]
_GRIPPER = [*pairwise(_FINGERS), ((0, 0, -0.04), (0, 0, -0.09))]
_PICTURE = [(-0.04, -0.03, 0.06), (0.04, -0.03, 0.06), (0.04, 0.03, 0.06), (-0.04, 0.03, 0.06)]
_CAMERA = [*pairwise([*_PICTURE, _PICTURE[0]]), *(((0, 0, 0), corner) for corner in _PICTURE)]


def box(workspace: Workspace, frame: str) -> Marker:
    """The workspace's twelve edges."""
    corners = product(*zip(workspace.min_m, workspace.max_m, strict=True))
    edges = [
        (one, other)
        for one, other in combinations(corners, 2)
        if sum(a != b for a, b in zip(one, other, strict=True)) == 1
    ]
    return _lines("workspace", edges, Pose(), frame)


def gripper(name: str, pose: Pose, frame: str) -> Marker:
    """The `tool`, its `target` or `home`."""
    return _lines(name, _GRIPPER, pose, frame)


def camera(number: int, pose: Pose, frame: str) -> Marker:
    """A pyramid that opens the way that an optical frame looks."""
    marker = _lines("cameras", _CAMERA, pose, frame)
    marker.id = number
    return marker


def _lines(name: str, lines: Iterable[Line], pose: Pose, frame: str) -> Marker:
    # With a stamp of zero RViz takes the newest tf, which also suits a simulator's clock.
    placed = pose_message(pose, 0.0, frame)
    red, green, blue = _COLOURS[name]
    marker = Marker(header=placed.header, ns=name, type=Marker.LINE_LIST, pose=placed.pose)
    marker.points = [Point(x=float(x), y=float(y), z=float(z)) for one in lines for x, y, z in one]
    marker.color = ColorRGBA(r=red, g=green, b=blue, a=1.0)
    marker.scale.x, marker.lifetime = _LINE_M, _LIFETIME
    return marker
