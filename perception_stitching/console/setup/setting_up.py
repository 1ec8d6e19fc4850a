"""What the Set up screen has running: a checkup for each rig that is looked at, and one lesson."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pes_models.errors import InputError

if TYPE_CHECKING:
    from perception_stitching.console.setup.checkup import Checkup
    from perception_stitching.console.setup.lesson import Lesson


class SettingUp:
    """All viewers share it. It loads the code for rigs only once that is needed."""

    def __init__(self) -> None:
        self._checkups: dict[Path, Checkup] = {}
        self._lesson: Lesson | None = None
        self._lock = threading.RLock()

    def lesson_state(self) -> dict[str, Any] | None:
        lesson = self._lesson
        return lesson.step | {"rig": lesson.rig} if lesson else None

    def checkup(self, rig: Path) -> "Checkup":
        from perception_stitching.console.setup.checkup import Checkup

        return self._checkups.setdefault(rig, Checkup(rig))

    def begin_lesson(self, name: str, rig: Path, namespace: str) -> None:
        from perception_stitching.console.setup.lesson import Lesson

        with self._lock:
            if self._lesson and self._lesson.step["name"] != "failed":
                raise InputError(
                    f"{self._lesson.rig} is being taught. Finish or cancel that first."
                )
            self.end_lesson()
            self._lesson = Lesson(name, rig, namespace)

    def answer(self, number: int) -> None:
        self._present().answer(number)

    def save_lesson(self) -> None:
        with self._lock:
            self._present().save()
            self.end_lesson()

    def end_lesson(self) -> None:
        with self._lock:
            lesson, self._lesson = self._lesson, None
            if lesson:
                lesson.close()

    def free_cameras(self) -> None:
        """End the checkups' rounds, in which a RealSense may be open."""
        for checkup in list(self._checkups.values()):
            checkup.close()

    def close(self) -> None:
        self.end_lesson()
        self.free_cameras()

    def _present(self) -> "Lesson":
        if not (lesson := self._lesson):
            raise InputError("Nothing is being taught.")
        return lesson
