"""Saves and restores an agent, as a folder in the format of policies."""

from pathlib import Path

import safetensors.torch

from pes_models.files.model_folder import write_folder
from pes_models.networks.devices import seeded
from pes_models.networks.state import module_state
from pes_models.rl.agent import Agent
from pes_models.rl.curve import curve_png
from pes_models.rl.manifest import AGENT_MANIFEST, CURVE_FILE, PARTS, AgentManifest, part_file


def new_agent(manifest: AgentManifest) -> Agent:
    """An untrained agent, whose weights follow from the run's seed."""
    run = manifest.run
    with seeded(run.seed):
        return Agent(run.network, run.scene.image_size, manifest.actions)


def restore_agent(manifest: AgentManifest, parts: dict[str, bytes]) -> Agent:
    agent = new_agent(manifest)
    for part, content in parts.items():
        agent.get_submodule(part).load_state_dict(safetensors.torch.load(content))
    return agent


def save_agent(agent: Agent, manifest: AgentManifest, path: Path, rescue: bool = True) -> None:
    files = {
        part_file(part): safetensors.torch.save(module_state(agent.get_submodule(part)))
        for part in PARTS
    }
    description = {"kind": "agent", **AGENT_MANIFEST.dump_python(manifest, mode="json")}
    files[CURVE_FILE] = curve_png(manifest)
    write_folder(path, description, files, force=True, rescue=rescue)
