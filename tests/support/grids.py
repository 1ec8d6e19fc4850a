"""Grids from keywords, and records as a worker would leave them."""

from pes_sim.benchmark.cells import expand
from pes_sim.benchmark.grid import Grid

MACHINE = {"cpu": "a CPU", "gpu": None, "versions": {"python": "3"}}


def grid_of(*experiments, **more):
    named = [{"name": f"e{number}", **one} for number, one in enumerate(experiments)]
    return Grid.model_validate({"experiments": named, **more})


def cells_of(grid):
    return [cell for experiment in grid.filled() for cell in expand(experiment)]


def record_of(job, **result):
    return {
        "parameters": job.parameters,
        "result": result,
        "cpu_s": 6.0,
        "node": "a",
        "machine": MACHINE,
    }
