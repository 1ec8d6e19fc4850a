"""The recorder node."""

from sensor_msgs.msg import JointState

from pes_models.errors import InputError
from pes_ros import topics
from pes_ros.nodes.base.messages import command_of
from pes_ros.nodes.base.qos import EVENTS
from pes_ros.nodes.base.session_node import SessionNode
from pes_ros.sessions.recording import Recording


class RecorderNode(SessionNode):
    """Records demonstrations into a dataset."""

    def __init__(self) -> None:
        super().__init__("recorder")
        self.setting("out", "", "The dataset to record into. An existing one is added to.")
        if (out := self.path_setting("out")) is None:
            raise InputError("The recorder needs a dataset folder. Set the parameter `out`.")
        self._recording = Recording(self, out)
        self.create_subscription(JointState, topics.GATE_COMMAND, self._on_command, EVENTS)
        self.create_trigger("start", self._start)
        self.create_trigger("save", self._save)
        self.create_trigger("discard", self._discard)
        self.begin(self._recording)

    def _start(self) -> str:
        self.press("start", "waiting")
        if self.status.phase != "running":
            raise InputError(f"{self.status.message}.")
        return self.status.message

    def _save(self) -> str:
        episodes = self._recording.episodes
        self.press("accept", "running", "ended")
        if self._recording.episodes == episodes:
            raise InputError(self._recording.outcome)
        return self._recording.outcome

    def _discard(self) -> str:
        if self.status.phase in ("running", "ended"):
            self.press("reject", "running", "ended")
        else:
            self._recording.set_last_aside()
        return self._recording.outcome

    def _on_command(self, message: JointState) -> None:
        if command := command_of(message):
            self._recording.on_command(command)


NODE = RecorderNode
