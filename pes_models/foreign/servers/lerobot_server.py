"""Serves a LeRobot checkpoint with openpi's websocket protocol.

Run this file with the Python that has LeRobot 0.4, after `pip install msgpack websockets` there:

    python lerobot_server.py outputs/train/act/checkpoints/last/pretrained_model

It cannot use openpi-client, which needs an older NumPy than LeRobot does.
"""

import argparse
import hashlib
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

_MOST_BYTES = 256 << 20
Infer = Callable[[Mapping[str, Any]], np.ndarray]


class Checkpoint:
    """A LeRobot policy with its own normalisation. It keeps nothing from one call to the next.

    Attributes:
        metadata: The shape of each input, and a checksum of the weights, for a client to check.
    """

    def __init__(self, folder: Path, device: str | None) -> None:
        import torch
        from lerobot.configs.policies import PreTrainedConfig
        from lerobot.policies.factory import get_policy_class, make_pre_post_processors

        self._config = config = PreTrainedConfig.from_pretrained(folder)
        if config.n_obs_steps > 1 and config.type != "diffusion":
            sys.exit(f"Error: {config.type} with several observation steps cannot be served.")
        config.device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        # The checkpoint has these weights too, so nothing needs downloading.
        if hasattr(config, "pretrained_backbone_weights"):
            config.pretrained_backbone_weights = None
        if config.type == "diffusion":
            # All that it predicts: the steps beyond those executed bridge the next inference.
            config.n_action_steps = config.horizon - config.n_obs_steps + 1
        self._policy = get_policy_class(config.type).from_pretrained(folder, config=config)
        self._before, self._after = make_pre_post_processors(
            config,
            str(folder),
            preprocessor_overrides={"device_processor": {"device": config.device}},
        )
        steps = [config.n_obs_steps] * (config.n_obs_steps > 1)
        self._shapes = {
            key: [*steps, *one.shape[1:], one.shape[0]]
            for key, one in config.input_features.items()
            if ".empty_camera" not in key
        }
        with (folder / "model.safetensors").open("rb") as file:
            weights = hashlib.sha256()
            for block in iter(lambda: file.read(1 << 20), b""):
                weights.update(block)
        self.metadata = {"input_shapes": self._shapes, "weights": weights.hexdigest()}

    def infer(self, inputs: Mapping[str, Any]) -> np.ndarray:
        """The chunk (steps, values), for uint8 images with their channels last."""
        import torch
        from lerobot.policies.utils import prepare_observation_for_inference

        config, frames = self._config, []
        for key, shape in self._shapes.items():
            if list(np.shape(inputs.get(key, ()))) != shape:
                raise ValueError(f"'{key}' must be given, with the shape {shape}")
        with torch.inference_mode():
            for step in range(config.n_obs_steps):
                at = step if config.n_obs_steps > 1 else ...
                frame = {key: np.array(inputs[key][at]) for key in self._shapes}
                batch = prepare_observation_for_inference(
                    frame, config.device, inputs.get("prompt")
                )
                frames.append(self._before(batch))
            if config.type == "diffusion":
                batch = {key: torch.stack([one[key] for one in frames], 1) for key in self._shapes}
                images = [batch[key] for key in config.image_features]
                batch["observation.images"] = torch.stack(images, dim=2)
                chunk = self._policy.diffusion.generate_actions(batch)
            else:
                chunk = self._policy.predict_action_chunk(frames[0])
            return self._after(chunk[0]).float().cpu().numpy()


def open_server(infer: Infer, metadata: Mapping[str, Any], host: str, port: int) -> Any:
    """A server that listens already, and answers once its `serve_forever` is called."""
    import msgpack
    from websockets.exceptions import ConnectionClosed
    from websockets.sync.server import serve

    one_at_a_time = threading.Lock()

    def answer(connection: Any) -> None:
        with suppress(ConnectionClosed):
            connection.send(msgpack.packb(metadata))
            for message in connection:
                try:
                    with one_at_a_time:
                        actions = infer(msgpack.unpackb(message, object_hook=_unpacked))
                except Exception as error:
                    traceback.print_exc()
                    connection.send(f"{type(error).__name__}: {error}")
                    return
                connection.send(msgpack.packb({"actions": _packed(actions)}))

    # A page in a browser sends an origin, and has no business here.
    return serve(answer, host, port, origins=[None], compression=None, max_size=_MOST_BYTES)


def _packed(array: np.ndarray) -> dict[bytes, Any]:
    form = {b"dtype": array.dtype.str, b"shape": array.shape}
    return {b"__ndarray__": True, b"data": array.tobytes(), **form}


def _unpacked(content: dict[Any, Any]) -> Any:
    """`frombuffer` refuses arrays of objects, and a shape that the data do not fill."""
    if b"__ndarray__" not in content:
        return content
    return np.frombuffer(content[b"data"], content[b"dtype"]).reshape(content[b"shape"])


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve a LeRobot checkpoint.")
    parser.add_argument("checkpoint", type=Path, help="The folder with model.safetensors.")
    parser.add_argument("--host", default="127.0.0.1", help="Whoever can reach it may use it.")
    parser.add_argument("--port", type=int, default=8000, help="0 takes a free one.")
    parser.add_argument("--device", help="Such as cpu or cuda. By default a GPU, if there is one.")
    arguments = parser.parse_args()
    for name in ("config.json", "model.safetensors", "policy_preprocessor.json"):
        if not (arguments.checkpoint / name).is_file():
            parser.error(
                f"{arguments.checkpoint} has no {name}. Name a pretrained_model folder of LeRobot "
                "0.4. An older one needs LeRobot's migrate_policy_normalization first."
            )
    try:
        policy = Checkpoint(arguments.checkpoint, arguments.device)
        server = open_server(policy.infer, policy.metadata, arguments.host, arguments.port)
    except ImportError as error:
        parser.error(f"{error}. Use LeRobot's Python, and `pip install msgpack websockets` there.")
    except OSError as error:
        parser.error(str(error))
    with server, suppress(KeyboardInterrupt):
        print(f"Serving on ws://{arguments.host}:{server.socket.getsockname()[1]}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
