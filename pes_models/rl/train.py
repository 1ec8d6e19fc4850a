"""The training loop: act, store, update, and save now and then."""

import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch

from pes_models.augment.appearance import augmentations_named
from pes_models.errors import InputError
from pes_models.files.model_folder import MANIFEST_FILE
from pes_models.files.output import Output, require_new, resolve_links
from pes_models.files.output_kinds import AGENT
from pes_models.files.staging import WriteError
from pes_models.networks.checkpoint_file import warn_unsaved
from pes_models.networks.devices import training_device
from pes_models.networks.pretrained import load_pretrained
from pes_models.progress import Progress, silent
from pes_models.rl.agent_folder import new_agent, save_agent
from pes_models.rl.batches import PooledBatches, View, open_batches
from pes_models.rl.checkpoint import Checkpoint
from pes_models.rl.distillation import distil_keypoints
from pes_models.rl.encoders import KeypointEncoder, ResNetEncoder
from pes_models.rl.episodes import Environment, episode_seed, play
from pes_models.rl.keypoint_fit import fit_keypoints
from pes_models.rl.learner import Learner
from pes_models.rl.looks import Looks, require_looks
from pes_models.rl.manifest import AgentManifest, read_agent_manifest
from pes_models.rl.replay_buffer import ReplayBuffer
from pes_models.rl.settings import RunConfig
from pes_models.system import keep_freed_memory

CHECKPOINT_PERIOD_S = 60.0
SAVING_SHARE = 0.05
"""Of the time, at most. The paper's network takes seconds to write."""
_OPTIONS = ("encoder", "backbone", "weights", "layer", "finetune", "augment", "overlays", "seed")


def train_agent(
    environment: Environment,
    run: RunConfig,
    steps: int,
    out: Path,
    force: bool = False,
    progress: Progress = silent,
    device: str = "auto",
) -> tuple[AgentManifest, int]:
    """Train until the agent has taken `steps`. Also returns the step that it went on from.

    `out` holds a whole agent from the first checkpoint on. `force` starts again.
    """
    chosen = training_device(device)
    if run.network.keypoints:
        require_looks(run.recipe)
    # A link stays a link, and the checkpoint lies beside what it points to.
    out = resolve_links(out)
    checkpoint, inputs = Checkpoint(out), (run.recipe.weights, run.recipe.overlays)
    output = Output(out, AGENT, force or checkpoint.folder.exists(), inputs)
    with checkpoint.locked():
        earlier = None if force else _to_resume(checkpoint, run, steps, out)
        fresh = AgentManifest(run, environment.action_space.shape[0], steps)
        manifest = replace(earlier or fresh, planned_steps=steps)
        training = _Training(manifest, chosen, resumed=bool(earlier))
        if earlier:
            training.restore(checkpoint)
        due_s = time.monotonic() + CHECKPOINT_PERIOD_S
        while training.manifest.steps < steps:
            training.play_episode(environment, progress)
            last = training.manifest.steps >= steps
            if (now_s := time.monotonic()) >= due_s or last:
                try:
                    checkpoint.save(training.learner, training.buffer, training.manifest)
                    if not last:
                        training.save(output, rescue=False)
                        output = Output(out, AGENT, force=True)
                except WriteError as error:
                    warn_unsaved(str(error))
                due_s = now_s + max(CHECKPOINT_PERIOD_S, (time.monotonic() - now_s) / SAVING_SHARE)
        training.save(output, rescue=True)
    return training.manifest, manifest.steps


def _to_resume(
    checkpoint: Checkpoint, run: RunConfig, steps: int, out: Path
) -> AgentManifest | None:
    earlier = checkpoint.manifest()
    if earlier is None:
        require_new(out)
        return None
    if (old := _options(earlier.run)) != (new := _options(run)):
        changes = ", ".join(f"{name} was {old[name]}" for name in old if old[name] != new[name])
        raise InputError(
            f"{checkpoint.folder} is of another run: {changes}. Repeat its options to go on with "
            "it, choose another name, or pass --force."
        )
    if (out / MANIFEST_FILE).exists():
        stored = read_agent_manifest(out)
        if stored.run != earlier.run or stored.steps > earlier.steps:
            require_new(out)
        if stored.steps >= steps:
            raise InputError(
                f"{out} already exists, with {stored.steps} steps. Raise --steps to train it "
                "further, choose another name, or pass --force."
            )
    return earlier


def _options(run: RunConfig) -> dict[str, object]:
    """What a user chooses. A run keeps the preset's other values as they were at its start."""
    values = asdict(run.network) | asdict(run.recipe) | {"seed": run.seed}
    return asdict(run.scene) | {name: values[name] for name in _OPTIONS}


class _Training:
    """An agent in training, with its learner and its replay buffer."""

    def __init__(self, manifest: AgentManifest, device: torch.device, resumed: bool) -> None:
        self.manifest, run = manifest, manifest.run
        keep_freed_memory()
        self.agent = new_agent(manifest)
        if isinstance(self.agent.encoder, ResNetEncoder) and not resumed:
            load_pretrained(self.agent.encoder.trunk, run.recipe.weights)
        self.agent.to(device)
        self.learner = Learner(self.agent, run.recipe)
        # An episode has one more frame than steps.
        capacity = min(run.recipe.capacity, 2 * max(manifest.planned_steps, manifest.steps))
        self.buffer = ReplayBuffer(capacity, run.scene.image_size, manifest.actions)
        kinds = ((), None) if run.network.keypoints else (run.recipe.augment, run.recipe.overlays)
        self._open_batches(augmentations_named(*kinds))
        self._warm_up = min(run.recipe.warm_up, manifest.planned_steps // 2)

    def restore(self, checkpoint: Checkpoint) -> None:
        checkpoint.restore(self.learner, self.buffer)
        if self.manifest.distilled:
            recipe, random = self.manifest.run.recipe, np.random.default_rng(self.manifest.steps)
            self._open_batches([Looks(recipe, self.buffer, random)])

    def save(self, output: Output, rescue: bool) -> None:
        with output.writing() as temporary:
            save_agent(self.agent, self.manifest, temporary, rescue)

    def play_episode(self, environment: Environment, progress: Progress) -> None:
        """Play and learn until the episode's end, or the last planned step."""
        manifest, recipe = self.manifest, self.manifest.run.recipe
        steps, updates, curve, total = manifest.steps, manifest.updates, manifest.curve, 0.0
        random, started_s = np.random.default_rng([manifest.run.seed, steps]), time.monotonic()
        self.learner.noise.manual_seed(int(random.integers(2**31)))

        def explore(stack: np.ndarray) -> np.ndarray:
            if isinstance(self._batches, PooledBatches):
                # Kept features match only while the statistics stay at the warm-up's mean.
                self.agent.encoder.settle(1 / (steps + 1) if steps < self._warm_up else 0.0)
            # It acts during the warm-up too, for the sake of those statistics.
            action = random.normal(self.agent.act(stack), recipe.sigma(steps)).clip(-1, 1)
            if steps < self._warm_up:
                action = random.uniform(-1, 1, manifest.actions)
            return action.astype(np.float32)

        for step in play(environment, explore, episode_seed(manifest.run.seed, steps, True)):
            if steps == manifest.steps:
                self.buffer.start(step.before)
            self.buffer.step(step.action, step.reward, step.frame, step.ended)
            steps, total = steps + 1, total + step.reward
            self._teach_keypoints(steps, random, progress)
            if steps > self._warm_up and steps % recipe.update_period == 0:
                self.learner.set_rate(recipe.rate_at(steps, manifest.planned_steps))
                self.learner.update(self._batches.draw(random), recipe.sigma(steps), updates)
                updates += 1
            if step.last:
                curve = (*curve, (steps, round(total, 3)))
            progress("Training", steps, manifest.planned_steps)
            if steps == manifest.planned_steps:
                break
        seconds = manifest.seconds + time.monotonic() - started_s
        self.manifest = replace(
            self.manifest, steps=steps, updates=updates, curve=curve, seconds=seconds
        )

    def _teach_keypoints(self, steps: int, random: np.random.Generator, progress: Progress) -> None:
        """Fit them after the warm-up, and at each fourfold of its steps. Halfway, distil them."""
        encoder, recipe, first = self.agent.encoder, self.manifest.run.recipe, max(self._warm_up, 1)
        if not isinstance(encoder, KeypointEncoder):
            return
        late = steps > max(self.manifest.planned_steps // 2, first)
        if steps in (first << 2 * power for power in range(8)) and not late:
            fit_keypoints(encoder, self.buffer, random, steps == first)
            views = []
        elif late and recipe.augment and not self.manifest.distilled:
            views = [Looks(recipe, self.buffer, random)]
            distil_keypoints(encoder, self.buffer, views[0], random, progress)
        else:
            return
        self.manifest = replace(self.manifest, distilled=bool(views))
        self._open_batches(views)

    def _open_batches(self, views: Sequence[View]) -> None:
        self._batches = open_batches(self.buffer, self.agent, self.manifest.run.recipe, views)
