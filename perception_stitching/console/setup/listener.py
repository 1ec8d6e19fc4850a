"""The process in which `pes doctor` or `pes teach` runs for the console. It commands nothing.

Its arguments are its job as JSON, and a file descriptor for its messages. A line on stdin tells
it to go on, and it ends when stdin closes.
"""

import base64
import itertools
import json
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import cv2
import numpy as np

from perception_stitching.operations.doctor import check_live
from perception_stitching.operations.teach import Step, guide
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros.bringup.description import rig_of
from pes_ros.bringup.joining import join
from pes_ros.bringup.supervisor import require_ros
from pes_ros.console_pipe import packed
from pes_ros.doctor.findings import Finding, from_message
from pes_ros.doctor.rig_file import check_rig_file
from pes_ros.rig.loading import load_rig
from pes_ros.rig.teaching import outermost

Send = Callable[..., None]
_LISTEN_S = 2.0
_UNASKED_S = 30.0
_LOOK_S = 0.1
_SILENT_S = 1.0
_UNANSWERED_S = 1800.0


def check(send: Send, rig: str, scenario: dict[str, Any] | None, may_open: bool) -> None:
    """Check the rig as the `scenario` has it, if one runs on it. Again whenever asked."""

    def report(findings: Iterable[Finding], **more: Any) -> None:
        send(findings=[asdict(one) for one in dict.fromkeys(findings)], **more)

    of_file = check_rig_file(own := load_rig(rig))
    try:
        require_ros()
    except InputError as error:
        report([*of_file, from_message("warning", "cameras and arm", error)], frames={})
        return
    report(of_file)
    from pes_ros.nodes.clients.remote import Remote

    while True:
        if scenario:
            live = rig_of(scenario["arguments"])
            remote = Remote(scenario["environment"], scenario["arguments"]["namespace"])
        else:
            live, remote = own, join(own.network)
        findings, checks = check_live(live, remote, _LISTEN_S, may_open=may_open)
        frames = {one.name: _png(seen.raw) for one, seen in checks.items() if seen.raw is not None}
        report([*check_rig_file(own), *findings], frames=frames)
        if not _told_within(_UNASKED_S):
            return


def teach(send: Send, rig: str, namespace: str) -> None:
    """Report each step with the tool and the box so far, and at last the values."""
    settings, numbers = load_rig(rig), itertools.count(1)
    swept: list[Pose] = []

    def ask(step: Step) -> str:
        nonlocal swept
        number, asked_s = next(numbers), time.monotonic()
        heard_s = asked_s
        while time.monotonic() < asked_s + _UNANSWERED_S:
            # Another thread appends to both. An arm may report 1,000 times a second.
            if arm.stamps_s:
                arm.stamps_s.clear()
                heard_s = time.monotonic()
            count = len(arm.poses)
            kept = arm.poses[:count] = outermost(arm.poses[:count])
            swept = kept if step.name == "sweep" else swept
            positions = np.round([one.position for one in (*swept, kept[-1])], 3).tolist()
            box = {"min_m": np.min(positions, 0).tolist(), "max_m": np.max(positions, 0).tolist()}
            tool = positions[-1] if time.monotonic() < heard_s + _SILENT_S else None
            send(**step._asdict(), number=number, tool=tool, workspace=box if swept else None)
            if _told_within(_LOOK_S):
                return ""
        raise InputError("Nobody went on for half an hour. Start again.")

    with join(settings.network, namespace) as remote:
        from pes_ros.nodes.clients.arm_watch import ArmWatch

        arm = ArmWatch(remote, settings.arm)
        workspace, home = guide(arm, ask)
    send(name="done", workspace=workspace.model_dump(), home=home.model_dump())


def _told_within(seconds: float) -> bool:
    if not select.select([0], [], [], seconds)[0]:
        return False
    return bool(os.read(0, 64)) or sys.exit()


def _png(rgb: np.ndarray) -> str:
    """Its channels keep their order when OpenCV decodes it."""
    return base64.b64encode(cv2.imencode(".png", rgb)[1].tobytes()).decode()


def main(job: str, pipe: str) -> None:
    # Leaving through the `with` blocks closes an open camera.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    values = json.loads(job)
    work: Callable[..., None] = check if values.pop("do") == "check" else teach
    with suppress(BrokenPipeError), open(int(pipe), "wb", closefd=False) as messages:

        def send(**message: Any) -> None:
            messages.write(packed(message))
            messages.flush()

        try:
            work(send, **values)
        except (InputError, OSError) as error:
            send(error=str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
