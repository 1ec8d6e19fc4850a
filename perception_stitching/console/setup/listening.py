"""The server's end of a `listener` process."""

import signal
import threading
from collections.abc import Callable
from typing import Any

from perception_stitching.console.child import Child


class Listening:
    """Hands each of the process's messages to `receive`, from a thread. A crash is an `error`."""

    def __init__(self, receive: Callable[[dict[str, Any]], None], **job: Any) -> None:
        self._child = Child(f"{__package__}.listener", job, lambda message, _: receive(message))
        self._closed = False
        self._thread = threading.Thread(target=self._await_end, args=(receive,), daemon=True)
        self._thread.start()

    def go_on(self) -> bool:
        """False if it has ended."""
        return self._child.send({})

    @property
    def has_ended(self) -> bool:
        return not self._thread.is_alive()

    def close(self) -> None:
        self._closed = True
        self._child.close(signal.SIGTERM)
        self._thread.join()

    def _await_end(self, receive: Callable[[dict[str, Any]], None]) -> None:
        self._child.ends_within(None)
        if (status := self._child.close()) and not self._closed:
            receive({"error": f"It ended with status {status}. See the console's terminal."})
