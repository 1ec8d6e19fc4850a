"""Where training runs, and in which precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it itself. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        # torch has no public test for this that all supported releases share.
        native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
    return torch.bfloat16 if native else torch.float32


@contextmanager
def subnormals_flushed() -> Iterator[None]:
    """Adam's moments for idle units decay into subnormal numbers, which slow some CPUs down."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
