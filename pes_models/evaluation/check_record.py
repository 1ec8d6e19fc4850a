"""The verdict that `pes check` leaves in a policy's folder, for the camera monitor's advice."""

import json
from pathlib import Path

from pes_models.config.manifest import Manifest
from pes_models.evaluation.verdict import Verdict
from pes_models.files.json_file import read_json
from pes_models.files.output import Output
from pes_models.files.output_kinds import OutputKind, begins

CHECK_FILE = "monitor_advice.json"
_KIND = OutputKind("a verdict of `pes check`", begins(rb'\{\s*"policy"'))


def record_verdict(policy: Path, manifest: Manifest, verdict: Verdict, dataset: Path) -> None:
    """Keep the latest `ok` or `bad`. A `doubtful` settles nothing, so it overrules neither."""
    if verdict != "doubtful":
        record = {"policy": manifest.id, "verdict": verdict, "dataset": dataset.name}
        Output(policy / CHECK_FILE, _KIND, force=True).write(json.dumps(record, indent=2) + "\n")


def recorded_verdict(policy: Path, policy_id: str) -> Verdict | None:
    """The stored verdict on this very policy, or None, as after `--force` has replaced it."""
    try:
        record = read_json(policy / CHECK_FILE)
        return record["verdict"] if record["policy"] == policy_id else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
