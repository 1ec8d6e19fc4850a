"""The named inputs and outputs of one control step, the same for every backend and for export."""

import numpy as np

from pes_models.config.manifest import Manifest
from pes_models.robot.actions import ACTION_SIZE
from pes_models.robot.preprocess import STATE_SIZE


def image_name(index: int) -> str:
    return f"image_{index + 1}"


def blank_inputs(manifest: Manifest, blind_index: int | None = None) -> dict[str, np.ndarray]:
    """A step's inputs as zeros: `image_1`, `image_2` and so on, `state`, an LSTM's `memory`."""
    inputs: dict[str, np.ndarray] = {
        image_name(index): np.zeros((1, camera.size, camera.size, 3), np.uint8)
        for index, camera in enumerate(manifest.setup.cameras)
        if index != blind_index
    }
    inputs["state"] = np.zeros((1, STATE_SIZE), np.float32)
    if shape := manifest.decoder.memory_shape:
        inputs["memory"] = np.zeros(shape, np.float32)
    return inputs


def output_names(manifest: Manifest) -> list[str]:
    first = "chunk" if manifest.decoder.chunk else "action"
    return [first, "next_memory"] if manifest.decoder.memory_shape else [first]


def prediction_shape(manifest: Manifest) -> tuple[int, ...]:
    """That of a step's first output."""
    chunk = manifest.decoder.chunk
    return (1, chunk.steps, ACTION_SIZE) if chunk else (1, ACTION_SIZE)
