"""The grid file: defaults, and experiments that are each a product of settings."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)
from typing_extensions import Self

from pes_models.config.decoder_kinds import DecoderName
from pes_models.errors import InputError, suggestion
from pes_models.files.yaml_file import read_model

SHIPPED = Path(__file__).parent / "grids"
VARIABLES = {
    "method": "methods",
    "decoder_from": "decoder_from",
    "anchors": "anchors",
    "loss_weight": "loss_weights",
    "anchor_success_percent": "anchor_success_percent",
    "replay_error_cm": "replay_error_cm",
    "shift": "shifts",
}
"""What can vary between an experiment's rows, and its key in the file. The last varies fastest."""

Value = TypeVar("Value")


def _distinct(values: list[Any]) -> list[Any]:
    if not values or len(set(values)) < len(values):
        raise ValueError("Give at least one value, and each only once")
    return values


Values = Annotated[
    list[Value],
    BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
    AfterValidator(_distinct),
]
Percent = Annotated[float, Field(ge=0, le=100)]
Repair = Literal["plain", "aligned", "adapted", "restored"]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Settings(_Section):
    """What an experiment or the defaults can set. docs/simulation.md describes each key."""

    task: str = "stack"
    cameras: tuple[str, str] = ("frontview", "agentview")
    donor_cameras: tuple[str, str] = ("sideview", "agentview")
    demonstration_cameras: Values[str] | None = None
    shifts: Values[str] = ["position"]
    methods: Values[str] = ["pes"]
    repairs: Values[Repair] = ["plain", "aligned"]
    seeds: Values[Annotated[int, Field(ge=0, lt=100)]] = [0]
    rollouts: PositiveInt = 50
    placement_offset: Annotated[NonNegativeInt, Field(le=10_000)] = 0
    episodes: Annotated[PositiveInt, Field(le=10_000)] = 200
    adapt_episodes: PositiveInt = 40
    preset: str = "default"
    recipe: dict[str, str | list[str] | None] = {}
    decoder: DecoderName = "mlp"
    steps: PositiveInt | None = None
    shift_augmentation: bool | None = None
    anchors: Values[Annotated[int, Field(ge=2)]] = [256]
    decoder_from: Values[Annotated[int, Field(ge=1, le=2)]] = [1]
    loss_weights: Values[NonNegativeFloat | None] = [None]
    anchor_success_percent: Values[Percent] = [100.0]
    replay_error_cm: Values[Annotated[float, Field(ge=0, le=10)]] = [0.0]
    clips: list[str] = []


class Target(_Section):
    """A least mean for one column, over the experiment's informative cells or some `shifts`."""

    of: Literal["original", "plain", "aligned", "adapted", "restored"]
    at_least_percent: Percent
    shifts: list[str] = []


class Experiment(Settings):
    """Named settings. Those with one `title` share a table. `paper_percent` goes by row."""

    name: Annotated[str, Field(min_length=1)]
    title: str = ""
    note: str = ""
    paper_percent: list[Percent | None] = []
    targets: list[Target] = []


class Grid(_Section):
    """The contents of a grid file."""

    title: str = "Stitching benchmark"
    note: str = ""
    defaults: Settings = Settings()
    experiments: Annotated[list[Experiment], Field(min_length=1)]

    def filled(self) -> list[Experiment]:
        """The experiments, with the defaults for what they do not set."""
        given = self.defaults.model_dump(exclude_unset=True)
        return [
            one.model_copy(update={key: given[key] for key in given.keys() - one.model_fields_set})
            for one in self.experiments
        ]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [one.name for one in self.experiments]
        for one in self.filled():
            fault = "has the name of another" if names.count(one.name) > 1 else _fault(one)
            if fault:
                raise ValueError(f"Experiment '{one.name}' {fault}.")
        return self


def read_grid(name: str | Path) -> Grid:
    """Read a grid file, or the shipped grid of that name."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.yaml"))}
    if not Path(name).is_file() and str(name) not in shipped:
        raise InputError(
            f"There is no grid file {name}. Check the path, or name a shipped grid. "
            f"{suggestion(str(name), shipped)}"
        )
    return read_model(Path(name) if Path(name).is_file() else shipped[str(name)], Grid)


def _fault(one: Experiment) -> str | None:
    rows = math.prod(len(getattr(one, key)) for key in VARIABLES.values())
    if len(one.paper_percent) not in (0, rows):
        return f"has {rows} rows, so paper_percent needs {rows} values. Write null for a gap"
    if "adapted" in one.repairs and one.adapt_episodes > one.episodes:
        return f"has only {one.episodes} episodes to adapt from. Lower adapt_episodes"
    for target in one.targets:
        if target.of not in ("original", *one.repairs):
            return f"has a target for '{target.of}'. Add that to its repairs"
    for shift in [*one.clips, *(shift for target in one.targets for shift in target.shifts)]:
        if shift not in one.shifts:
            return f"has a clip or target for '{shift}'. Add that to its shifts"
    return None
