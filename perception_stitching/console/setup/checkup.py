"""`pes doctor`, again and again, for as long as a viewer looks at a rig."""

import base64
import math
import threading
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from perception_stitching.console.setup.listening import Listening
from pes_ros.doctor.findings import from_message

_REST_S = 3.0


class Checkup:
    """One rig's newest `findings`, and its cameras' `frames` as PNG.

    Only a look starts a round, so no camera is opened for a page that nobody has open.
    """

    def __init__(self, rig: Path) -> None:
        self.findings: list[dict[str, str]] = []
        self.frames: dict[str, bytes] = {}
        self.rounds = 0
        self._rig = rig
        self._given: object = None
        self._listening: Listening | None = None
        self._busy, self._ended_s = False, -math.inf
        self._lock = threading.Lock()

    def look(self, version: object, paused: bool, **job: Any) -> dict[str, Any]:
        """Its state. Another `version` of the rig, or another job, outdates what was found."""
        with self._lock:
            if (version, job) != self._given:
                self._close()
                self._given, self.findings, self._ended_s = (version, job), [], -math.inf
            elif self._busy and self._listening and self._listening.has_ended:
                self._close()
            if not (paused or self._busy) and time.monotonic() > self._ended_s + _REST_S:
                self._busy = True
                if not (self._listening and self._listening.go_on()):
                    self._listening = Listening(self._hear, do="check", rig=str(self._rig), **job)
            age_s = time.monotonic() - self._ended_s
        return {
            "findings": self.findings,
            "age_s": round(age_s) if math.isfinite(age_s) else None,
            "paused": paused,
            "round": self.rounds,
            "pictured": list(self.frames),
        }

    def close(self) -> None:
        with self._lock:
            self._close()
            self._given = None

    def _close(self) -> None:
        if self._listening:
            self._listening.close()
        self._listening, self._busy = None, False

    def _hear(self, message: dict[str, Any]) -> None:
        if error := message.get("error"):
            message = {
                "findings": [asdict(from_message("fault", "the check", error))],
                "frames": {},
            }
        if "frames" in message:
            self.frames = {name: base64.b64decode(png) for name, png in message["frames"].items()}
            self.findings, self.rounds = message["findings"], self.rounds + 1
            self._ended_s, self._busy = time.monotonic(), False
        elif not self.findings:
            self.findings = message["findings"]
