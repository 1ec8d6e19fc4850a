"""LeRobot's checkpoints: what commands say to one, its description, and the real thing."""

import json
import os
import shlex
import subprocess
from contextlib import closing

import numpy as np
import pytest

from pes_models.dataset.folder import open_dataset
from pes_models.exchange.lerobot import writer
from pes_models.foreign.description import read_foreign
from pes_models.foreign.runtime import ForeignRuntime
from pes_models.foreign.servers import lerobot_server
from tests.support.exchange.files import rich_dataset
from tests.support.foreign import describe
from tests.support.graph.rigs import write_rig
from tests.support.paths import ROOT


@pytest.fixture
def dataset(pes, tmp_path):
    dataset = open_dataset(rich_dataset(tmp_path / "data"))
    pes.json("export", dataset.path, "--format", "lerobot", "--out", tmp_path / "export")
    return dataset


@pytest.fixture
def run(dataset, tmp_path):
    """A training run, with the parts of LeRobot's files that are read."""
    (folder := tmp_path / "run/checkpoints/last/pretrained_model").mkdir(parents=True)
    side = dataset.setup.cameras[0].size
    image = {"type": "VISUAL", "shape": [3, side, side]}
    inputs = dict.fromkeys(reversed(writer.camera_keys(dataset.setup).values()), image)
    config = {
        "type": "act",
        "input_features": inputs | {writer.STATE: {"type": "STATE", "shape": [8]}},
        "output_features": {"action": {"type": "ACTION", "shape": [7]}},
        "chunk_size": 20,
        "n_action_steps": 5,
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "train_config.json").write_text(json.dumps({"dataset": {"root": "export"}}))
    (folder / "model.safetensors").touch()
    return tmp_path / "run"


COMMANDS = [
    "info P",
    "eval P",
    "check P D",
    "monitor P D",
    "analyze P P D --slot 1 --out O",
    "adapt P D D --slot 1 --out O",
    "stitch P P --slot 1 --out O",
    "export P --format onnx --out O",
    "export P --format lerobot --out O",
    "import P --out O",
    "relocate P P --out O",
    "doctor R --policy P",
    "bench loop P",
    "up deploy rig:=R policy:=P",
    "up sim policy:=P",
]


def test_every_command_says_what_to_do_with_a_checkpoint(pes, run, dataset, tmp_path):
    names = {"P": run, "D": dataset.path, "O": tmp_path / "out", "R": write_rig(tmp_path)}
    names |= {
        f"{key}:={name}": f"{key}:={names[name]}" for key, name in (("rig", "R"), ("policy", "P"))
    }
    said = {line: pes.refused(*(names.get(one, one) for one in line.split())) for line in COMMANDS}
    assert {line: text for line, text in said.items() if f"pes describe {run}" not in text} == {}


def test_a_repair_that_needs_our_encoders_says_what_works_for_a_foreign_policy(pes, tmp_path):
    policy = describe(tmp_path / "theirs")
    words = ("stitch", policy, policy, "--slot", 1, "--out", tmp_path / "out")
    assert "restore its view" in pes.refused(*words)
    assert "Name its folder" in pes.refused("eval", policy / "policy.yaml")


def test_a_policy_that_was_trained_on_our_export_gets_what_the_export_holds(
    pes, run, dataset, tmp_path
):
    assert pes.json("describe", run, "--out", tmp_path / "policy")["complete"]
    description, episode = read_foreign(tmp_path / "policy"), dataset.episodes[0]
    assert description.setup.camera_names == dataset.setup.camera_names
    assert (description.actions.spec, description.actions.execute_steps) == (
        dataset.setup.actions,
        5,
    )
    inputs = description.inputs(episode.observations()[1:2])
    assert inputs[writer.STATE] == pytest.approx(writer.arrays(episode)[writer.STATE][1])
    for name, key in writer.camera_keys(dataset.setup).items():
        assert np.array_equal(inputs[key], episode.images[name][1])
    assert "already exists" in pes.refused("describe", run, "--out", tmp_path / "policy")


def test_with_other_data_nothing_is_guessed_and_joints_are_refused_by_name(pes, run, tmp_path):
    (tmp_path / "export" / writer.sidecar_path(0)).unlink()
    assert not pes.json("describe", run, "--out", tmp_path / "policy")["complete"]
    assert "actions.kind: fill this in" in pes.refused("eval", tmp_path / "policy")
    info = json.loads((file := tmp_path / "export/meta/info.json").read_text())
    info["features"]["action"]["names"] = [f"joint_{index}.pos" for index in range(7)]
    file.write_text(json.dumps(info))
    refusal = pes.refused("describe", run, "--out", tmp_path / "other")
    assert "commands joint_0.pos" in refusal
    assert "joint-space" in refusal


@pytest.mark.skipif(
    "PES_LEROBOT_PYTHON" not in os.environ, reason="no Python with LeRobot is named"
)
def test_a_served_checkpoint_acts_as_it_does_in_lerobots_own_loop(pes, dataset, tmp_path):
    python, checkpoint = os.environ["PES_LEROBOT_PYTHON"], tmp_path / "act"
    offline = os.environ | {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "hub"),
        "PYTHONPATH": "",
    }
    script = ROOT / "tests/support/exchange/other_tools.py"
    making = [python, script, "write_lerobot_policies", tmp_path, lerobot_server.__file__]
    subprocess.run(making, env=offline, check=True)
    report = pes.json("describe", checkpoint, "--dataset", tmp_path / "export", "--out", tmp_path)
    serve = [python, *shlex.split(report["serve"])[1:-1], "0"]
    with subprocess.Popen(serve, env=offline, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stdout if "Serving" in line).split()[-1]
            description = read_foreign(tmp_path).model_copy(update={"server": address})
            with closing(
                ForeignRuntime(tmp_path, description, dataset.setup.actions, 0)
            ) as runtime:
                actions = [*map(runtime.act, dataset.episodes[0].observations())]
        finally:
            server.kill()
    expected = np.load(checkpoint / "actions.npy")
    assert np.ptp(expected, axis=0).max() > 1e-3
    np.testing.assert_allclose(actions, expected.clip(-1, 1), atol=1e-4)
