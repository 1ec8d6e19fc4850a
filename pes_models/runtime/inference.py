"""Runs a stored policy: observations in, actions out, whichever backend computes them."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import numpy as np

from pes_models.config.manifest import Manifest, read_manifest, read_weights
from pes_models.errors import InputError, require_choice
from pes_models.robot.observation import Observation
from pes_models.robot.preprocess import state_vector
from pes_models.runtime.chunks import ChunkPlayer, Inference
from pes_models.runtime.scheduled import Reference, ScheduledPolicy
from pes_models.runtime.step_inputs import blank_inputs, image_name

BACKENDS = ("auto", "onnx", "int8", "eager", "cuda")
WARM_UP_STEPS = 3
# Native Linux, and WSL.
_GPU_DEVICE_FILES = (Path("/dev/nvidiactl"), Path("/dev/dxg"))


class Backend(Protocol):
    """An engine for control steps. It takes `blank_inputs`' names, and keeps the memory itself."""

    def reset(self) -> None: ...

    def look_ahead(self, name: str, image: np.ndarray) -> None:
        """It may do now what work it can for an image that the next step is likely to have."""

    def step(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray: ...


class Runtime:
    """A loaded policy. One thread may use it at a time."""

    def __init__(
        self, manifest: Manifest, backend_name: str, backend: Backend, blind_index: int | None
    ) -> None:
        self.manifest = manifest
        self.setup = manifest.setup
        self.backend = backend_name
        self._backend = backend
        self._blind_index = blind_index
        self._reference_quaternion = np.array(manifest.decoder.reference_quaternion)
        self._scheduled = self.scheduled() if manifest.decoder.chunk else None

    def warm_up(self) -> float:
        """Take the slow first steps before an arm depends on them. Returns the fastest, in s."""
        inputs = blank_inputs(self.manifest, self._blind_index)
        inputs.pop("memory", None)
        times_s = []
        for step in range(WARM_UP_STEPS):
            started_s = time.perf_counter()
            self._backend.step({name: one + step for name, one in inputs.items()})
            times_s.append(time.perf_counter() - started_s)
        self.reset()
        return min(times_s)

    def reset(self) -> None:
        """Forget the past. Call it at the start of each episode, and after a takeover."""
        self._backend.reset()
        if self._scheduled:
            self._scheduled.reset()

    @property
    def needs_images(self) -> bool:
        """Whether the next step's images may be looked at. Within a chunk, they are not."""
        return self._scheduled is None or self._scheduled.needs_images

    def act(self, observation: Observation) -> np.ndarray:
        """The action, float32 (7,) in [-1, 1]. Call it once for each step, with any decoder."""
        inputs = self._inputs(observation)
        if self._scheduled is None:
            return self._backend.step(inputs)
        action = self._scheduled.act(observation)
        assert action is not None, "a chunk that is computed at once is never late"
        return action

    def look_ahead(self, index: int, image: np.ndarray) -> None:
        """Encode a slot's image while the others are awaited. It changes no action."""
        if index != self._blind_index:
            self._backend.look_ahead(image_name(index), self._checked(index, image))

    def predict(self, observation: Observation) -> np.ndarray:
        """A whole chunk (steps, 7), as `ChunkSpec` defines it. Other decoders give one row."""
        return np.atleast_2d(self._backend.step(self._inputs(observation)))

    def scheduled(self, inference: Inference | None = None) -> ScheduledPolicy:
        """This policy, with its chunks computed by `inference`."""
        spec, chunk = self.setup.actions, self.manifest.decoder.chunk
        scales = np.array([spec.position_scale_m] * 3 + [spec.rotation_scale_rad] * 3 + [1.0])
        reference: Reference = "observed" if spec.reference == "measured" else "target"
        player = ChunkPlayer(chunk.executed if chunk else 1, inference)
        return ScheduledPolicy(
            lambda seen: self.predict(seen[-1]) * scales, reference, spec, player
        )

    def _inputs(self, observation: Observation) -> dict[str, np.ndarray]:
        cameras = self.setup.cameras
        if len(observation.images) != len(cameras):
            raise InputError(
                f"The policy needs {len(cameras)} images ({', '.join(self.setup.camera_names)}), "
                f"but got {len(observation.images)}. Give it one camera for each slot."
            )
        images = [self._checked(index, image) for index, image in enumerate(observation.images)]
        inputs = {image_name(at): one for at, one in enumerate(images) if at != self._blind_index}
        pose = observation.pose.as_array()
        state = state_vector(pose, observation.gripper_width_m, self._reference_quaternion)
        if not np.isfinite(state).all():
            # A ReLU can turn NaN into zero, which would give an action that looks valid.
            raise InputError("The robot's state holds a NaN or an infinity. Check its driver.")
        return inputs | {"state": state[None]}

    def _checked(self, index: int, image: np.ndarray) -> np.ndarray:
        size = self.setup.cameras[index].size
        if image.shape != (size, size, 3) or image.dtype != np.uint8:
            raise InputError(
                f"Slot {index + 1} needs a uint8 RGB image of {size}x{size}, but got "
                f"{image.dtype} {image.shape}. Give the camera the policy's input size."
            )
        return np.ascontiguousarray(image)[None]


def open_runtime(
    policy_path: str | Path, backend: str = "auto", threads: int = 1, blind_slot: int | None = None
) -> Runtime:
    """Verify and load a policy. `auto` is `cuda` where a GPU works, and `onnx` elsewhere.

    `int8` is faster than `onnx`, and gives slightly different actions.
    `blind_slot`, numbered from 1, ignores its image and gives its mean over the training data.
    """
    require_choice("backend", backend, BACKENDS)
    if threads < 1:
        raise InputError(f"A policy needs at least 1 thread, not {threads}.")
    manifest = read_manifest(Path(policy_path))
    blind_index = None if blind_slot is None else manifest.slot_index(blind_slot)
    weights = read_weights(Path(policy_path), manifest)
    if backend == "auto":
        backend = "cuda" if _has_gpu() else "onnx"
    if backend == "int8" and not all(one.value_ranges for one in manifest.encoders):
        raise InputError(
            f"{policy_path} has no 8-bit form: it is older than that, or has another trunk than a "
            "ResNet-18 with stored statistics. Use the backend onnx."
        )
    engine: Backend
    if backend in ("onnx", "int8"):
        from pes_models.runtime.onnx_backend import OnnxBackend

        engine = OnnxBackend(manifest, weights, blind_index, threads, backend == "int8")
    else:
        from pes_models.networks.policy import restore_policy
        from pes_models.runtime.torch_backends import CudaBackend, EagerBackend

        policy = restore_policy(manifest, weights)
        if backend == "cuda":
            engine = CudaBackend(policy, blind_index)
        else:
            engine = EagerBackend(policy, blind_index, threads)
    return Runtime(manifest, backend, engine, blind_index)


def _has_gpu() -> bool:
    """Spares machines without a GPU driver the import of torch."""
    if not any(path.exists() for path in _GPU_DEVICE_FILES):
        return False
    from pes_models.networks.devices import gpu_obstacle

    return gpu_obstacle() is None
