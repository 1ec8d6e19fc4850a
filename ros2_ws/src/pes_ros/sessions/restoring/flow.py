"""From a camera's move to an accepted restoration: wait, relocate, show, and ask.

It has no clock: the caller looks once in each `LOOK_PERIOD_S`. It cannot move the arm.
"""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from pes_calibration.drift.viewpoint import Viewpoint
from pes_calibration.drift.watch import LOOK_PERIOD_S, SlotWatch
from pes_calibration.restore.relocation import NEXT_REPAIR
from pes_calibration.restore.snapshot import Snapshot
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros.control.commands import PRESS_LASTS_S
from pes_ros.control.stops.contact import apart
from pes_ros.observation.assembler import SyncedSample
from pes_ros.observation.live_snapshot import arm_has_moved
from pes_ros.rig.schema import Rig
from pes_ros.sessions.restoring.attempt import Attempt, attempt
from pes_ros.sessions.restoring.fit import Fit, fit_file
from pes_ros.sessions.restoring.store import RestorationStore
from pes_ros.sessions.restoring.watch import RestoredWatch
from pes_ros.sessions.session_io import Steps
from pes_ros.topics import RestorationInUse, RestorationStatus

_STILL_LOOKS = 5
_CHANGED_LOOKS = 3
_AT_HOME = (0.025, 0.2)
# A button that was pressed sooner was meant for something else.
_SEEN_AFTER_S = 0.5


class FlowIO(Protocol):
    """`trial_running` and `replay_under_way` tell who else listens to accept and reject."""

    trial_running: bool
    replay_under_way: bool

    def snapshot(self) -> Snapshot | None:
        """Asked until it comes. Raises InputError if a slot's camera gives nothing usable."""

    def abandon_snapshot(self) -> None: ...

    def in_background(self, work: Callable[[], Attempt]) -> Future[Attempt]: ...

    def show(self, picture: np.ndarray) -> None: ...


class RestorationFlow:
    """For one policy. `source` is that policy, or a snapshot of its views.

    Attributes:
        status: What it does, or what it asks of the operator.
        in_use: The restoration that the policy must see its cameras through.
    """

    def __init__(
        self, io: FlowIO, rig: Rig, watch: RestoredWatch, store: RestorationStore, source: Path
    ) -> None:
        self.watch = watch
        self.status = RestorationStatus()
        self.in_use: RestorationInUse | None = None
        self._io, self._rig, self._store, self._source = io, rig, store, source
        self._steps: Steps[None] | None = None
        self._sample: SyncedSample
        self._proposal: Fit | None = None
        self._shown_looks = 0

    def use_file(self, file: Path, chosen: bool = True) -> bool:
        """Whether it suits the policy. It is vouched for only once the cameras are seen to fit."""
        if fit := fit_file(file, self._rig, self.watch.trained, chosen):
            self._use(fit, file)
        return fit is not None

    def use_stored(self) -> list[str]:
        """Use the rig's newest restoration that suits the policy. Tells of unreadable ones."""
        problems = []
        for file in self._store.newest_first():
            try:
                if self.use_file(file, chosen=False):
                    break
            except (InputError, OSError) as error:
                problems.append(str(error))
        return problems

    def look(self, sample: SyncedSample) -> None:
        self._sample = sample
        self.watch.look(sample.images, sample.pose, sample.gripper_width_m)
        self._drop_cameras_that_are_back()
        if self._steps and not self.watch.faults:
            self._rest()
        if self._steps is None and self._moved():
            self._steps = self._repair()
        if self._steps:
            next(self._steps)

    def press(self, button: str, waited_s: float = 0.0) -> None:
        """The operator's button, which trials and replays hear too. It may have been on its way."""
        shown_s = (self._shown_looks - 1) * LOOK_PERIOD_S
        if self._proposal and waited_s <= min(shown_s - _SEEN_AFTER_S, PRESS_LASTS_S):
            if button == "accept":
                self.accept()
            elif button == "reject":
                self.reject()

    def accept(self) -> str:
        fit = self._asked()
        self._use(fit, self._store.add(fit.restoration))
        return self.status.message

    def reject(self) -> str:
        self._asked()
        self._decline("The restoration was rejected")
        return self.status.message

    def try_again(self) -> str:
        if self._steps is None:
            raise InputError("No fixed camera has moved, so there is nothing to relocate.")
        self._begin(self._repair())
        return "relocating"

    def close(self) -> None:
        self._begin(None)

    def _use(self, fit: Fit, file: Path) -> None:
        self.in_use = fit.in_use(file)
        self.watch.expect(fit.views)
        self._rest()

    def _asked(self) -> Fit:
        if self._proposal is None:
            raise InputError(f"No restoration waits for an answer. {self.status.message}".strip())
        if self._is_busy():
            raise InputError("Not while a trial or a replay is under way.")
        return self._proposal

    def _begin(self, steps: Steps[None] | None) -> None:
        self._io.abandon_snapshot()
        self._steps, self._proposal = steps, None

    def _rest(self, note: str = "") -> None:
        self._begin(None)
        self.status = RestorationStatus(message=note)
        if use := self.in_use:
            told = f"{note} Restoring the view of {', '.join(use.cameras)} from {use.file}"
            self.status = RestorationStatus("restored", told.strip(), file=use.file)

    def _decline(self, why: str) -> None:
        self._begin(self._repair(first=self._wait_for_change()))
        self._say("rejected", f"{why}. {NEXT_REPAIR}", self.status.picture)

    def _say(self, phase: str, message: str, picture: str | None = None) -> None:
        self.status = RestorationStatus(phase, message, picture)

    def _drop_cameras_that_are_back(self) -> None:
        use = self.in_use
        if use and (back := [name for name in use.cameras if name not in self.watch.restored]):
            helpers = tuple(name for name in use.helpers if name not in back)
            left = replace(use, cameras=self.watch.restored, helpers=helpers)
            self.in_use = left if left.cameras else None
            self._rest(f"The view of {', '.join(back)} is as in training, and is not restored.")

    def _moved(self) -> list[str]:
        return [
            fault.camera
            for fault in self.watch.faults
            if fault.cause in ("moved", "covered") and not self.watch.trained[fault.camera].on_wrist
        ]

    def _is_busy(self) -> bool:
        return self._io.trial_running or self._io.replay_under_way

    def _repair(self, first: Steps[None] | None = None) -> Steps[None]:
        yield from first or ()
        while True:
            self._say("waiting", "To restore its view, let the camera and the arm stand still")
            yield from self._wait_until_still()
            self._say("locating", "Finding where it went")
            pose, changed = self._sample.pose, self._change_detector()
            try:
                result = yield from self._locate(pose)
            except (InputError, OSError) as error:
                result = Attempt(None, f"{str(error).rstrip('.')}. {NEXT_REPAIR}")
            if result is None:
                continue
            picture = self._show(result)
            if result.fit:
                yield from self._ask(result.fit, picture)
                continue
            home = self._home_that_may_help(pose, result.old_pose)
            hint = " Or arm the gate and go home first: it then tries again." if home else ""
            self._say("unsure", result.refusal + hint, picture)
            while not (changed() or (home and _is_at(self._sample.pose, home))):
                yield

    def _wait_until_still(self) -> Steps[None]:
        while True:
            pose, shows_another = self._sample.pose, self._view_test()
            for _ in range(_STILL_LOOKS):
                yield
                if self._is_busy() or arm_has_moved(pose, self._sample.pose) or shows_another():
                    break
            else:
                return

    def _locate(self, pose: Pose) -> Steps[Attempt | None]:
        """None if the arm moved during the snapshot, or a replay has begun."""
        while (new := self._io.snapshot()) is None:
            yield
        if arm_has_moved(pose, self._sample.pose):
            return None
        astray = {*self._moved(), *self.watch.restored}
        if not astray:
            return None
        work = partial(attempt, self._source, new, self._rig, self.watch.trained, astray)
        job = self._io.in_background(work)
        while not job.done():
            yield
        try:
            return None if self._is_busy() else job.result()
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
        self._shown_looks = 0
        while True:
            sample = self._sample
            for watch in watches:
                watch.look(sample.images, sample.pose, sample.gripper_width_m)
            if self._io.replay_under_way:
                self._decline("A replay has begun, so the restoration is withdrawn")
                yield
            if any(watch.fault for watch in watches):
                self._proposal = None
                return
            if all(watch.seen_right for watch in watches):
                self._proposal, self._shown_looks = fit, self._shown_looks + 1
                where = picture or "camera_monitor/before_and_after"
                question = f"Its view can be restored: see {where}, then press accept or reject"
                self._say("proposed", question, picture)
            yield

    def _wait_for_change(self) -> Steps[None]:
        changed = self._change_detector()
        while not changed():
            yield

    def _view_test(self) -> Callable[[], bool]:
        """Tells whether a camera at fault shows something other than it does now."""
        views = {}
        for name in (fault.camera for fault in self.watch.faults):
            image = self._sample.images[name]
            if not self.watch.trained[name].on_wrist:
                views[name] = Viewpoint(image, np.full(image.shape[:2], 255, np.uint8))

        def differs(name: str, view: Viewpoint) -> bool:
            image = self._sample.images[name]
            if not view.has_edges:
                return Viewpoint(image, view.steadiness).has_edges
            return view.judge(image).finding == "moved"

        return lambda: any(differs(*one) for one in views.items())

    def _change_detector(self) -> Callable[[], bool]:
        """As `_view_test`, once that has lasted. Call it once a look."""
        shows_another, looks = self._view_test(), 0

        def changed() -> bool:
            nonlocal looks
            looks = looks + 1 if not self._is_busy() and shows_another() else 0
            return looks >= _CHANGED_LOOKS

        return changed

    def _home_that_may_help(self, pose: Pose, old_pose: Pose | None) -> Pose | None:
        home = self._rig.home and self._rig.home.pose
        as_before = old_pose is not None and not arm_has_moved(old_pose, pose)
        return None if not home or as_before or _is_at(pose, home) else home


def _is_at(pose: Pose, goal: Pose) -> bool:
    return bool((apart(pose, goal) <= _AT_HOME).all())
