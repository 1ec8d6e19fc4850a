"""A policy's learning curves, stored in its folder as data and as a picture."""

import io
import logging
from pathlib import Path

from matplotlib.figure import Figure

from pes_models.config.curves import CURVES_FILE, CURVES_PICTURE, Curves
from pes_models.files.output_kinds import CURVES_TITLE
from pes_models.files.staging import WriteError, replace_file


def store_curves(curves: Curves, policy: Path) -> None:
    """A full disk costs the curves, and never the policy."""
    try:
        replace_file(policy / CURVES_FILE, curves.to_bytes())
        replace_file(policy / CURVES_PICTURE, _picture(curves))
    except WriteError as error:
        logging.getLogger(__name__).warning("The curves were not stored: %s.", error.strerror)


def _picture(curves: Curves) -> bytes:
    panels = [("Training loss", curves.loss, "#0072b2", "-")]
    if curves.validation_error:
        panels.append(
            ("Action error on held-out episodes", curves.validation_error, "#d55e00", ".-")
        )
    figure = Figure(figsize=(4.5 * len(panels), 3.2))
    margins = {"left": 0.16 / len(panels), "right": 0.97, "bottom": 0.16, "wspace": 0.25}
    row = figure.subplots(1, len(panels), squeeze=False, gridspec_kw=margins)[0]
    for axes, (title, points, colour, style) in zip(row, panels, strict=True):
        axes.plot(*zip(*points, strict=True), style, color=colour, clip_on=False)
        axes.set(title=title, xlabel="Steps", xlim=(0, curves.steps))
        axes.spines[["top", "right"]].set_visible(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110, metadata={"Title": CURVES_TITLE})
    return picture.getvalue()
