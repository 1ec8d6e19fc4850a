"""Options that the commands which simulate share."""

from typing import Annotated

import typer

Cameras = Annotated[
    str, typer.Option(help="Sim cameras in slot order, such as frontview,agentview+orbit50.")
]
RenderQuality = Annotated[str, typer.Option(help="fast, or full for robosuite's own look.")]
Workers = Annotated[
    int | None,
    typer.Option(min=1, help="Processes to use. It changes no result.", show_default="the cores"),
]
