"""Which restoration a policy sees its cameras through, and the operator's answers that change it.

It has no clock: the caller looks once in each `LOOK_PERIOD_S`. It cannot move the arm.
"""

from dataclasses import replace
from pathlib import Path

from pes_calibration.drift.watch import LOOK_PERIOD_S
from pes_calibration.restore.relocation import ADAPT
from pes_models.errors import InputError
from pes_ros.control.commands import PRESS_LASTS_S
from pes_ros.observation.assembler import SyncedSample
from pes_ros.rig.schema import Rig
from pes_ros.sessions.restoring.fit import Fit, fit_file
from pes_ros.sessions.restoring.flow_io import FlowIO, is_busy
from pes_ros.sessions.restoring.repair import Repair
from pes_ros.sessions.restoring.store import RestorationStore
from pes_ros.sessions.restoring.watch import RestoredWatch
from pes_ros.topics import RestorationInUse, RestorationStatus

# A button that was pressed sooner was meant for something else.
_SEEN_AFTER_S = 0.5


class RestorationFlow:
    """For one policy. `source` is that policy, or a snapshot of its views.

    A policy that is not `adaptable` has no encoders, and is not advised to adapt them.

    Attributes:
        in_use: The restoration that the policy must see its cameras through.
    """

    def __init__(
        self,
        io: FlowIO,
        rig: Rig,
        watch: RestoredWatch,
        store: RestorationStore,
        source: Path,
        adaptable: bool = True,
    ) -> None:
        self.watch = watch
        self.in_use: RestorationInUse | None = None
        self._io, self._rig, self._store, self._source = io, rig, store, source
        self._advice = f"Or {ADAPT}." if adaptable else ""
        self._repair: Repair | None = None
        self._at_rest = RestorationStatus()

    @property
    def status(self) -> RestorationStatus:
        """What it does, or what it asks of the operator."""
        status = self._repair.status if self._repair else self._at_rest
        has_failed = status.phase in ("unsure", "rejected")
        return replace(status, advice=self._advice) if has_failed else status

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
        depths_mm = self._io.depths_mm(self.watch.by_depth, sample.stamp_s)
        self.watch.look(sample.images, sample.pose, sample.gripper_width_m, depths_mm)
        self._drop_cameras_that_are_back()
        if self._repair and not self.watch.faults:
            self._rest()
        if self._repair is None and self.watch.moved:
            self._repair = Repair(self._io, self._rig, self.watch, self._store, self._source)
        if self._repair:
            self._repair.look(sample)

    def press(self, button: str, waited_s: float = 0.0) -> None:
        """The operator's button, which trials and replays hear too. It may have been on its way."""
        if not (self._repair and self._repair.proposal):
            return
        shown_s = (self._repair.shown_looks - 1) * LOOK_PERIOD_S
        if waited_s <= min(shown_s - _SEEN_AFTER_S, PRESS_LASTS_S):
            if button == "accept":
                self.accept()
            elif button == "reject":
                self.reject()

    def accept(self) -> str:
        _, fit = self._asked()
        self._use(fit, self._store.add(fit.restoration))
        return self.status.message

    def reject(self) -> str:
        repair, _ = self._asked()
        repair.decline("The restoration was rejected")
        return self.status.with_advice

    def try_again(self) -> str:
        if self._repair is None:
            raise InputError("No fixed camera has moved, so there is nothing to relocate.")
        self._repair.restart()
        return "relocating"

    def close(self) -> None:
        self._io.abandon_snapshot()
        self._repair = None

    def _use(self, fit: Fit, file: Path) -> None:
        self.in_use = fit.in_use(file)
        self.watch.expect(fit.views)
        self._rest()

    def _asked(self) -> tuple[Repair, Fit]:
        if self._repair is None or self._repair.proposal is None:
            raise InputError(
                f"No restoration waits for an answer. {self.status.with_advice}".strip()
            )
        if is_busy(self._io):
            raise InputError("Not while a trial or a replay is under way.")
        return self._repair, self._repair.proposal

    def _rest(self, note: str = "") -> None:
        self.close()
        self._at_rest = RestorationStatus(message=note)
        if use := self.in_use:
            told = f"{note} Restoring the view of {', '.join(use.cameras)} from {use.file}"
            self._at_rest = RestorationStatus("restored", told.strip(), file=use.file)

    def _drop_cameras_that_are_back(self) -> None:
        use = self.in_use
        if use and (back := [name for name in use.cameras if name not in self.watch.restored]):
            helpers = tuple(name for name in use.helpers if name not in back)
            left = replace(use, cameras=self.watch.restored, helpers=helpers)
            self.in_use = left if left.cameras else None
            self._rest(f"The view of {', '.join(back)} is as in training, and is not restored.")
