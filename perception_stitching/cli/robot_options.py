"""What the commands that talk to a running robot share."""

import sys
from typing import Annotated

import typer

RigName = Annotated[str, typer.Argument(help="The rig file, or the name of a shipped rig.")]
Namespace = Annotated[str, typer.Option(help="The namespace that the scenario was started in.")]


def ask(question: str) -> str:
    """Like `input`, but on stderr, because stdout is for the result."""
    print(question, end=" ", file=sys.stderr, flush=True)
    return input()
