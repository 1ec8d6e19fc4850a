"""Control steps in ONNX Runtime. Graphs are cached by content: only a first start needs torch."""

import hashlib
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from pes_models.config.manifest import Manifest
from pes_models.files.staging import WriteError, replace_file
from pes_models.files.storage import cache_folder
from pes_models.runtime.onnx_session import open_session
from pes_models.runtime.step_inputs import blank_inputs, image_name

if TYPE_CHECKING:
    from pes_models.runtime.onnx_export import SplitStep

GRAPH_VERSION = 2
"""Raise it when the same weights would give another graph."""
_CHECKSUM_BYTES = 32


class OnnxBackend:
    """A policy's control step in ONNX Runtime, on the CPU.

    Each trunk is a graph of its own, so that they can run side by side, ahead of the step, or not
    at all for an image that repeats. With `int8`, they compute in 8-bit integers.
    """

    def __init__(
        self,
        manifest: Manifest,
        weights: dict[str, bytes],
        blind_index: int | None,
        threads: int,
        int8: bool = False,
    ) -> None:
        @cache
        def step() -> "SplitStep":
            from pes_models.networks.policy import restore_policy
            from pes_models.runtime.onnx_export import SplitStep

            return SplitStep(restore_policy(manifest, weights))

        def trunk(index: int) -> _Trunk:
            name = f"{manifest.id}-{'int8' if int8 else 'float'}-{index}"
            graph = _cached(name, lambda: step().trunk_graph(index, int8))
            return _Trunk(graph, max(threads // len(seeing), 1))

        seeing = [index for index in range(len(manifest.encoders)) if index != blind_index]
        self._trunks = {image_name(index): trunk(index) for index in seeing}
        rest = _cached(f"{manifest.id}-rest-{blind_index}", lambda: step().rest_graph(blind_index))
        self._rest = open_session(rest)
        self._helpers = ThreadPoolExecutor(threads - 1) if threads > 1 else None
        blank = blank_inputs(manifest, blind_index)
        self._blank_memory = {"memory": blank["memory"]} if "memory" in blank else {}
        self.reset()

    def reset(self) -> None:
        self._memory = self._blank_memory

    def look_ahead(self, name: str, image: np.ndarray) -> None:
        self._trunks[name](image)

    def step(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        helped = {
            name: self._helpers.submit(self._trunks[name], inputs[name])
            for name in list(self._trunks)[1:]
            if self._helpers
        }
        features = {
            name: helped[name].result() if name in helped else trunk(inputs[name])
            for name, trunk in self._trunks.items()
        }
        action, *memory = self._rest.run(None, {**inputs, **features, **self._memory})
        if memory:
            self._memory = {"memory": memory[0]}
        return action[0]


class _Trunk:
    """One slot's trunk, which keeps its last image's features."""

    def __init__(self, graph: bytes, threads: int) -> None:
        self._session = open_session(graph, threads)
        self._last = (b"", np.empty(0))

    def __call__(self, image: np.ndarray) -> np.ndarray:
        # By content, since a caller may fill one array again and again.
        if (pixels := image.tobytes()) != self._last[0]:
            self._last = (pixels, self._session.run(None, {"images": image})[0])
        return self._last[1]


def _cached(name: str, export: Callable[[], bytes]) -> bytes:
    """A cache file is the graph's SHA-256 and then the graph, so that damage is noticed."""
    path = cache_folder("onnx") / f"{name}-{GRAPH_VERSION}.graph"
    with suppress(OSError), path.open("rb") as file:
        checksum, graph = file.read(_CHECKSUM_BYTES), file.read()
        if hashlib.sha256(graph).digest() == checksum:
            return graph
    graph = export()
    # A cache that cannot be written only makes the next start slower.
    with suppress(WriteError):
        replace_file(path, hashlib.sha256(graph).digest() + graph)
    return graph
