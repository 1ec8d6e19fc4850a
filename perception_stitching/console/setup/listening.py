"""The server's end of a `listener` process."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_GRACE_S = 3.0
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


class Listening:
    """Hands each of the process's messages to `receive`, from a thread. A crash is an `error`."""

    def __init__(self, receive: Callable[[dict[str, Any]], None], **job: Any) -> None:
        ours, its = os.pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.listener", str(its), json.dumps(job)],
            env=os.environ | _ONE_THREAD,
            stdin=subprocess.PIPE,
            stdout=sys.__stderr__,
            bufsize=0,
            pass_fds=[its],
            process_group=0,
        )
        os.close(its)
        self._closed = False
        assert self._process.stdin
        self._orders = self._process.stdin
        self._thread = threading.Thread(target=self._read, args=(ours, receive), daemon=True)
        self._thread.start()

    def go_on(self) -> bool:
        """False if it has ended."""
        with suppress(OSError, ValueError):
            return bool(self._orders.write(b"\n"))
        return False

    @property
    def has_ended(self) -> bool:
        return not self._thread.is_alive()

    def close(self) -> None:
        self._closed = True
        self._process.terminate()
        self._thread.join(_GRACE_S)
        self._process.kill()
        self._thread.join()

    def _read(self, pipe: int, receive: Callable[[dict[str, Any]], None]) -> None:
        with open(pipe) as lines, self._orders:
            for line in lines:
                if line.endswith("\n"):
                    receive(json.loads(line))
            if (status := self._process.wait()) and not self._closed:
                receive({"error": f"It ended with status {status}. See the console's terminal."})
