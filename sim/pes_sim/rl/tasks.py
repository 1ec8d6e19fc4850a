"""The tasks and their modes, and what each task changes in a preset. It loads no simulator."""

from dataclasses import dataclass, replace
from typing import Literal

from pes_models.errors import InputError, require_choice, suggestion
from pes_models.rl.settings import PRESETS, Preset

GYMNASIUM_PREFIX = "gym:"
Family = Literal["control", "duplo", "drawer", "gymnasium"]
MODES: dict[Family, tuple[str, ...]] = {
    "control": ("train", "color_easy", "color_hard", "video_easy", "video_hard"),
    "duplo": ("train", "color", "shape"),
    "drawer": ("train", "texture"),
    "gymnasium": ("train",),
}
CPU_DISCOUNT = 0.996
"""For each step of the environment."""
MODES_WITH_BACKGROUNDS = ("video_easy", "video_hard", "texture")


@dataclass(frozen=True)
class Task:
    """A task's family and action repeat. A `medium` one explores five times as long.

    A `cpu_repeat` and `cpu_sigma_steps` let the `cpu` preset's few steps stumble on a reward that
    is hard to find. Without them, its gripper rests against a drawer's handle, and never pulls.
    """

    family: Family = "control"
    repeat: int = 2
    medium: bool = False
    cpu_repeat: int | None = None
    cpu_sigma_steps: int | None = None

    def repeat_under(self, preset: str) -> int:
        return (preset == "cpu" and self.cpu_repeat) or self.repeat


TASKS = {
    "acrobot-swingup": Task(medium=True),
    "ball_in_cup-catch": Task(cpu_repeat=4),
    "cartpole-balance": Task(repeat=8),
    "cartpole-balance_sparse": Task(repeat=8),
    "cartpole-swingup": Task(repeat=8),
    "cartpole-swingup_sparse": Task(repeat=8, medium=True),
    "cheetah-run": Task(medium=True),
    "finger-spin": Task(),
    "finger-turn_easy": Task(medium=True),
    "finger-turn_hard": Task(medium=True),
    "hopper-hop": Task(medium=True),
    "hopper-stand": Task(),
    "pendulum-swingup": Task(),
    "quadruped-run": Task(medium=True),
    "quadruped-walk": Task(medium=True),
    "reacher-easy": Task(medium=True),
    "reacher-hard": Task(medium=True),
    "walker-run": Task(medium=True),
    "walker-stand": Task(),
    "walker-walk": Task(),
    "reach-duplo": Task("duplo", medium=True),
    "drawer-open": Task("drawer", repeat=4, cpu_repeat=8, cpu_sigma_steps=15_000),
    "drawer-close": Task("drawer", repeat=4),
}


def find_task(name: str) -> Task:
    """The task of that name, or of a `gym:` id."""
    if name.startswith(GYMNASIUM_PREFIX):
        return Task("gymnasium", repeat=1)
    if name not in TASKS:
        raise InputError(
            f"Unknown task '{name}'. {suggestion(name, [*TASKS, f'{GYMNASIUM_PREFIX}<id>'])}"
        )
    return TASKS[name]


def require_mode(task: str, mode: str, backgrounds: object = None) -> None:
    """Refuse a mode that the task lacks, and backgrounds that the mode would not show."""
    require_choice("mode", mode, MODES[find_task(task).family])
    if backgrounds and mode not in MODES_WITH_BACKGROUNDS:
        raise InputError(
            f"Mode '{mode}' shows no backgrounds. Drop --backgrounds, or choose one that does: "
            f"{', '.join(MODES_WITH_BACKGROUNDS)}."
        )


def preset_for(name: str, task_name: str, repeat: int) -> Preset:
    """The named preset, with this task's own values."""
    preset, task = PRESETS[require_choice("preset", name, PRESETS)], find_task(task_name)
    recipe, steps, paper = preset.recipe, preset.steps, name == "paper"
    if not paper:
        # Small values and a short horizon are learnt in far fewer updates.
        recipe = replace(recipe, reward_scale=1 / repeat, discount=round(CPU_DISCOUNT**repeat, 3))
        recipe = replace(recipe, sigma_steps=task.cpu_sigma_steps or recipe.sigma_steps)
    if task.medium:
        recipe = replace(recipe, sigma_steps=5 * recipe.sigma_steps)
    if task.family == "duplo" and paper:
        recipe = replace(recipe, augment=())
    if task.family == "drawer":
        recipe = replace(recipe, reward_scale=0.01)
        if paper:
            recipe, steps = replace(recipe, rate=5e-5, augment=("conv",)), 250_000
    if task_name.startswith("walker-"):
        recipe = replace(recipe, n_steps=1, batch=2 * recipe.batch)
    return replace(preset, recipe=recipe, steps=steps)
