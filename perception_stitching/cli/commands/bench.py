from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from perception_stitching.cli.options import Force, Json, comma_list
from perception_stitching.cli.output import show, working
from perception_stitching.operations.bench_speed import PARTS, bench_speed

command = typer.Typer(help="Benchmarks.\n\nExample: pes bench speed --quick", no_args_is_help=True)


@command.command()
def speed(
    quick: Annotated[bool, typer.Option("--quick", help="Small sizes, within a minute.")] = False,
    parts: Annotated[str | None, typer.Option(help=f"Some of {', '.join(PARTS)}.")] = None,
    threads: Annotated[int | None, typer.Option(help="For both sides. Default: all.")] = None,
    loop_seconds: Annotated[float, typer.Option(help="The length of the part `loop`.")] = 30.0,
    peer: Annotated[Path | None, typer.Option(help="A Python with robomimic or LeRobot.")] = None,
    as_json: Json = False,
) -> None:
    """Time inference, training, anchors and simulation beside their baselines.

    Run nothing else meanwhile.

    Example: pes bench speed --quick
    """
    with working() as progress:
        report = bench_speed(
            parts=comma_list(parts) if parts else None,
            quick=quick,
            threads=threads,
            loop_seconds=loop_seconds,
            peer=peer,
            progress=progress,
        )
    details = {name: value for name, value in report.items() if name != "ratios"}
    ratios = [f"{name:<20}{ratio:8.1f}x its baseline" for name, ratio in report["ratios"].items()]
    show(report, as_json, "\n".join([*_lines(details), "", *ratios]))


@command.command()
def loop(
    policy: Annotated[Path, typer.Argument(help="The policy folder.")],
    seconds: Annotated[float, typer.Option(help="The length of a run.")] = 60.0,
    rate: Annotated[
        list[float] | None,
        typer.Option(help="The control rate in Hz. Default: 20. Repeat it to find the highest."),
    ] = None,
    state_hz: Annotated[float, typer.Option(help="The rate of the robot's state.")] = 500.0,
    recording: Annotated[
        Path | None, typer.Option(help="A 640x480 RealSense file to play. Default: noise.")
    ] = None,
    backend: Annotated[str, typer.Option(help="auto, onnx, int8, eager or cuda.")] = "auto",
    as_json: Json = False,
) -> None:
    """Measure a policy's latency from image to arm command, and its missed ticks, over real DDS.

    It needs no robot, and moves none. Run nothing else meanwhile.

    Example: pes bench loop runs/demo/stitched --seconds 20
    """
    from perception_stitching.operations.bench_loop import bench_loop

    with working() as progress:
        report = bench_loop(
            policy,
            seconds=seconds,
            rates_hz=rate or [20.0],
            state_hz=state_hz,
            recording=recording,
            backend=backend,
            progress=progress,
        )
    blocks = [*report.get("runs", []), report]
    show(report, as_json, "\n\n".join("\n".join(_lines(block)) for block in blocks))


@command.command()
def stitching(
    grid: Annotated[str, typer.Argument(help="A grid file, or `paper` or `quick`.")],
    out: Annotated[Path, typer.Option(help="The run's folder. Name it again to resume.")],
    ray_address: Annotated[
        str | None, typer.Option(help="HOST:PORT of a Ray cluster. Default: this machine.")
    ] = None,
    workers: Annotated[int | None, typer.Option(help="Jobs at a time. Default: all CPUs.")] = None,
    only: Annotated[
        list[str] | None, typer.Option(help="Run only this experiment. May be repeated.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Train, stitch and evaluate a grid of camera changes, each beside its controls.

    It writes results.json and report.html. The exit status is 1 if a job failed.

    Example: pes bench stitching quick --out runs/quick
    """
    from perception_stitching.operations.bench_stitching import bench_stitching

    with working() as progress:
        report = bench_stitching(
            grid, out, ray_address=ray_address, workers=workers, only=only, progress=progress
        )
    lines = [f"{key} failed. {reason}" for key, reason in report["failed"].items()]
    lines.append(
        f"Ran {report['jobs_run']} jobs. {report['evaluations_finished']} of "
        f"{report['evaluations']} evaluations are finished. See {report['report']}."
    )
    show(report, as_json, "\n".join(lines))
    if report["failed"]:
        raise typer.Exit(1)


@command.command("report")
def write_report(
    results: Annotated[Path, typer.Argument(help="A run's folder, or its results.json.")],
    out: Annotated[
        Path | None, typer.Option(help="An .html or .md file. Default: the run's report.html.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write the report of `pes bench stitching`, finished or not, and run nothing.

    Example: pes bench report runs/quick --out tables.md
    """
    from perception_stitching.operations.bench_report import bench_report

    report = bench_report(results, out, force=force)
    show(report, as_json, f"Wrote {report['path']}.")


def _lines(figures: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in figures.items():
        if isinstance(value, dict):
            yield from _lines(value, f"{prefix}{name}.")
        elif not isinstance(value, list):
            yield f"{prefix + name:<48}{f'{value:.4g}' if isinstance(value, float) else value}"
