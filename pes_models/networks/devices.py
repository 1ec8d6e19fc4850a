"""Where training runs, in which precision, and from which random seed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from pes_models.errors import InputError
from pes_models.system import cpu_info


def training_device(name: str = "auto") -> torch.device:
    """The device `cpu`, `cuda` or `cuda:N`. `auto` is the first GPU that works, or else the CPU."""
    if name == "auto":
        working = (one for one in range(torch.cuda.device_count()) if not gpu_obstacle(one))
        return torch.device(next((f"cuda:{one}" for one in working), "cpu"))
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise InputError(f"There is no device '{name}'. Valid choices: auto, cpu, cuda, cuda:N.")
    device = torch.device(name)
    if device.type == "cuda" and (obstacle := gpu_obstacle(device.index or 0)):
        raise InputError(f"--device {name} needs that GPU, and {obstacle}. Use --device cpu.")
    return device


def gpu_obstacle(index: int = 0) -> str | None:
    """Why PyTorch cannot compute on that GPU. It also lists GPUs that it has no kernels for."""
    if index >= (count := torch.cuda.device_count()):
        return f"PyTorch finds {f'only {count}' if count else 'none'}"
    try:
        torch.ones(1, device=f"cuda:{index}").add_(1).item()
    except RuntimeError as error:
        return f"PyTorch cannot compute on it ({str(error).splitlines()[0]})"
    return None


def fast_dtype(device: torch.device) -> torch.dtype:
    """The fastest precision: bfloat16 where it is native, since emulated it is slower."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        native = "avx512_bf16" in cpu_info("flags")
    return torch.bfloat16 if native else torch.float32


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the weights that are made in the block, and leave torch's generator as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def subnormals_flushed() -> Iterator[None]:
    """Treat subnormal numbers as zero within the block.

    Adam's moments for idle units decay into subnormal numbers, which slow some CPUs down.
    """
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
