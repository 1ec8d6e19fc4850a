"""The replay node."""

from std_msgs.msg import String

from pes_models.errors import InputError
from pes_ros import topics
from pes_ros.nodes.base.session_node import SessionNode
from pes_ros.sessions.replaying import Replaying, ReplayPlan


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
            ("guide_camera", "", "The camera that did not change, for the guide image."),
        ):
            self.setting(name, default, description, live=True)
        self._replaying: Replaying | None = None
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
