"""Our client and our server, over real websockets on loopback."""

import os
import socket
import threading
from contextlib import closing, suppress

import msgpack
import numpy as np
import pytest
from openpi_client.websocket_client_policy import WebsocketClientPolicy
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect
from websockets.sync.server import serve

from pes_models.errors import InputError
from pes_models.foreign.description import read_foreign
from pes_models.foreign.runtime import ForeignRuntime
from pes_models.robot.actions import ActionSpec
from pes_models.robot.geometry import Pose
from pes_models.robot.observation import Observation
from tests.support.foreign import creeping, describe, running, serving

SEEN = Observation((np.full((24, 32, 3), 7, np.uint8),), Pose(), 0.08)


def opened(folder, address, **changes):
    description = read_foreign(describe(folder, server=address, **changes))
    return closing(ForeignRuntime(folder, description, ActionSpec(), 0))


def answering(message):
    def handle(connection):
        with suppress(ConnectionClosed):
            connection.send(msgpack.packb({}))
            for _ in connection:
                connection.send(message)

    return running(serve(handle, "127.0.0.1", 0))


def test_openpis_own_client_can_use_our_server_and_a_web_page_cannot():
    with serving(lambda seen: seen["state"] * 2, {"weights": "a"}) as address:
        with pytest.raises(InvalidStatus, match="403"):
            connect(address, origin="https://example.org", proxy=None)
        client = WebsocketClientPolicy(address)
        assert client.get_server_metadata() == {"weights": "a"}
        assert client.infer({"state": np.ones((1, 2), "f4")})["actions"].tolist() == [[2, 2]]
        with pytest.raises(RuntimeError, match="KeyError: 'state'"):
            client.infer({})


def test_pictures_go_straight_to_the_server_and_not_to_a_proxy(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("ws_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        with (
            serving(lambda seen: creeping(4, seen["image"].mean() / 1000)) as address,
            opened(tmp_path, address) as runtime,
        ):
            assert runtime.act(SEEN)[0] == pytest.approx(0.007 / 0.05)


def test_a_server_that_is_not_there_is_named(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"127.0.0.1:\d+ cannot be reached.*Start it"):
            opened(tmp_path, f"ws://127.0.0.1:{unused.getsockname()[1]}")


def test_a_server_that_never_answers_is_given_up(tmp_path):
    released = threading.Event()
    with serving(lambda _: released.wait() and creeping(1)) as address:
        with pytest.raises(InputError, match=r"timed out|TimeoutError"):
            opened(tmp_path, address, timeout_s=0.2)
        released.set()


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("Traceback:\n  ...\nKeyError: 'observation/image'\n", "KeyError: 'observation/image'"),
        (b"\xc1", "gave no answer"),
        (
            msgpack.packb({b"__ndarray__": True, b"data": b"a" * 8, b"dtype": "|O", b"shape": [1]}),
            "an array of objects",
        ),
        (
            msgpack.packb({b"__ndarray__": True, b"data": None, b"dtype": "f4", b"shape": [1, 7]}),
            "without its values",
        ),
    ],
)
def test_an_answer_that_is_no_numbers_is_refused(tmp_path, message, cause):
    with answering(message) as address, pytest.raises(InputError, match=cause):
        opened(tmp_path, address)


def test_inputs_that_the_server_was_not_trained_on_are_refused(tmp_path):
    shapes = {"input_shapes": {"image": [48, 64, 3], "state": [4]}}
    expected = r"'image', the server takes \[48, 64, 3\], but policy.yaml gives \[24, 32, 3\]"
    with (
        serving(lambda _: creeping(1), shapes) as address,
        pytest.raises(InputError, match=expected),
    ):
        opened(tmp_path, address)


def test_other_weights_get_another_id_and_are_not_taken_for_a_server_that_came_back(tmp_path):
    said, wakes = {"weights": "a"}, threading.Event()

    def infer(seen):
        if seen["image"].any():
            raise MemoryError("full")
        return creeping(1)

    with serving(infer, said) as address, opened(tmp_path, address) as runtime:
        said["weights"] = "b"
        with opened(tmp_path, address) as other:
            assert other.id != runtime.id
        with pytest.raises(InputError, match="MemoryError: full"):
            runtime.act(SEEN)
        while "other weights" not in runtime.obstacle():
            wakes.wait(0.05)
        with pytest.raises(InputError, match="is lost"):
            runtime.act(SEEN)
