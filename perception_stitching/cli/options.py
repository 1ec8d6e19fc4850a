"""Options that several commands share."""

from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output if it exists.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Makes the run repeatable.")]


def comma_list(text: str) -> list[str]:
    """The items of an option such as `a,b`."""
    return [item.strip() for item in text.split(",")]
