"""A policy: one encoder per slot and a decoder, and their way to and from a folder."""

from collections.abc import Sequence
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from pes_models.config.manifest import (
    Manifest,
    inputs_file,
    outputs_file,
    read_manifest,
    read_weights,
    snapshot_file,
    view_file,
    write_policy_folder,
)
from pes_models.config.step_outputs import StepOutputs
from pes_models.dataset.views import ViewSummary
from pes_models.networks.decoders import DECODERS
from pes_models.networks.encoders import Encoder
from pes_models.networks.state import module_state


class Policy(nn.Module):
    """Encoders and a decoder, with random weights until `load_policy` or training sets them."""

    def __init__(self, manifest: Manifest) -> None:
        super().__init__()
        self.manifest = manifest
        self.encoders = [
            Encoder(spec, camera.size)
            for spec, camera in zip(manifest.encoders, manifest.setup.cameras, strict=True)
        ]
        for slot, encoder in enumerate(self.encoders, start=1):
            self.add_module(f"encoder_{slot}", encoder)
        decoder, anchors = manifest.decoder, manifest.encoders[0].anchors
        self.decoder = DECODERS[decoder.kind](decoder, len(self.encoders), anchors)

    def parts(self) -> dict[str, nn.Module]:
        """Each part by the name of its file."""
        return dict(zip(self.manifest.files, [*self.encoders, self.decoder], strict=True))


class ControlStep(nn.Module):
    """One step of control, which is what every backend runs.

    Inputs: an image (1, size, size, 3) per slot that sees, the state (1, 9), and an LSTM's memory.
    Outputs: the action (1, 7) or the chunk (1, steps, 7), and an LSTM's next memory.
    """

    def __init__(self, policy: Policy, blind_index: int | None = None) -> None:
        super().__init__()
        self.policy = policy
        self.blind_index = blind_index
        self.eval()

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        remaining = iter(inputs)
        encodings: Sequence[Tensor] = [
            encoder.mean_output.view(1, 1, -1)
            if index == self.blind_index
            else encoder(next(remaining)).unsqueeze(1)
            for index, encoder in enumerate(self.policy.encoders)
        ]
        state = next(remaining).unsqueeze(1)
        hidden, memory = self.policy.decoder(encodings, state, next(remaining, None))
        action = self.policy.decoder.head.predict(hidden.squeeze(1))
        return (action,) if memory is None else (action, memory)


def load_policy(path: Path) -> Policy:
    manifest = read_manifest(path)
    return restore_policy(manifest, read_weights(path, manifest))


def restore_policy(manifest: Manifest, weights: dict[str, bytes]) -> Policy:
    with torch.random.fork_rng(devices=[]):
        policy = Policy(manifest)
    for name, part in policy.parts().items():
        part.load_state_dict(safetensors.torch.load(weights[name]))
    return policy.eval()


def save_policy(
    policy: Policy,
    path: Path,
    force: bool = False,
    views: Sequence[ViewSummary] = (),
    snapshots: Sequence[bytes | None] = (),
    outputs: Sequence[StepOutputs] = (),
) -> Manifest:
    weights = {
        name: safetensors.torch.save(module_state(part)) for name, part in policy.parts().items()
    }
    weights |= {view_file(slot): view.to_bytes() for slot, view in enumerate(views, start=1)}
    weights |= {snapshot_file(slot): one for slot, one in enumerate(snapshots, start=1) if one}
    for slot, one in enumerate(outputs, start=1):
        weights[inputs_file(slot)] = weights[outputs_file(slot)] = one.to_bytes()
    return write_policy_folder(path, policy.manifest, weights, force)
