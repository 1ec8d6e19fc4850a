"""The replay node."""

import re

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import String

from pes_models.errors import InputError
from pes_ros import topics
from pes_ros.nodes.base.messages import image_message, json_message
from pes_ros.nodes.base.qos import LATEST
from pes_ros.nodes.base.session_node import SessionNode
from pes_ros.sessions.replaying import Replaying, ReplayPlan
from pes_ros.timer import PeriodicTimer

_ADVICE_LOG_S = 2.0


class ReplayNode(SessionNode):
    """Replays a dataset under the rig's cameras.

    It starts at once if `source` is set. Otherwise set the parameters, and call `start`.
    """

    def __init__(self) -> None:
        super().__init__("replay", source="replay")
        self._home_first = self.setting("home", True, "Go home before each scene is set.")
        for name, default, description in (
            ("source", "", "The dataset to replay."),
            ("out", "", "The dataset for the replays. Episodes that it has are skipped."),
            ("episodes", 0, "Replay only the first so many. 0 is all."),
            ("only", "", "Replay just these episodes, such as 3,17, even if `out` has them."),
            ("anchors", "", "An anchor set of the source. The arm settles at its steps."),
            ("guide_camera", "", "The camera that did not change, for the guide."),
        ):
            self.setting(name, default, description, live=True)
        self._replaying: Replaying | None = None
        self._changed_cameras: tuple[str, ...] = ()
        self._guide = self.create_publisher(Image, "~/guide", 1)
        self._guide_statuses = self.create_publisher(String, topics.GUIDE_STATUS, LATEST)
        self._advised: topics.GuideStatus | None = None
        self._logged, self._log_timer = "", PeriodicTimer(_ADVICE_LOG_S)
        self.subscribe_json(topics.CAMERA_VERDICT, topics.CameraVerdict, self._on_verdict)
        self.create_trigger("start", self._start)
        self.create_trigger("cancel", self._cancel)
        self.create_trigger("confirm", lambda: self.press("start", "waiting"))
        self.create_trigger("point", lambda: self.press("accept", "waiting"))
        self.create_trigger("reject", self._reject)
        self.subscribe_json(topics.RESTORATION, topics.RestorationStatus, self._on_restoration)
        if self.path_setting("source"):
            self._start()

    def poll(self) -> float:
        if self.gate.source == "policy" and not self.running:
            # From here on, the reject button is meant for the policy's trials.
            self._replaying = None
        return super().poll()

    def show_guide(
        self, status: topics.GuideStatus, image: np.ndarray | None, stamp_s: float
    ) -> None:
        if image is not None:
            self._guide.publish(image_message(image, stamp_s, "guide"))
        if status != self._advised:
            self._advised = status
            self._guide_statuses.publish(json_message(status))
        line = f"Episode {status.episode}: {status.message}"
        # A figure may change with every frame.
        words = re.sub(r"\d+\.\d", "", line)
        if self.status.phase == "waiting" and words != self._logged and self._log_timer.due():
            self._logged = words
            self.get_logger().info(line)

    def _on_verdict(self, verdict: topics.CameraVerdict) -> None:
        restored = verdict.restoration.cameras if verdict.restoration else ()
        self._changed_cameras = (*restored, *(fault.camera for fault in verdict.faults))

    def _on_restoration(self, status: topics.RestorationStatus) -> None:
        """From here on, the reject button is meant for that."""
        if status.phase == "proposed" and not self.running:
            self._replaying = None

    def _on_button(self, message: String) -> None:
        if message.data == "reject" and self._replaying and self.status.phase != "running":
            try:
                self._replaying.reject_last()
            except (InputError, OSError) as error:
                self.get_logger().warning(f"Nothing was rejected: {error}")
        else:
            super()._on_button(message)

    def _start(self) -> str:
        if self.running:
            raise InputError("A replay is under way. Cancel it first.")
        source, out = self.path_setting("source"), self.path_setting("out")
        if source is None or out is None:
            raise InputError("Set the parameters `source` and `out` first.")
        only = self.get_parameter("only").value
        try:
            numbers = tuple(int(number) for number in only.split(",")) if only else ()
        except ValueError:
            raise InputError(f"`only` takes episode numbers such as 3,17, not '{only}'.") from None
        plan = ReplayPlan(
            source,
            out,
            count=self.get_parameter("episodes").value,
            only=numbers,
            anchors=self.path_setting("anchors"),
            guide_camera=self.get_parameter("guide_camera").value,
            home_first=self._home_first,
            changed_cameras=self._changed_cameras,
        )
        self._replaying = Replaying(self, plan)
        self.begin(self._replaying)
        return "started"

    def _cancel(self) -> str:
        self.end()
        return "cancelled"

    def _reject(self) -> str:
        if self._replaying is None or self.status.phase == "running":
            return self.press("reject", "running")
        self._replaying.reject_last()
        return self._replaying.outcome


NODE = ReplayNode
