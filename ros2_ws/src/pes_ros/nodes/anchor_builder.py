"""The anchor builder node: datasets in, anchor set out."""

from pathlib import Path

from pes_models.anchors.anchor_set import build_anchors
from pes_models.errors import InputError
from pes_ros.nodes.base.node import OK, WARN, StackNode


class AnchorBuilderNode(StackNode):
    """Builds an anchor set when its service `build` is called."""

    def __init__(self) -> None:
        super().__init__("anchor_builder")
        for name, default, description in (
            ("datasets", [""], "Anchors are chosen in the first, and checked in its replays."),
            ("out", "", "The anchor file to write."),
            ("count", 256, "How many anchors."),
            ("seed", 0, "Makes the choice repeatable."),
            ("force", False, "Replace the anchor file if it exists."),
        ):
            self.setting(name, default, description, live=True)
        self.create_trigger("build", self._build)

    def _build(self) -> str:
        names = ("datasets", "out", "count", "seed", "force")
        datasets, out, count, seed, force = (self.get_parameter(name).value for name in names)
        if not (datasets and all(datasets) and out):
            raise InputError("Set the parameters `datasets` and `out` first.")
        paths = [Path(dataset).expanduser() for dataset in datasets]
        try:
            anchors = build_anchors(paths, Path(out).expanduser(), count, seed, force)
        except InputError as error:
            self.report(WARN, str(error), log=False)
            raise
        message = f"Wrote {len(anchors.frames)} anchors to {out} (id {anchors.id})"
        self.report(OK, message)
        return message


NODE = AnchorBuilderNode
