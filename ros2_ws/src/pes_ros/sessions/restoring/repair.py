"""The steps from a camera's move to a proposal: wait, relocate, show, and ask."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from pes_calibration.drift.watch import SlotWatch
from pes_calibration.restore.relocation import PUT_BACK
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros.control.stops.contact import apart
from pes_ros.observation.assembler import SyncedSample
from pes_ros.observation.live_snapshot import arm_has_moved
from pes_ros.rig.schema import Rig
from pes_ros.sessions.restoring.attempt import Attempt, attempt
from pes_ros.sessions.restoring.fit import Fit
from pes_ros.sessions.restoring.flow_io import FlowIO, is_busy
from pes_ros.sessions.restoring.store import RestorationStore
from pes_ros.sessions.restoring.view_change import ViewChange
from pes_ros.sessions.restoring.watch import RestoredWatch
from pes_ros.sessions.session_io import Steps
from pes_ros.topics import RestorationStatus

_STILL_LOOKS = 5
_CHANGED_LOOKS = 3
_AT_HOME = (0.025, 0.2)


class Repair:
    """It goes on until its caller drops it, once the fault has cleared or a proposal is accepted.

    Attributes:
        status: What it does, or what it asks of the operator.
        proposal: The restoration that waits for an answer.
        shown_looks: For how many looks that has been shown.
    """

    def __init__(
        self, io: FlowIO, rig: Rig, watch: RestoredWatch, store: RestorationStore, source: Path
    ) -> None:
        self.status = RestorationStatus()
        self.proposal: Fit | None = None
        self.shown_looks = 0
        self._io, self._rig, self._watch, self._store, self._source = io, rig, watch, store, source
        self._steps = self._attempts()
        self._sample: SyncedSample

    def look(self, sample: SyncedSample) -> None:
        self._sample = sample
        next(self._steps)

    def restart(self, after_a_change: bool = False) -> None:
        self._io.abandon_snapshot()
        self._steps, self.proposal = self._attempts(after_a_change), None

    def decline(self, why: str) -> None:
        """Propose nothing more until the camera shows something else."""
        self.restart(after_a_change=True)
        self.status = RestorationStatus("rejected", f"{why}. {PUT_BACK}.", self.status.picture)

    def _attempts(self, after_a_change: bool = False) -> Steps[None]:
        if after_a_change:
            changed = self._change_detector()
            while not changed():
                yield
        while True:
            advice = "To restore its view, let the camera and the arm stand still"
            self.status = RestorationStatus("waiting", advice)
            yield from self._wait_until_still()
            self.status = RestorationStatus("locating", "Finding where it went")
            pose, changed = self._sample.pose, self._change_detector()
            try:
                result = yield from self._locate(pose)
            except (InputError, OSError) as error:
                result = Attempt(None, f"{str(error).rstrip('.')}.")
            if result is None:
                continue
            picture = self._show(result)
            if result.fit:
                yield from self._ask(result.fit, picture)
                continue
            home = self._home_that_may_help(pose, result.old_pose)
            hint = " Or arm the gate and go home first: it then tries again." if home else ""
            self.status = RestorationStatus(
                "unsure", f"{result.refusal} {PUT_BACK}.{hint}", picture
            )
            while not (changed() or (home and _is_at(self._sample.pose, home))):
                yield

    def _wait_until_still(self) -> Steps[None]:
        while True:
            pose, change = self._sample.pose, ViewChange(self._watch, self._sample.images)
            for _ in range(_STILL_LOOKS):
                yield
                in_use = is_busy(self._io) or arm_has_moved(pose, self._sample.pose)
                if in_use or change.shows_in(self._sample.images):
                    break
            else:
                return

    def _locate(self, pose: Pose) -> Steps[Attempt | None]:
        """None if the arm moved during the snapshot, or a replay has begun."""
        while (new := self._io.snapshot()) is None:
            yield
        if arm_has_moved(pose, self._sample.pose):
            return None
        astray = {*self._watch.moved, *self._watch.restored}
        if not astray:
            return None
        work = partial(attempt, self._source, new, self._rig, self._watch.trained, astray)
        job = self._io.in_background(work)
        while not job.done():
            yield
        try:
            return None if is_busy(self._io) else job.result()
        except Exception as error:  # Whatever went wrong there, the cameras must stay watched.
            raise InputError(f"Cannot relocate: {error}") from error

    def _show(self, result: Attempt) -> str | None:
        """The picture's file, if the disk takes it."""
        if result.picture is None:
            return None
        self._io.show(result.picture)
        try:
            return str(self._store.write_picture(result.picture))
        except (InputError, OSError):
            return None

    def _ask(self, fit: Fit, picture: str | None) -> Steps[None]:
        """Until the proposal no longer fits. An answer ends these steps from outside."""
        watches = [SlotWatch(0, name, view) for name, view in fit.views.items()]
        self.shown_looks = 0
        while True:
            sample = self._sample
            for watch in watches:
                watch.look(sample.images, sample.pose, sample.gripper_width_m)
            if self._io.replay_under_way:
                self.decline("A replay has begun, so the restoration is withdrawn")
                yield
            if any(watch.fault for watch in watches):
                self.proposal = None
                return
            if all(watch.seen_right for watch in watches):
                self.proposal, self.shown_looks = fit, self.shown_looks + 1
                where = picture or "camera_monitor/before_and_after"
                question = f"Its view can be restored: see {where}, then press accept or reject"
                self.status = RestorationStatus("proposed", question, picture)
            yield

    def _change_detector(self) -> Callable[[], bool]:
        """Tells whether a change from the present view has lasted. Call it once a look."""
        change, looks = ViewChange(self._watch, self._sample.images), 0

        def changed() -> bool:
            nonlocal looks
            shows = not is_busy(self._io) and change.shows_in(self._sample.images)
            looks = looks + 1 if shows else 0
            return looks >= _CHANGED_LOOKS

        return changed

    def _home_that_may_help(self, pose: Pose, old_pose: Pose | None) -> Pose | None:
        home = self._rig.home and self._rig.home.pose
        as_before = old_pose is not None and not arm_has_moved(old_pose, pose)
        return None if not home or as_before or _is_at(pose, home) else home


def _is_at(pose: Pose, goal: Pose) -> bool:
    return bool((apart(pose, goal) <= _AT_HOME).all())
