"""The markers node: the tool, its target, the workspace and the located cameras, for RViz."""

import math
import os
import time
from contextlib import ExitStack
from pathlib import Path

from std_msgs.msg import String
from visualization_msgs.msg import Marker, MarkerArray

from pes_calibration.restore.restoration_file import read_restoration
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros import topics
from pes_ros.control.commands import GateStatus
from pes_ros.nodes.base import shapes
from pes_ros.nodes.base.messages import json_of
from pes_ros.nodes.base.node import OK, RigNode
from pes_ros.nodes.base.pose_source import PoseSource
from pes_ros.nodes.base.qos import sensor_qos
from pes_ros.nodes.base.static_tf import StaticTf
from pes_ros.observation.located import in_base, located_cameras
from pes_ros.observation.poses import PoseReport
from pes_ros.observation.restored import on_rig
from pes_ros.timer import PeriodicTimer

_PERIOD_S = 0.05
_UNWATCHED_PERIOD_S = 0.5
_FRESH_S = 1.0


class MarkersNode(RigNode):
    """It listens to the arm and the gate only while the markers have a subscriber.

    It does so best effort and at low priority, so that it can hold nobody up.
    """

    def __init__(self) -> None:
        os.nice(10)
        super().__init__("markers")
        given = self.setting("restoration", "", "A file of `pes relocate`, used from the start.")
        self._markers = self.create_publisher(MarkerArray, topics.MARKERS, 1)
        self._tf = StaticTf(self, self.rig.arm)
        self._timer = PeriodicTimer(_PERIOD_S)
        self._listening: ExitStack | None = None
        self._report: tuple[float, PoseReport | None] = (-math.inf, None)
        self._status: tuple[float, String | None] = (-math.inf, None)
        self._restoration: tuple[str, float] | None = None
        self._fixed: list[Marker] = []
        self._locate(given)
        self.subscribe_json(topics.CAMERA_VERDICT, topics.CameraVerdict, self._on_verdict)
        self.report(OK, f"Publishing {topics.MARKERS} for whoever subscribes", log=False)

    def poll(self) -> float:
        if self._timer.due():
            watched = self._markers.get_subscription_count() > 0
            self._timer.period_s = _PERIOD_S if watched else _UNWATCHED_PERIOD_S
            if watched:
                self._listening = self._listening or self._listen()
                self._markers.publish(MarkerArray(markers=[*self._fixed, *self._moving()]))
            elif self._listening:
                self._listening.close()
                self._listening = None
        return self._timer.remaining_s()

    def _listen(self) -> ExitStack:
        listening, qos = ExitStack(), sensor_qos(lockstep=False)
        poses = PoseSource(self, self.rig.arm, self._on_pose, qos, self.rig.simulated)
        statuses = self.create_subscription(String, topics.GATE_STATUS, self._on_status, qos)
        listening.callback(poses.close)
        listening.callback(self.destroy_subscription, statuses)
        return listening

    def _on_pose(self, report: PoseReport) -> None:
        self._report = (time.monotonic(), report)

    def _on_status(self, message: String) -> None:
        self._status = (time.monotonic(), message)

    def _moving(self) -> list[Marker]:
        since_s, arm, poses = time.monotonic() - _FRESH_S, self.rig.arm, {}
        (reported_s, report), (told_s, status) = self._report, self._status
        # In lockstep, time stands still while nothing drives.
        fresh = self.lockstep or reported_s > since_s
        if report and fresh and not arm.frames.problem(report.pose, report.frame):
            poses["tool"] = arm.frames.tool_from_report(report.pose)
        if status and told_s > since_s and (target := json_of(status, GateStatus).target):
            poses["target"] = Pose.from_array(target)
        return [shapes.gripper(name, pose, arm.base_frame) for name, pose in poses.items()]

    def _on_verdict(self, verdict: topics.CameraVerdict) -> None:
        self._locate(verdict.restoration.file if verdict.restoration else "")

    def _locate(self, restoration: str) -> None:
        """A later restoration may take an earlier one's path."""
        path = Path(restoration).expanduser()
        version = (restoration, path.stat().st_mtime if path.is_file() else 0.0)
        if version == self._restoration:
            return
        self._restoration, rig, frame = version, self.rig, self.rig.arm.base_frame
        try:
            found = on_rig(read_restoration(path), rig) if restoration else None
            frames = located_cameras(rig, found)
        except (InputError, OSError) as error:
            self.get_logger().warning(f"The cameras are not shown: {error}")
            frames = {}
        self._tf.publish(frames)
        poses = in_base(frames).values()
        self._fixed = [shapes.camera(number, pose, frame) for number, pose in enumerate(poses)]
        if rig.workspace:
            self._fixed.append(shapes.box(rig.workspace, frame))
        if rig.home:
            self._fixed.append(shapes.gripper("home", rig.home.pose, frame))


NODE = MarkersNode
