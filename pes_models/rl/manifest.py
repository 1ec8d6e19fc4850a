"""An agent's manifest: what it is, and how its training went. Reading it needs no torch."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from pes_models.augment.pictures import overlays_label
from pes_models.errors import InputError
from pes_models.files.limits import MAX_LAYER_WIDTH
from pes_models.files.model_folder import read_description, read_verified
from pes_models.files.staging import locked_folder
from pes_models.rl.settings import RunConfig

PARTS = ("encoder", "actor", "critic")
CURVE_FILE = "curve.png"
RECENT_EPISODES = 10


@dataclass(frozen=True)
class AgentManifest:
    """An agent's run and its progress. `curve` has each episode's last step and noisy return.

    Once its keypoints are `distilled`, it learns from restyled frames.
    """

    run: RunConfig
    actions: Annotated[int, Field(gt=0, le=MAX_LAYER_WIDTH)]
    planned_steps: int
    steps: int = 0
    updates: int = 0
    distilled: bool = False
    seconds: float = 0.0
    curve: tuple[tuple[int, float], ...] = ()
    checksums: dict[str, str] = field(default_factory=dict)

    @property
    def environment_steps(self) -> int:
        return self.steps * self.run.scene.repeat

    def summary(self) -> dict[str, Any]:
        run, recent = self.run, [total for _, total in self.curve[-RECENT_EPISODES:]]
        return {
            "task": run.scene.task,
            "encoder": run.network.encoder,
            "augment": list(run.recipe.augment),
            "overlays": overlays_label(run.recipe.augment, run.recipe.overlays),
            "steps": self.steps,
            "planned_steps": self.planned_steps,
            "environment_steps": self.environment_steps,
            "updates": self.updates,
            "episodes": len(self.curve),
            "mean_return": sum(recent) / len(recent) if recent else None,
            "seconds": self.seconds,
        }


AGENT_MANIFEST = TypeAdapter(AgentManifest)


def part_file(part: str) -> str:
    return f"{part}.safetensors"


def read_agent_manifest(path: Path) -> AgentManifest:
    return read_description(path, "agent", AGENT_MANIFEST)


def read_agent(path: Path) -> tuple[AgentManifest, dict[str, bytes]]:
    """An agent's manifest and its parts' verified files, which training may replace meanwhile."""
    with suppress(InputError):
        return _read_agent(path)
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(locked_folder(path))
        return _read_agent(path)


def _read_agent(path: Path) -> tuple[AgentManifest, dict[str, bytes]]:
    manifest = read_agent_manifest(path)
    return manifest, {one: read_verified(path, part_file(one), manifest.checksums) for one in PARTS}
