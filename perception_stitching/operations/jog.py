"""Check a rig's frames with a guided 2 cm jog along each axis, and measure the arm's response."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros.bringup.joining import join
from pes_ros.control.jog_check import expected_way, farthest_offset_m, is_as_expected
from pes_ros.control.route import JOG_M
from pes_ros.control.speed_check import TURN_RAD, advice, stroke_from, turn_from
from pes_ros.rig.loading import load_rig
from pes_ros.rig.schema import Rig

if TYPE_CHECKING:
    from pes_ros.nodes.clients.arm_watch import ArmWatch

Ask = Callable[[str], str]
_PATIENCE_S = 30.0
_ANSWER_S = 3.0
_STILL_S = 1.2


def jog(
    rig: str | Path, *, sim: bool = False, namespace: str = "", ask: Ask = input
) -> dict[str, Any]:
    """Jog through the gate of a running scenario, up to the first axis that is wrong.

    If all are right, it offers a move at top speed, whose result is `speed`.
    `ask` shows a question and returns the answer. The gate is left disarmed.
    """
    settings = load_rig(rig, sim)
    if not (settings.workspace and settings.home):
        raise InputError(f"The rig has no workspace or no home pose. Run `pes teach {rig}`.")
    axes: list[dict[str, Any]] = []
    speed = None
    with join(settings.network, namespace) as remote:
        from pes_ros.nodes.clients.arm_watch import ArmWatch

        arm = ArmWatch(remote, settings.arm)
        if not arm.finds_gate():
            raise InputError(f"No gate is running. Start `pes up record rig:={rig} out:=...`.")
        if arm.gate.mode == "driving":
            raise InputError(f"The gate is busy: {arm.gate.reason}. Let that finish first.")
        arm.next_pose()
        arm.ask(ask, "Keep a hand on the emergency stop, and press Enter to arm the gate.")
        try:
            _arm_and_stay(arm)
            while len(axes) < 3 and all(axis["ok"] for axis in axes):
                axes.append(_jog_axis(arm, len(axes), ask, settings.deadman))
            if all(axis["ok"] for axis in axes):
                speed = _check_speed(arm, settings, ask)
        finally:
            with suppress(InputError):
                _let_go(arm)
    return {"ok": all(axis["ok"] for axis in axes), "axes": axes, "speed": speed}


def _let_go(arm: "ArmWatch") -> None:
    try:
        arm.remote.call("gate/disarm", _ANSWER_S)
    except InputError:
        # It is refused during a jog, which Ctrl-C may have interrupted.
        arm.remote.call("gate/stop", _ANSWER_S)
        arm.remote.call("gate/disarm", _ANSWER_S)


def _arm_and_stay(arm: "ArmWatch") -> None:
    """The gate disarms itself if arming moves the arm, and a jog would cut that check short."""
    arm.remote.call("gate/arm")
    arm.remote.wait(lambda: False, _STILL_S)
    if not arm.remote.wait(lambda: arm.gate.mode == "holding", _ANSWER_S):
        raise InputError(f"The gate did not stay armed: {arm.gate.reason}.")


def _check_speed(arm: "ArmWatch", rig: Rig, ask: Ask) -> dict[str, Any] | None:
    """None if it is not made. It is the first fast move, so only a yes starts it."""
    from pes_ros.nodes.clients.stroke_driver import StrokeDriver

    assert rig.workspace, "the gate is armed"
    driver, limits, here = StrokeDriver(arm, rig), rig.limits, arm.next_pose()
    if (shift_m := stroke_from(here, rig.workspace)) is None:
        return None
    axis = int(abs(shift_m).argmax())
    way = "up" if axis == 2 else f"along {'+' if shift_m[axis] > 0 else '-'}{'xy'[axis]}"
    question = (
        f"To measure its lag and top speed, the tool will move {abs(shift_m[axis]) * 100:.0f} cm "
        f"{way} at {limits.max_speed_m_s:g} m/s and come back, then turn by {TURN_RAD:g} rad and "
        "back. Clear that space, and set the robot's own speed limit as you will work. "
        f"Go on{', with the dead-man held' if rig.deadman else ''}? [y/n]"
    )
    if not _agrees(arm, ask, question):
        return None
    _await_deadman(arm)
    if not (arm.gate.ready and arm.gate.target):
        raise InputError(
            f"The speed check needs an armed gate and the dead-man: {arm.gate.reason}."
        )
    start = Pose.from_array(arm.gate.target)
    if start.distance_m(here) > JOG_M:
        raise InputError("The arm was moved after the question. Run `pes jog` again.")
    responses = []
    try:
        for end in (start.moved(shift_m), start.moved((0, 0, 0), turn_from(start, rig))):
            responses.append(driver.drive(start, end))
            driver.drive(end, start)
    finally:
        driver.release()
    return advice(rig, *responses)


def _agrees(arm: "ArmWatch", ask: Ask, question: str) -> bool:
    while (answer := arm.ask(ask, question).strip().lower()) not in ("y", "yes", "n", "no"):
        question = "Answer y or n."
    return answer.startswith("y")


def _await_deadman(arm: "ArmWatch") -> None:
    arm.remote.wait(lambda: arm.gate.deadman_ok, _PATIENCE_S)
    arm.next_pose()


def _jog_axis(arm: "ArmWatch", axis: int, ask: Ask, deadman: bool) -> dict[str, Any]:
    name, way, remote = "xyz"[axis], expected_way(axis, arm.next_pose()), arm.remote
    arm.ask(
        ask,
        f"The tool will move {JOG_M * 100:g} cm along +{name}, which is {way}, and come back. "
        f"Press Enter{', and hold the dead-man' if deadman else ''}.",
    )
    _await_deadman(arm)
    first, finished = len(arm.poses) - 1, arm.gate.routes_finished
    remote.call(f"gate/jog_{name}")
    remote.wait(
        lambda: arm.gate.routes_finished > finished or arm.gate.mode in ("stopped", "disarmed"),
        _PATIENCE_S,
    )
    if arm.gate.routes_finished == finished:
        raise InputError(f"The jog along {name} did not finish: {arm.gate.reason}.")
    shift_m = farthest_offset_m(arm.poses[first:])
    measured = ", ".join(f"{one} {m * 100:+.1f}" for one, m in zip("xyz", shift_m, strict=True))
    seen = None
    if is_as_expected(axis, shift_m):
        question = f"The arm reports {measured} cm. Did you see it move {way}? [y/n]"
        seen = _agrees(arm, ask, question)
    return {
        "axis": name,
        "expected": way,
        "measured_m": shift_m.tolist(),
        "seen": seen,
        "ok": bool(seen),
    }
