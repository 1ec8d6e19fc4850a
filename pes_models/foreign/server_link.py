"""A foreign policy that is a server with openpi's websocket protocol.

The messages are openpi-client's. Its connection is not used, since that waits for ever, takes
messages of any size, goes through the environment's proxy, and cannot be closed.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import msgpack
import numpy as np
from openpi_client import msgpack_numpy
from websockets.exceptions import WebSocketException
from websockets.protocol import State
from websockets.sync.client import ClientConnection, connect

from pes_models.errors import InputError

_CONNECT_S, _CLOSE_S = 5.0, 0.5
_MOST_BYTES = 64 << 20
_MOST_QUOTED = 300


class ServerLink:
    """One connection. Any fault closes it, so that a late answer is never taken for the next."""

    def __init__(self, address: str, timeout_s: float) -> None:
        self.name, self._timeout_s = address, timeout_s
        self._connection: ClientConnection | None = None
        self._held = ExitStack()

    def open(self) -> Mapping[str, Any]:
        """Connect, and give what the server says of itself."""
        self.close()
        with self._guarded("cannot be reached", "Start it, or correct `server` in policy.yaml"):
            opening = connect(
                self.name,
                compression=None,
                proxy=None,
                open_timeout=_CONNECT_S,
                # openpi's server answers no ping while it computes.
                ping_interval=None,
                close_timeout=_CLOSE_S,
                max_size=_MOST_BYTES,
            )
            self._connection = self._held.enter_context(opening)
            metadata = self._receive()
        return metadata if isinstance(metadata, dict) else {}

    def reset(self) -> None:
        """The protocol has no such message."""

    def infer(self, inputs: Mapping[str, Any]) -> Any:
        assert self._connection, "it is opened first"
        with self._guarded("gave no answer", "See its log"):
            self._connection.send(msgpack_numpy.packb(inputs))
            return self._receive()

    def fault(self) -> str | None:
        """Known as soon as the connection closes, even between two questions."""
        if self._connection and self._connection.state is State.OPEN:
            return None
        return f"the connection to the policy server at {self.name} is lost"

    def close(self) -> None:
        self._held.close()

    def _receive(self) -> Any:
        assert self._connection
        message = self._connection.recv(self._timeout_s)
        if isinstance(message, str):
            cause = message.strip().rpartition("\n")[2][:_MOST_QUOTED]
            raise ValueError(f"it reported {cause!r}")
        return msgpack.unpackb(message, object_hook=_numbers_only)

    @contextmanager
    def _guarded(self, problem: str, remedy: str) -> Iterator[None]:
        try:
            yield
        except (OSError, WebSocketException, ValueError, TypeError, KeyError) as error:
            self.close()
            cause = str(error) or type(error).__name__
            raise InputError(
                f"The policy server at {self.name} {problem}: {cause}. {remedy}."
            ) from error


def _numbers_only(content: dict[Any, Any]) -> Any:
    """openpi sends no array of objects, but would read one, with its bytes as addresses."""
    if b"dtype" in content and np.dtype(content[b"dtype"]).kind not in "biufSU":
        raise ValueError("it sent an array of objects")
    if b"__ndarray__" in content and not isinstance(content[b"data"], bytes):
        raise ValueError("it sent an array without its values")
    return msgpack_numpy.unpack_array(content)
