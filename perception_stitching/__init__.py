"""Change a camera, keep the policy. These names are the public API; docs/api.md describes them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from perception_stitching.operations.adapt import adapt
    from perception_stitching.operations.analyze import analyze
    from perception_stitching.operations.anchors import anchors
    from perception_stitching.operations.bench_loop import bench_loop
    from perception_stitching.operations.bench_report import bench_report
    from perception_stitching.operations.bench_speed import bench_speed
    from perception_stitching.operations.bench_stitching import bench_stitching
    from perception_stitching.operations.bring_back import bring_back
    from perception_stitching.operations.cache import cache
    from perception_stitching.operations.calibrate_board import calibrate_board
    from perception_stitching.operations.calibrate_hand_eye import calibrate_hand_eye
    from perception_stitching.operations.calibrate_intrinsics import calibrate_intrinsics
    from perception_stitching.operations.calibrate_latency import calibrate_latency
    from perception_stitching.operations.call import call
    from perception_stitching.operations.check import check
    from perception_stitching.operations.collect import collect
    from perception_stitching.operations.console import console
    from perception_stitching.operations.demo import demo
    from perception_stitching.operations.describe import describe
    from perception_stitching.operations.doctor import doctor
    from perception_stitching.operations.evaluate import evaluate
    from perception_stitching.operations.export import export
    from perception_stitching.operations.import_dataset import import_dataset
    from perception_stitching.operations.info import info
    from perception_stitching.operations.jog import jog
    from perception_stitching.operations.merge import merge
    from perception_stitching.operations.monitor import monitor
    from perception_stitching.operations.relabel import relabel
    from perception_stitching.operations.relocate import relocate
    from perception_stitching.operations.remove import remove
    from perception_stitching.operations.replay import replay
    from perception_stitching.operations.rl_evaluate import rl_evaluate
    from perception_stitching.operations.rl_train import rl_train
    from perception_stitching.operations.set_parameters import set_parameters
    from perception_stitching.operations.snapshot import snapshot
    from perception_stitching.operations.stitch import stitch
    from perception_stitching.operations.teach import teach
    from perception_stitching.operations.train import train
    from pes_models.errors import InputError
    from pes_models.robot.geometry import Pose
    from pes_models.robot.observation import Observation
    from pes_models.runtime.inference import open_runtime

__all__ = [
    "InputError",
    "Observation",
    "Pose",
    "adapt",
    "analyze",
    "anchors",
    "bench_loop",
    "bench_report",
    "bench_speed",
    "bench_stitching",
    "bring_back",
    "cache",
    "calibrate_board",
    "calibrate_hand_eye",
    "calibrate_intrinsics",
    "calibrate_latency",
    "call",
    "check",
    "collect",
    "console",
    "demo",
    "describe",
    "doctor",
    "evaluate",
    "export",
    "import_dataset",
    "info",
    "jog",
    "merge",
    "monitor",
    "open_runtime",
    "relabel",
    "relocate",
    "remove",
    "replay",
    "rl_evaluate",
    "rl_train",
    "set_parameters",
    "snapshot",
    "stitch",
    "teach",
    "train",
]
_NOT_OPERATIONS = {
    "InputError": "pes_models.errors",
    "Observation": "pes_models.robot.observation",
    "Pose": "pes_models.robot.geometry",
    "open_runtime": "pes_models.runtime.inference",
}

# A subpackage becomes an attribute when it is first imported, and would then hide the function of
# the same name. So that first import happens here.
for _name in ("console", "demo"):
    importlib.import_module(f"{__name__}.{_name}")
    del globals()[_name]


def __getattr__(name: str) -> Any:
    """Each name is imported at its first use, so that importing the package costs nothing."""
    if name not in __all__:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    module = _NOT_OPERATIONS.get(name, f"{__name__}.operations.{name}")
    return getattr(importlib.import_module(module), name)
