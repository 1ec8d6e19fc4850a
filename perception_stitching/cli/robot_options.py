"""What the commands that talk to a running robot share."""

import sys
from typing import Annotated

import typer

from pes_models.errors import InputError

RigName = Annotated[str, typer.Argument(help="The rig file, or the name of a shipped rig.")]
RigToJoin = Annotated[
    str | None, typer.Option(help="The rig whose network to join. Without it, this machine.")
]
Namespace = Annotated[str, typer.Option(help="The namespace that the scenario was started in.")]


def ask(question: str) -> str:
    """Like `input`, but on stderr, because stdout is for the result."""
    print(question, end=" ", file=sys.stderr, flush=True)
    return input()


def named_values(words: list[str]) -> dict[str, str]:
    """The values of `name:=value` arguments, by name."""
    for word in words:
        if ":=" not in word:
            raise InputError(f"'{word}' is not an argument. Write name:=value.")
    return dict(word.partition(":=")[::2] for word in words)
