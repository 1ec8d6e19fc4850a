"""The rules for every figure: which cells count, how they are pooled, and when a target is met."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import fmean, mean

from pes_models.evaluation.success_rate import SuccessRate
from pes_sim.benchmark.grid import Target
from pes_sim.benchmark.results import CellEntry, Column, Results

MIN_ROLLOUTS = 50
UNINFORMATIVE_BLIND_RATE = 0.5


@dataclass(frozen=True)
class Score:
    """One column of one row.

    Attributes:
        pooled: The rollouts of the finished seeds that count. If the whole row is uninformative,
            those of all finished seeds.
        by_seed: None for a seed that is not finished.
    """

    pooled: SuccessRate | None
    by_seed: tuple[SuccessRate | None, ...]
    failed: bool

    @property
    def too_few(self) -> bool:
        return any(rate and rate.episodes < MIN_ROLLOUTS for rate in self.by_seed)


@dataclass(frozen=True)
class Mean:
    """A mean success rate over the `counted` finished, informative cells, of `cells` in all."""

    percent: float | None
    counted: int
    cells: int
    complete: bool
    too_few: bool


def informative(results: Results, cell: CellEntry) -> bool | None:
    """Whether the policy needs the swapped camera at all. None until its blind control is in."""
    blind = results.rate(cell.evaluations.get("blind", ""))
    return None if blind is None else blind.rate < UNINFORMATIVE_BLIND_RATE


def score(results: Results, cells: Sequence[CellEntry], column: Column) -> Score:
    """One column's score over `cells`, which are one row's seeds."""
    keys = [cell.evaluations.get(column, "") for cell in cells]
    by_seed = tuple(map(results.rate, keys))
    counts = [informative(results, cell) is not False for cell in cells]
    rates = [
        rate for rate, kept in zip(by_seed, counts, strict=True) if rate and kept == any(counts)
    ]
    pooled = SuccessRate(sum(one.successes for one in rates), sum(one.episodes for one in rates))
    return Score(pooled if rates else None, by_seed, not set(results.failed).isdisjoint(keys))


def mean_of(results: Results, cells: Sequence[CellEntry], column: Column) -> Mean:
    """One column's mean over the informative cells."""
    kept = [cell for cell in cells if informative(results, cell)]
    rates = [rate for cell in kept if (rate := results.rate(cell.evaluations.get(column, "")))]
    # Exact, so that a mean on the target's edge is not rounded below it.
    percents = [Fraction(100 * rate.successes, rate.episodes) for rate in rates]
    judged = all(informative(results, cell) is not None for cell in cells)
    return Mean(
        float(mean(percents)) if percents else None,
        len(rates),
        len(cells),
        complete=judged and len(rates) == len(kept),
        too_few=any(rate.episodes < MIN_ROLLOUTS for rate in rates),
    )


def paper_mean(cells: Sequence[CellEntry]) -> float | None:
    """The mean of the paper's figures, if every cell has one."""
    figures = [cell.paper_percent for cell in cells if cell.paper_percent is not None]
    return fmean(figures) if figures and len(figures) == len(cells) else None


def verdict(target: Target, measured: Mean) -> str:
    """Whether a target is met or missed, or why that cannot be told."""
    if not measured.complete:
        return "pending"
    if measured.percent is None:
        return "uninformative"
    if measured.too_few:
        return "too few rollouts"
    return "met" if measured.percent >= target.at_least_percent else "missed"
