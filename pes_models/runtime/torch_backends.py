"""Control steps in PyTorch: eagerly on the CPU, or as a captured graph on a GPU."""

from collections.abc import Mapping

import numpy as np
import torch

from pes_models.errors import InputError
from pes_models.networks.devices import gpu_obstacle
from pes_models.networks.policy import ControlStep, Policy
from pes_models.runtime.step_inputs import blank_inputs, prediction_shape

CAPTURE_WARM_UP_STEPS = 3


class EagerBackend:
    """Plain PyTorch, which the other backends must agree with. `threads` is process-wide."""

    def __init__(self, policy: Policy, blind_index: int | None, threads: int) -> None:
        torch.set_num_threads(threads)
        self._step = ControlStep(policy, blind_index)
        self.reset()

    def reset(self) -> None:
        self._memory: list[torch.Tensor] = []

    def look_ahead(self, name: str, image: np.ndarray) -> None:
        """Its step is one piece."""

    @torch.inference_mode()
    def step(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        action, *self._memory = self._step(*map(torch.tensor, inputs.values()), *self._memory)
        return action[0].numpy()


class CudaBackend:
    """Replays one CUDA graph, with its inputs and its action passing through pinned memory."""

    def __init__(self, policy: Policy, blind_index: int | None) -> None:
        if obstacle := gpu_obstacle():
            raise InputError(f"The cuda backend needs a GPU, and {obstacle}. Use onnx.")
        for encoder in policy.encoders:
            encoder.trunk = encoder.trunk.folded(torch.float32)
        # The graph holds only addresses, so whatever it touches must be kept alive here.
        self._step = ControlStep(policy, blind_index).cuda()
        blank = blank_inputs(policy.manifest, blind_index)
        self._device = {name: torch.from_numpy(values).cuda() for name, values in blank.items()}
        self._pinned = {
            name: torch.from_numpy(values).pin_memory()
            for name, values in blank.items()
            if name != "memory"
        }
        self._pinned_action = torch.zeros(prediction_shape(policy.manifest)).pin_memory()
        self._stream = torch.cuda.Stream()
        self._graph = torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        # cuDNN's default, TF32, keeps three digits: too few to agree with the CPU within 1e-3.
        precise = torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False)
        with torch.no_grad(), precise:
            with torch.cuda.stream(self._stream):
                for _ in range(CAPTURE_WARM_UP_STEPS):
                    self._compute()
            self._stream.synchronize()
            # Thread-local, so that another policy can keep running while this one loads.
            with torch.cuda.graph(
                self._graph, stream=self._stream, capture_error_mode="thread_local"
            ):
                self._action = self._compute()
        self.reset()

    def reset(self) -> None:
        if "memory" in self._device:
            with torch.cuda.stream(self._stream):
                self._device["memory"].zero_()

    def look_ahead(self, name: str, image: np.ndarray) -> None:
        """Its step is one piece."""

    def step(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        with torch.cuda.stream(self._stream):
            for name, pinned in self._pinned.items():
                pinned.numpy()[...] = inputs[name]
                self._device[name].copy_(pinned, non_blocking=True)
            self._graph.replay()
            self._pinned_action.copy_(self._action, non_blocking=True)
        self._stream.synchronize()
        return self._pinned_action.numpy()[0].copy()

    def _compute(self) -> torch.Tensor:
        action, *memory = self._step(*self._device.values())
        if memory:
            self._device["memory"].copy_(memory[0])
        return action
