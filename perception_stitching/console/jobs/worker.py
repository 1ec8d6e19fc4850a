"""A job's process. It reads its steps from stdin, and writes [kind, value] lines to stdout.

It ends when stdin closes, which is how it is cancelled, and how it learns of a killed console.
"""

import inspect
import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic_core import to_json

import perception_stitching
from pes_models.errors import InputError
from pes_models.progress import Progress, TimeLeft

GRACE_S = 10.0
"""How long a cancelled job has to tidy up before it is killed."""
_PROGRESS_PERIOD_S = 0.2

Send = Callable[[str, Any], None]


def main() -> None:
    # Whatever libraries print goes to the console's terminal.
    messages = os.dup(1)
    os.dup2(2, 1)

    def send(kind: str, value: Any) -> None:
        with suppress(BrokenPipeError), open(messages, "wb", closefd=False) as pipe:
            pipe.write(to_json([kind, value], inf_nan_mode="null", fallback=str) + b"\n")

    with suppress(KeyboardInterrupt):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        steps = json.loads(sys.stdin.readline() or "[]")
        threading.Thread(target=_end_with_stdin, daemon=True).start()
        try:
            for step in steps:
                send("result", _run(step["operation"], step["arguments"], send))
        except (InputError, OSError) as error:
            send("error", str(error))
        except Exception as error:
            traceback.print_exc()
            send("error", f"{type(error).__name__}: {error}. The console's terminal has more.")


def _run(name: str, arguments: dict[str, Any], send: Send) -> dict[str, Any]:
    operation = getattr(perception_stitching, name)
    listeners = {"progress": _progress(send), "on_curve": lambda curve: send("curve", curve)}
    taken = inspect.signature(operation).parameters
    return operation(**arguments, **{key: one for key, one in listeners.items() if key in taken})


def _progress(send: Send) -> Progress:
    time_left, sent_s = TimeLeft(), 0.0

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal sent_s
        now_s = time.monotonic()
        left_s = time_left(stage, done, total, now_s)
        if now_s >= sent_s + _PROGRESS_PERIOD_S or done in (0, total):
            sent_s = now_s
            send("progress", {"stage": stage, "done": done, "total": total, "left_s": left_s})

    return progress


def _end_with_stdin() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(GRACE_S)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main()
