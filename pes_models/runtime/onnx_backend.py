"""Control steps in ONNX Runtime. Graphs are cached by content: only a first start needs torch."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from pes_models.config.manifest import Manifest
from pes_models.files.staging import WriteError, replace_file
from pes_models.files.storage import cache_folder
from pes_models.runtime.step_inputs import blank_inputs

# ONNX Runtime reads this when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

GRAPH_VERSION = 1
"""Raise it when the same weights would give another graph."""
_CHECKSUM_BYTES = 32


class OnnxBackend:
    """A policy's control step in ONNX Runtime, on the CPU."""

    def __init__(
        self, manifest: Manifest, weights: dict[str, bytes], blind_index: int | None, threads: int
    ) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.inter_op_num_threads = 1
        # Threads may spin within a step, but must leave the cores to other nodes between steps.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(
            _graph(manifest, weights, blind_index), options, ["CPUExecutionProvider"]
        )
        blank = blank_inputs(manifest, blind_index)
        self._blank_memory = {"memory": blank["memory"]} if "memory" in blank else {}
        self.reset()

    def reset(self) -> None:
        self._memory = self._blank_memory

    def step(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        action, *memory = self._session.run(None, {**inputs, **self._memory})
        if memory:
            self._memory = {"memory": memory[0]}
        return action[0]


def _graph(manifest: Manifest, weights: dict[str, bytes], blind_index: int | None) -> bytes:
    """A cache file is the graph's SHA-256 and then the graph, so that damage is noticed."""
    path = cache_folder("onnx") / f"{manifest.id}-{blind_index}-{GRAPH_VERSION}.graph"
    with suppress(OSError), path.open("rb") as file:
        checksum, graph = file.read(_CHECKSUM_BYTES), file.read()
        if hashlib.sha256(graph).digest() == checksum:
            return graph
    from pes_models.networks.policy import restore_policy
    from pes_models.runtime.onnx_export import onnx_graph

    graph = onnx_graph(restore_policy(manifest, weights), blind_index)
    # A cache that cannot be written only makes the next start slower.
    with suppress(WriteError):
        replace_file(path, hashlib.sha256(graph).digest() + graph)
    return graph
