"""Finds the commands, and turns bad input into one message and exit status 2."""

import importlib
import pkgutil
import sys
from importlib import metadata
from typing import Annotated

import typer

from perception_stitching.cli import commands
from pes_models.errors import InputError


def _print_version(asked: bool) -> None:
    if asked:
        print("pes", metadata.version("perception_stitching"))
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """The options that come before a command."""


def build_app() -> typer.Typer:
    """The `pes` command, with a subcommand for each module in `commands`."""
    app = typer.Typer(
        help="Change a camera, keep the policy.\n\nExample: pes demo",
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        name = module.name.rstrip("_").replace("_", "-")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run `pes` with these arguments, or with the process's own."""
    try:
        build_app()(arguments, prog_name="pes")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
