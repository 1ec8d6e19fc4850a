"""The state of modules and optimizers as named tensors, which safetensors can store."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn


def module_state(module: nn.Module, prefix: str = "") -> dict[str, Tensor]:
    """A module's state, copied: safetensors refuses the shared storage of an LSTM on a GPU."""
    state = module.state_dict(prefix=prefix).items()
    return {name: values.to("cpu", copy=True).contiguous() for name, values in state}


def restore_module(module: nn.Module, prefix: str, state: Mapping[str, Tensor]) -> None:
    module.load_state_dict({name: state[prefix + name] for name in module.state_dict()})


def adam_state(optimizer: torch.optim.Adam, prefix: str) -> dict[str, Tensor]:
    return {
        f"{prefix}/{index}/{name}": values.cpu().contiguous()
        for index, moments in optimizer.state_dict()["state"].items()
        for name, values in moments.items()
    }


def restore_adam(optimizer: torch.optim.Adam, prefix: str, state: Mapping[str, Tensor]) -> None:
    stored = optimizer.state_dict()
    parameters = (value for group in optimizer.param_groups for value in group["params"])
    for index, parameter in enumerate(parameters):
        # One that has had no gradient has no moments.
        if f"{prefix}/{index}/step" not in state:
            continue
        # Fused Adam needs each moment in its parameter's memory layout.
        stored["state"][index] = {"step": state[f"{prefix}/{index}/step"].clone()} | {
            name: torch.empty_like(parameter).copy_(state[f"{prefix}/{index}/{name}"])
            for name in ("exp_avg", "exp_avg_sq")
        }
    optimizer.load_state_dict(stored)
