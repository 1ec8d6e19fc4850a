"""Who may use the console: whoever has its link, from its own page.

The token is the first part of every path. A cookie would also go to every other server on the
machine, since browsers do not tell cookies apart by port.
"""

import secrets
from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; media-src 'self' blob:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def link(host: str, port: int, token: str) -> str:
    """The address to give the user. An IPv6 `host` is in brackets."""
    return f"http://{host}:{port}/?{urlencode({'token': token})}"


class Guard:
    """Passes on only the requests and sockets under /TOKEN/ that name this `host` or loopback."""

    def __init__(self, app: ASGIApp, token: str, host: str) -> None:
        self._app, self._token, self._hosts = app, token, {*_LOOPBACK, host.lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app if scope["type"] == "lifespan" else self._app_for(HTTPConnection(scope))
        await app({**scope, "root_path": f"/{self._token}"}, receive, send_with_headers)

    def _app_for(self, asker: HTTPConnection) -> ASGIApp:
        # Any port will do, since `ssh -L` may change it.
        host = asker.headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        first, slash, _ = asker.scope["path"][1:].partition("/")
        if (name if port.isdigit() else host) not in self._hosts:
            refusal = "This console does not go by that name. Open the link that it printed."
        elif asker.headers.get("origin", f"http://{host}").lower() != f"http://{host}":
            refusal = "Only the console's own page may use it."
        elif slash and self._is_token(first):
            return self._app
        elif asker.scope["type"] == "http" and self._is_token(asker.query_params.get("token", "")):
            return RedirectResponse(f"/{self._token}/", 303)
        else:
            refusal = "Open the whole link that the console printed. Each start makes a new one."
        return (
            PlainTextResponse(refusal, 403) if asker.scope["type"] == "http" else WebSocketClose()
        )

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), self._token.encode())
