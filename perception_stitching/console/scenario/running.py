"""A running scenario, as the console's screens use it."""

import asyncio
import time
from collections.abc import Mapping
from concurrent import futures
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from perception_stitching.console.folder import WorkFolder
from perception_stitching.console.scenario import allowed
from perception_stitching.console.scenario.frames import Frame, Frames
from perception_stitching.console.scenario.link import ANSWER_S, NO_LINK, Link
from perception_stitching.console.scenario.pilot import Pilot
from pes_models.errors import InputError, require_choice
from pes_ros.console_pipe import Message
from pes_ros.control.commands import PRESS_LASTS_S

if TYPE_CHECKING:
    from pes_ros.rig.schema import Rig

_FIND_S, _STOP_S = 10.0, 1.5
_LOOK_EVERY_S = 1.0
_UNSHOWN = ("environment", "rig_values")


class Seen(BaseModel):
    """What a viewer had been told when it pressed.

    That is the console's clock, `scenario.moment`, and the `turn` of the session that it answers.
    """

    clock_s: float
    moment: str
    turn: float | None = None


class Scenario:
    """`about` is what `pes_ros.bringup.description` says. Paths in the state are folder names."""

    def __init__(self, about: dict[str, Any], folder: WorkFolder, own: bool = False) -> None:
        self.about, self.arguments = about, about["arguments"]
        self.environment: dict[str, str] = about["environment"]
        self.ending = False
        self._folder, self._frames = folder, Frames()
        self.link = Link(about, folder.root, self._frames.add)
        self.pilot = Pilot(self.link)
        self._stops, self._looked_s, self._started = 0, 0.0, False
        named = {
            key: folder.name(Path(value).expanduser()) or value
            for key, value in self.arguments.items()
            if key in (*allowed.PATHS, "rig") and value
        }
        self._facts = {key: value for key, value in about.items() if key not in _UNSHOWN} | {
            "arguments": self.arguments | named,
            "rig": named["rig"],
            "own": own,
            "id": time.time(),
            "domain_id": self.environment.get("ROS_DOMAIN_ID"),
        }

    @cached_property
    def rig(self) -> "Rig":
        """The rig as the nodes have it."""
        from pes_ros.rig.schema import Rig

        return Rig.model_validate(self.about["rig_values"])

    def state(self) -> dict[str, Any]:
        """It is asked for only while there is a viewer, so it also keeps the tool sampled."""
        if (now_s := time.monotonic()) > self._looked_s + _LOOK_EVERY_S and self.link.is_up:
            self._looked_s = now_s
            self.link.tell({"do": "look"})
        heard, about = self.link.state, self.about
        unheard = {"level": "starting", "message": ""}
        health = dict.fromkeys(about["nodes"], unheard) | heard.get("health", {})
        self._started |= all(
            one is not unheard or name in about["helpers"] for name, one in health.items()
        )
        return (
            self._facts
            | heard
            | {
                "phase": "ending" if self.ending else "running" if self._started else "starting",
                "linked": self.link.is_up,
                "health": health,
                "moment": self._moment(heard),
                "pilot": self.pilot.name,
            }
        )

    def call(self, service: str, seen: Seen | None = None) -> str:
        """Call a Trigger service, and give its message. A refusal raises InputError.

        A press is sent within 2 s of what its viewer had `seen`, or never.
        """
        require_choice("service", service, allowed.SERVICES)
        now_s, heard = time.monotonic(), self.link.state
        order = {"do": "call", "service": service, "send_by_s": now_s + _FIND_S}
        if seen or service in allowed.MOVING:
            order["send_by_s"] = min(seen.clock_s if seen else now_s, now_s) + PRESS_LASTS_S
        answers = service != "policy/pause"
        if answers and seen and seen.turn and seen.turn != _turn(heard, service):
            raise InputError("That was answered just as you pressed. Look, and press again.")
        if service in allowed.MOVING:
            self._require_own_gate(heard)
            if seen and seen.moment != self._moment(heard):
                raise InputError("The gate changed just as you pressed. Look, and press again.")
            order["epoch"] = _epoch(heard)
        return self._answer_to(order, service)

    def set_parameters(self, node: str, values: Mapping[str, Any]) -> None:
        """Set all of a node's live parameters or none. Paths are names in the console's folder."""
        values = allowed.parameters(self._folder, node, values)
        send_by_s = time.monotonic() + _FIND_S
        self._answer_to({"do": "set", "node": node, "values": values, "send_by_s": send_by_s}, node)

    async def stop(self) -> None:
        """Stop the arm. It needs no thread, and raises InputError unless the gate confirms it.

        However late, the stop is still sent.
        """
        self._stops += 1
        try:
            answer = await asyncio.wait_for(asyncio.wrap_future(self.link.stop()), _STOP_S)
        except asyncio.TimeoutError:
            why = "The gate has not answered." if self.link.is_up else NO_LINK
            answer = {"success": False, "message": why}
        if not answer["success"]:
            raise InputError(answer["message"])

    def next_frame(self, stream: str, seen: Frame | None = None) -> futures.Future[Frame]:
        """A stream's next frame: camera/NAME, preview/NAME, restored/NAME, overlay/NAME, guide or
        before_and_after. Cancel it to stop waiting.
        """
        answer = self._frames.after(stream, seen)
        if not answer.done():
            self.link.tell({"do": "frame", "stream": stream})
        return answer

    def close(self) -> None:
        self.link.close()

    def _require_own_gate(self, heard: Message) -> None:
        """Every gate on the network would obey, and a rehearsal may share it with a real arm."""
        if self.ending:
            raise InputError("The scenario is ending.")
        is_real = not (heard.get("gate") or {}).get("simulated", True)
        if heard.get("gates", 0) > 1 or (self.about["simulated"] and is_real):
            raise InputError("Another scenario's gate is on this network. End one of the two.")

    def _moment(self, heard: Message) -> str:
        """A stop counts even if the gate was stopped already, since an `arm` may be on its way."""
        return f"{_epoch(heard)} {self._stops}"

    def _answer_to(self, order: Message, name: str) -> str:
        asked = self.link.ask(order | {"answer_by_s": time.monotonic() + ANSWER_S})
        try:
            answer = asked.result(ANSWER_S)
        except futures.TimeoutError:
            asked.cancel()
            raise InputError(f"{name} did not answer within {ANSWER_S:g} s.") from None
        if not answer["success"]:
            raise InputError(answer["message"][:1].upper() + answer["message"][1:])
        return answer["message"]


def _turn(heard: Message, service: str) -> float | None:
    return (heard.get(service.partition("/")[0]) or {}).get("turn")


def _epoch(heard: Message) -> str:
    return (heard.get("gate") or {}).get("epoch") or "unheard"
