"""Serves a console from a thread."""

import secrets
import socket
import threading
from contextlib import suppress

import uvicorn
from typing_extensions import Self

from perception_stitching.console.access import Guard, link
from perception_stitching.console.app import build_app
from perception_stitching.console.desk import Desk
from pes_models.errors import InputError

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8765
_LARGEST_MESSAGE = 1 << 16


class Server:
    """A console that listens at `url` until it is closed.

    Without a `port`, it takes the usual one or, if that is in use, any free one.
    """

    def __init__(self, desk: Desk, port: int | None = None, host: str = LOOPBACK) -> None:
        self.desk = desk
        listener, token = _listen(host, port), secrets.token_urlsafe(24)
        name = f"[{host}]" if ":" in host else host
        self.url = link(name, listener.getsockname()[1], token)
        config = uvicorn.Config(
            Guard(build_app(desk), token, name),
            # An access log would hold the token.
            log_level="error",
            proxy_headers=False,
            ws_max_size=_LARGEST_MESSAGE,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self.desk.close()
        finally:
            self._server.should_exit = True
            self._thread.join()

    def wait(self) -> None:
        """Until Ctrl-C."""
        with suppress(KeyboardInterrupt):
            self._thread.join()


def _listen(host: str, port: int | None) -> socket.socket:
    if port is None:
        with suppress(InputError):
            return _listen(host, USUAL_PORT)
    try:
        family, *_, address = socket.getaddrinfo(host, port or 0, type=socket.SOCK_STREAM)[0]
        if address[0] in ("0.0.0.0", "::"):
            raise InputError(
                f"The console listens on one address, not on {host}. "
                "Give the one by which the tablet reaches this machine."
            )
        listener = socket.create_server(address, family=family)
        # Each connection inherits it. Otherwise a frame's last packet may wait 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    except (OSError, OverflowError, UnicodeError) as error:
        raise InputError(
            f"The console cannot listen on {host}, port {port or 0}: {error}. "
            "Name an address of this machine and a free port, or port 0 for any."
        ) from None
