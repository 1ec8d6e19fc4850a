"""The link between the camera monitor's restoration flow and the graph."""

import time
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import String

from pes_calibration.restore.snapshot import Snapshot
from pes_calibration.restore.snapshot_folder import read_snapshot
from pes_models.errors import InputError
from pes_models.files.foreign_folders import is_foreign
from pes_ros import topics
from pes_ros.control.stops.backlog import Backlog
from pes_ros.nodes.base.messages import image_message, json_message
from pes_ros.nodes.base.node import RigNode
from pes_ros.nodes.base.qos import EVENTS, LATEST
from pes_ros.nodes.base.rgbd_feed import DepthFeed, SnapshotFeed
from pes_ros.observation.assembler import Assembler
from pes_ros.observation.live_snapshot import STILL_FRAMES
from pes_ros.rig.loading import rig_path
from pes_ros.sessions.restoring.attempt import Attempt
from pes_ros.sessions.restoring.fit import misfit
from pes_ros.sessions.restoring.flow import RestorationFlow
from pes_ros.sessions.restoring.store import RestorationStore
from pes_ros.sessions.restoring.watch import RestoredWatch


class RestorationLink:
    """It outlives each policy's `flow`."""

    def __init__(self, node: RigNode, assembler: Assembler) -> None:
        self.flow: RestorationFlow | None = None
        self.trial_running = self.replay_under_way = False
        self._node, self._assembler = node, assembler
        given = node.setting("restoration", "", "A file of `pes relocate`, used from the start.")
        old = node.setting("snapshot", "", "A snapshot of the old views, in place of the policy's.")
        self._given, self._old = (Path(one).expanduser() if one else None for one in (given, old))
        self._store = RestorationStore(rig_path(node.get_parameter("rig").value))
        if self._old:
            read_snapshot(self._old)  # A bad one is refused now, and not when it is needed.
        self._is_first = True
        self._feed: SnapshotFeed | None = None
        self._depths = DepthFeed(node, assembler.cameras)
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._backlog = Backlog(node.after_waiting_messages)
        self._told: topics.RestorationStatus | None = None
        self._statuses = node.create_publisher(String, topics.RESTORATION, LATEST)
        self._pictures = node.create_publisher(Image, "~/before_and_after", LATEST)
        node.subscribe_json("policy/status", topics.SessionStatus, self._on_trials)
        node.subscribe_json("replay/status", topics.SessionStatus, self._on_replay)
        node.create_subscription(String, topics.BUTTONS, self._on_button, EVENTS)
        node.create_trigger("accept", lambda: self._present().accept())
        node.create_trigger("reject", lambda: self._present().reject())
        node.create_trigger("relocate", lambda: self._present().try_again())

    def begin(self, policy: Path, watch: RestoredWatch) -> None:
        """With the given restoration, which must suit the first policy, or a stored one."""
        self.end()
        source, adaptable = self._old or policy, not is_foreign(policy)
        flow = RestorationFlow(self, self._node.rig, watch, self._store, source, adaptable)
        if not (self._given and flow.use_file(self._given)):
            if self._given and self._is_first:
                raise misfit(self._given, str(policy))
            for problem in flow.use_stored():
                self._node.get_logger().warning(f"Passed over a stored restoration: {problem}")
        self.flow, self._is_first = flow, False

    def end(self) -> None:
        if self.flow:
            self.flow.close()
        self.flow = None

    def poll(self) -> None:
        status = self.flow.status if self.flow else topics.RestorationStatus()
        if status.phase == "proposed":
            self._backlog.mark(time.monotonic())
        if status.phase == "restored" and self._told and self._told.phase == "proposed":
            self._given = None  # What was accepted since outranks it.
        if status != self._told:
            self._told = status
            self._statuses.publish(json_message(status))
            if status.phase in ("idle", "restored") and status.message:
                self._node.get_logger().info(status.message)

    def depths_mm(self, cameras: Collection[str], stamp_s: float) -> dict[str, np.ndarray]:
        return self._depths.depths_mm(cameras, stamp_s)

    def snapshot(self) -> Snapshot | None:
        node = self._node
        feed = self._feed = self._feed or SnapshotFeed(node, node.rig, node.now, STILL_FRAMES)
        if not feed.is_done:
            return None
        cameras = feed.cameras()
        self.abandon_snapshot()
        slots = self._present().watch.trained
        if problems := [problem for name, problem in feed.problems.items() if name in slots]:
            raise InputError(" ".join(problems))
        return Snapshot(cameras, True, *self._assembler.tool_state() or (None, None))

    def abandon_snapshot(self) -> None:
        if self._feed:
            self._feed.close()
        self._feed = None

    def in_background(self, work: Callable[[], Attempt]) -> Future[Attempt]:
        return self._worker.submit(work)

    def show(self, picture: np.ndarray) -> None:
        self._pictures.publish(image_message(picture, time.time(), "before_and_after"))

    def _present(self) -> RestorationFlow:
        if self.flow is None:
            raise InputError("The camera monitor has no policy yet.")
        return self.flow

    def _on_trials(self, status: topics.SessionStatus) -> None:
        self.trial_running = status.phase == "running"

    def _on_replay(self, status: topics.SessionStatus) -> None:
        self.replay_under_way = status.phase not in ("idle", "finished")

    def _on_button(self, message: String) -> None:
        try:
            if self.flow:
                self.flow.press(message.data, self._backlog.wait_s(time.monotonic()))
        except (InputError, OSError) as error:
            self._node.get_logger().warning(f"{message.data} refused: {error}")
