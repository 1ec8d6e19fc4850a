"""The web application: the page, each screen's routes, and the socket of the console's state."""

import asyncio
import importlib
import json
import pkgutil
import time
from contextlib import suppress
from pathlib import Path

from fastapi import FastAPI, Request, WebSocket, WebSocketDisconnect
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from perception_stitching.console import screens
from perception_stitching.console.desk import Desk, TheDesk
from perception_stitching.console.folder import Item
from pes_models.errors import InputError

_LOOK_S = 0.05
_HEARTBEAT_S = 0.25
"""The page takes a longer silence for a lost connection."""


def build_app(desk: Desk) -> FastAPI:
    """Each module in `screens` has a `router`, whose routes go under api/."""
    # A trace would hold the token.
    app = FastAPI(openapi_url=None, telemetry={"auto_configure": False})
    app.state.desk = desk
    for kind in (InputError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _refusal)
    app.add_api_websocket_route("/api/state", _send_state)
    app.add_api_route("/api/items", _items)
    for module in pkgutil.iter_modules(screens.__path__):
        router = importlib.import_module(f"{screens.__name__}.{module.name}").router
        app.include_router(router, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app


def _items(desk: TheDesk) -> list[Item]:
    return desk.folder.items()


def _refusal(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"error": f"'{first['loc'][-1]}' is wrong. {first['msg']}."}, 400)
    return JSONResponse({"error": str(error)}, 400)


async def _send_state(socket: WebSocket, desk: TheDesk) -> None:
    """A viewer asks for each message, so that a slow one gets the present state and no backlog."""
    await socket.accept()
    sent, sent_s = "", 0.0
    with suppress(WebSocketDisconnect):
        while True:
            while (text := json.dumps(desk.state())) == sent:
                if time.monotonic() > sent_s + _HEARTBEAT_S:
                    break
                await asyncio.sleep(_LOOK_S)
            await socket.send_text(text)
            sent, sent_s = text, time.monotonic()
            await socket.receive_text()
            await asyncio.sleep(_LOOK_S)
