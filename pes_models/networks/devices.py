"""Where training runs, in which precision, and from which random seed."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from pes_models.system import cpu_info


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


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
