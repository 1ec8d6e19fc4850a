"""The camera monitor: says whether the cameras still show what the policy was trained on."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from sensor_msgs.msg import Image
from std_msgs.msg import String

from pes_calibration.drift.encoders import EncoderLibrary, StoredEncoder, advice, usable
from pes_calibration.drift.overlay import OVERLAY_SIDE, overlay
from pes_calibration.drift.watch import LOOK_PERIOD_S, CameraWatch, Fault
from pes_models.config.manifest import Manifest, read_manifest
from pes_models.errors import InputError
from pes_models.files.foreign_folders import SNAPSHOT_FOLDER, is_foreign
from pes_models.files.storage import file_stamp
from pes_models.foreign.description import read_foreign
from pes_ros import topics
from pes_ros.nodes.base.messages import image_message, json_message
from pes_ros.nodes.base.node import ERROR, OK, WARN, RigNode
from pes_ros.nodes.base.observation_source import ObservationSource
from pes_ros.nodes.base.qos import LATCHED, LATEST
from pes_ros.nodes.base.restoration_link import RestorationLink
from pes_ros.observation.assembler import SyncedSample
from pes_ros.sessions.restoring.loading import policy_watch
from pes_ros.sessions.slots import framed_for, policy_cameras
from pes_ros.timer import PeriodicTimer

_POLL_S = 0.05
_SEARCH_PERIOD_S = 2.0
_SILENT_LOOKS = 2


class CameraMonitorNode(RigNode):
    """Compares the live cameras with the views that the policy was trained on.

    It only gives a verdict. The policy node acts on it, so teleop and replay stay usable. It also
    relocates a moved camera. Once that is accepted, the verdict names the restoration.
    """

    def __init__(self) -> None:
        super().__init__("camera_monitor")
        policy = self.setting("policy", "", "The policy folder, until the policy node names one.")
        self.rig = framed_for(policy, self.rig)
        folder = self.setting("policies", "", "A folder of policies in which to seek encoders.")
        self._library = EncoderLibrary(Path(folder).expanduser()) if folder else None
        self._observations = ObservationSource(self)
        self._restoring = RestorationLink(self, self._observations.assembler)
        self._look_timer = PeriodicTimer(LOOK_PERIOD_S)
        self._search_timer = PeriodicTimer(_SEARCH_PERIOD_S)
        self._looked_s = -math.inf
        self._silent_looks = 0
        self._policy = ""
        self._manifest: Manifest | None = None
        self._identity: object = None
        self._watch: CameraWatch | None = None
        self._verdict: topics.CameraVerdict | None = None
        self._fitting: dict[Fault, list[StoredEncoder]] = {}
        self._repeat_timer = PeriodicTimer(1.0)
        self._verdicts = self.create_publisher(String, topics.CAMERA_VERDICT, LATEST)
        self._overlays = {
            camera.name: self.create_publisher(Image, f"cameras/{camera.ros_name}/overlay", 1)
            for camera in self.rig.cameras
        }
        self.create_subscription(String, topics.ACTIVE_POLICY, self._on_policy, LATCHED)
        if policy:
            self._load(str(Path(policy).expanduser().resolve()))

    def poll(self) -> float:
        # Asked at every poll, since ObservationSource takes a long gap for a stall of this process.
        silence = self._observations.fault()
        stamp_s = min(stream.newest_s for stream in self._observations.assembler.cameras.values())
        # In lockstep, time may race or stand still. A look is due by whichever clock comes first.
        raced = self.lockstep and stamp_s > self._looked_s + LOOK_PERIOD_S - 1e-3
        if self._watch and (self._look_timer.due() or raced):
            self._looked_s = stamp_s
            if raced:
                self._look_timer.restart()
            self._silent_looks = self._silent_looks + 1 if silence else 0
            if not silence:
                self._look(self._watch, stamp_s)
            elif self._silent_looks >= _SILENT_LOOKS:
                # A driver that is still starting is no error.
                level = WARN if self._observations.assembler.missing() else ERROR
                self._say(f"{silence}. Check that it is connected and its driver runs", level)
        self._restoring.poll()
        return min(self._look_timer.remaining_s(), _POLL_S) if self._watch else _POLL_S

    def measurements(self) -> dict[str, Any]:
        slots = self._watch.slots if self._watch else []
        return {"policy": self._policy} | {slot.camera: slot.finding for slot in slots}

    def _on_policy(self, message: String) -> None:
        """A new policy may have taken the old one's path, so the path alone settles nothing."""
        try:
            if self._watch is None or self._policy != message.data or self._was_replaced():
                self._load(message.data)
        except (InputError, OSError) as error:
            self._policy, self._watch = message.data, None
            self._restoring.end()
            self._say(f"the camera monitor cannot read the policy: {error}")
        else:
            if self._verdict:
                self._verdicts.publish(json_message(self._verdict))

    def _was_replaced(self) -> bool:
        return _identity(Path(self._policy)) != self._identity

    def _load(self, policy: str) -> None:
        path = Path(policy)
        self._manifest = None if is_foreign(path) else read_manifest(path)
        self._identity, cameras = _identity(path), policy_cameras(path, self.rig)
        self._watch = watch = policy_watch(path, cameras, self.rig)
        self._restoring.begin(path, watch)
        self._policy, self._verdict, self._fitting = policy, None, {}

    def _look(self, watch: CameraWatch, stamp_s: float) -> None:
        try:
            sample = self._observations.assembler.sample(stamp_s)
        except InputError as error:
            self._say(str(error))
            return
        assert self._restoring.flow, "each watch has one"
        self._restoring.flow.look(sample)
        if watch.decided:
            # Said before the search, which reads files, so that the arm stops at once.
            self._say_faults(watch)
            self._seek_encoders(watch, sample)
        # Even a restored camera is put back to where it was in training.
        for slot in self._restoring.flow.watch.plain.values():
            if self._overlays[slot.camera].get_subscription_count():
                (camera,) = (one.input for one in self.rig.cameras if one.name == slot.camera)
                live = replace(camera, size=OVERLAY_SIDE).prepare(sample.frames[slot.camera])
                picture = overlay(slot.reference.viewpoint, slot.camera, live, slot.finding)
                self._overlays[slot.camera].publish(image_message(picture, stamp_s, slot.camera))

    def _seek_encoders(self, watch: CameraWatch, sample: SyncedSample) -> None:
        """Again and again, since the camera may still be on its way, and policies get added."""
        astray = [fault for fault in watch.faults if fault.cause in ("moved", "covered", "blocked")]
        if not (self._library and self._manifest and astray):
            self._fitting = {}
        elif self._search_timer.due() or self._fitting.keys() != set(astray):
            state = (sample.pose, sample.gripper_width_m)
            self._fitting = {
                fault: self._library.fitting(sample.images[fault.camera], *state)
                for fault in astray
            }

    def _say_faults(self, watch: CameraWatch) -> None:
        faults = "; ".join(map(self._advised, watch.faults))
        repair = self._restoring.flow and self._restoring.flow.status
        if faults and repair and repair.phase not in ("idle", "restored"):
            faults = f"{faults.rstrip('.')}. {repair.with_advice.rstrip('.')}"
        self._say(faults or None, parts=tuple(self._described(one, watch) for one in watch.faults))
        if faults:
            return
        references = {slot.camera: slot.reference for slot in watch.slots}
        if bare := [name for name, one in references.items() if not (one.has_edges or one.table)]:
            self.report(WARN, f"Too few fixed edges to notice a move of: {', '.join(bare)}")
        else:
            self.report(OK, f"The cameras fit {self._policy}")

    def _advised(self, fault: Fault) -> str:
        if self._manifest is None:
            return str(fault)
        stored = advice(self._fitting.get(fault, []), self._manifest, fault.slot)
        return ". ".join(filter(None, (str(fault), fault.advice))) + stored

    def _described(self, fault: Fault, watch: CameraWatch) -> topics.CameraFault:
        on_wrist = watch.slots[fault.slot - 1].reference.on_wrist
        described = topics.CameraFault(fault.camera, fault.cause, str(fault), on_wrist)
        if self._manifest is None:
            return described
        encoders = usable(self._fitting.get(fault, []), self._manifest, fault.slot)
        return replace(described, encoders=encoders, advice=fault.advice)

    def _say(
        self, fault: str | None, level: bytes = ERROR, parts: tuple[topics.CameraFault, ...] = ()
    ) -> None:
        flow = self._restoring.flow
        cameras = tuple(slot.camera for slot in self._watch.slots) if self._watch else ()
        verdict = topics.CameraVerdict(
            self._policy,
            fault,
            flow.in_use if flow else None,
            cameras,
            parts,
            foreign=self._manifest is None,
            alarm="; ".join(part.message for part in parts) or None,
        )
        # Repeated, so that the policy node can tell silence from approval.
        if self._repeat_timer.due() or verdict != self._verdict:
            self._verdict = verdict
            self._verdicts.publish(json_message(verdict))
        if fault:
            self.report(level, fault)


def _identity(policy: Path) -> object:
    """What differs once another policy, or another snapshot for a foreign one, is in its place."""
    if not is_foreign(policy):
        return read_manifest(policy).id
    files = (policy / SNAPSHOT_FOLDER).glob("*/*")
    return read_foreign(policy).id, {file: file_stamp(file) for file in files}


NODE = CameraMonitorNode
