"""ONNX Runtime on the CPU, with its usage reporting off."""

import os

# ONNX Runtime reads this when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime
from onnxruntime import InferenceSession

OPSET = 17
"""That of every graph, also the exported ones."""
IR_VERSION = 8


def open_session(graph: bytes, threads: int = 1) -> InferenceSession:
    """A session that computes with so many threads."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    # Threads may spin within a step, but must leave the cores to other nodes between steps.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return InferenceSession(graph, options, ["CPUExecutionProvider"])
