"""Does one job in a long-lived process, and stores its output together with its record."""

import json
import platform
import time
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import cv2
import torch
from threadpoolctl import threadpool_limits

from pes_models.errors import InputError
from pes_models.files.staging import replacing
from pes_models.system import cpu_name
from pes_sim.benchmark import work
from pes_sim.benchmark.folder import OUTPUT, RECORD, job_folder
from pes_sim.benchmark.plan import Step
from pes_sim.benchmark.results import RESULTS
from pes_sim.benchmark.view_repair import ViewRepair

_PACKAGES = ("perception_stitching", "torch", "numpy", "onnxruntime", "mujoco", "robosuite", "ray")


def perform(step: Step, run: Path, node: str, repair: ViewRepair) -> dict[str, Any]:
    """Do a job, and return its record. The retry of a finished job only reads that."""
    if not (run / RESULTS).is_file():
        raise InputError(f"This node cannot see {run}. Mount it on every node at that path.")
    folder = job_folder(run, step.job.key)
    if not folder.is_dir():
        torch.set_num_threads(1)
        cv2.setNumThreads(1)
        function = work.functions(repair)[type(step.job)]
        paths = {key: job_folder(run, stored) / OUTPUT for key, stored in step.inputs.items()}
        started_s = time.process_time()
        with replacing(folder) as temporary, threadpool_limits(1):
            temporary.mkdir()
            record = {
                "parameters": step.job.parameters,
                "result": function(step.job, paths, temporary / OUTPUT),
                "cpu_s": round(time.process_time() - started_s, 1),
                "node": node,
                "machine": _machine(),
            }
            (temporary / RECORD).write_text(json.dumps(record) + "\n")
    return json.loads((folder / RECORD).read_bytes())


@cache
def _machine() -> dict[str, Any]:
    return {
        "cpu": cpu_name(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "versions": {"python": platform.python_version()}
        | {name: metadata.version(name) for name in _PACKAGES},
    }
