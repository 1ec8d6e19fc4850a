"""The running scenario, for every screen: starting it, its services, its pictures, and Stop."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, WebSocket, WebSocketDisconnect
from pydantic import ValidationError

from perception_stitching.console.desk import TheDesk
from perception_stitching.console.scenario.frames import Frame
from perception_stitching.console.scenario.pilot import Steering
from perception_stitching.console.scenario.running import Scenario, Seen
from perception_stitching.console.screens import Text
from pes_models.errors import InputError
from pes_ros.console_pipe import packed

router = APIRouter(prefix="/scenario")
Values = Annotated[dict[str, Any], Body()]
_NO_FRAME_S = 0.5


@router.get("/rigs")
def rigs(desk: TheDesk) -> list[dict[str, Any]]:
    from perception_stitching.console.scenario import planning

    return planning.rigs(desk.folder)


@router.post("/start")
def start(
    desk: TheDesk, name: Text, arguments: Values, switch: Annotated[bool, Body()] = False
) -> None:
    desk.start_scenario(name, arguments, switch)


@router.post("/end")
def end(desk: TheDesk) -> None:
    desk.launcher.end()


@router.post("/call")
def call(desk: TheDesk, service: Text, seen: Seen) -> str:
    return desk.running().call(service, seen)


@router.post("/parameters")
def set_parameters(desk: TheDesk, node: Text, values: Values) -> None:
    desk.running().set_parameters(node, values)


@router.post("/stop")
async def stop(desk: TheDesk) -> None:
    await desk.running().stop()


@router.websocket("/stop")
async def stops(socket: WebSocket, desk: TheDesk) -> None:
    """A browser makes only six requests at a time, so Stop also has a socket to itself."""
    await socket.accept()
    with suppress(WebSocketDisconnect):
        async for press in socket.iter_text():
            try:
                await desk.running().stop()
                await socket.send_json({"press": press})
            except InputError as error:
                await socket.send_json({"press": press, "error": str(error)})


@router.websocket("/steer")
async def steer(
    socket: WebSocket, desk: TheDesk, viewer: Annotated[str, Query(max_length=40)]
) -> None:
    await socket.accept()
    if not ((scenario := desk.scenario) and scenario.about["steerable"]):
        await socket.close(1008, "A browser steers only a simulated arm.")
        return
    try:
        async for text in socket.iter_text():
            scenario.pilot.steer(viewer, Steering.model_validate_json(text))
    except ValidationError:
        await socket.close(1007)
    finally:
        scenario.pilot.leave(viewer)


@router.websocket("/stream")
async def stream(socket: WebSocket, desk: TheDesk, name: str) -> None:
    """Each message from the viewer gets a frame, or after a while an empty text."""
    await socket.accept()
    seen: Frame | None = None
    with suppress(WebSocketDisconnect):
        async for _ in socket.iter_text():
            if frame := await _next_frame(desk.scenario, name, seen):
                seen = frame
                await socket.send_bytes(packed(frame.facts, frame.jpeg))
            else:
                await socket.send_text("")


async def _next_frame(scenario: Scenario | None, name: str, seen: Frame | None) -> Frame | None:
    answer = asyncio.wrap_future(scenario.next_frame(name, seen)) if scenario else asyncio.Future()
    with suppress(asyncio.TimeoutError):
        return await asyncio.wait_for(answer, _NO_FRAME_S)
    return None
