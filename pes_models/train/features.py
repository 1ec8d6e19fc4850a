"""A frozen trunk at its fastest, for the frames that training and adapting learn from."""

import hashlib

import numpy as np
import torch
from torch import Tensor

from pes_models.config.manifest import ValueRanges
from pes_models.dataset.episode_file import array_checksum
from pes_models.networks.devices import fast_dtype
from pes_models.networks.int8_graph import int8_graph
from pes_models.networks.onnx_session import open_session
from pes_models.networks.trunk import Trunk

_MOST_LANES = 8
"""Each holds an episode's frames and features in memory."""


class FeatureExtractor:
    """From uint8 (T, size, size, 3) to bfloat16 (T, cells, channels).

    Attributes:
        ranges: With them, it computes in 8-bit integers, as the `int8` backend does. A GPU doesn't.
        lanes: How many threads should call it at once.
        key: A hash of all that its features depend on.
    """

    def __init__(
        self, trunk: Trunk, device: torch.device, ranges: ValueRanges | None = None
    ) -> None:
        self.device, dtype = device, fast_dtype(device)
        self.ranges = ranges if device.type == "cpu" else None
        self.trunk = trunk.folded(dtype).to(device)
        # Small batches stay in a CPU's cache.
        self.batch = 256 if device.type == "cuda" else 8
        graph = int8_graph(trunk, self.ranges) if self.ranges else b""
        self._session = open_session(graph) if graph else None
        self.lanes = min(torch.get_num_threads(), _MOST_LANES) if graph else 1
        weights = [array_checksum(values.cpu().numpy()) for values in trunk.state_dict().values()]
        live = "" if trunk.statistics == "stored" else trunk.statistics
        self.key = hashlib.sha256(graph or f"{weights}{dtype}{live}".encode()).hexdigest()

    @torch.inference_mode()
    def __call__(self, images: np.ndarray) -> Tensor:
        batches = torch.from_numpy(images).split(self.batch)
        return torch.cat([self._of(batch).bfloat16().cpu() for batch in batches])

    def _of(self, batch: Tensor) -> Tensor:
        if self._session:
            return torch.from_numpy(self._session.run(None, {"images": batch.numpy()})[0])
        return self.trunk(batch.to(self.device))
