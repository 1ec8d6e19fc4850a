"""Foreign policies for the stand-in rig. Run as a module, it serves one that creeps along x."""

import threading
from contextlib import contextmanager

import numpy as np
import yaml

from pes_models.foreign.servers.lerobot_server import open_server

ACTIONS = {
    "kind": "metric",
    "rate_hz": 20,
    "rotation": "rotvec",
    "reference": "target",
    "gripper": [0, 1],
}
DESCRIPTION = {
    "task": "reach",
    "cameras": [{"name": "side", "key": "image", "width": 32, "height": 24}],
    "state": [{"key": "state", "parts": ["position", "opening"]}],
}


def describe(folder, actions=(), **changes):
    """The folder, with a description. A change to None leaves that key out."""
    given = {key: one for key, one in (ACTIONS | dict(actions)).items() if one is not None}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "policy.yaml").write_text(yaml.safe_dump(DESCRIPTION | changes | {"actions": given}))
    return folder


def creeping(steps, step_m=0.0005):
    return np.tile([step_m, 0, 0, 0, 0, 0, 0], (steps, 1))


class Model:
    """Answers with `answer(inputs)`, and keeps what it is given."""

    def __init__(self, answer):
        self.answer, self.calls = answer, []

    def reset(self):
        self.calls.append("reset")

    def act(self, inputs):
        self.calls.append(inputs)
        return self.answer(inputs)


@contextmanager
def running(server):
    """The address of a websockets server, which runs meanwhile."""
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server:
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


def serving(infer, metadata=None):
    return running(open_server(infer, metadata or {}, "127.0.0.1", 0))


if __name__ == "__main__":
    import sys

    # Chunks of 50 s, so that only the lost connection can stop the arm in a test.
    with open_server(lambda _: creeping(1000, 0.0001), {}, "127.0.0.1", int(sys.argv[1])) as server:
        print(server.socket.getsockname()[1], flush=True)
        server.serve_forever()
