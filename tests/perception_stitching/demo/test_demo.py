import json
from contextlib import contextmanager

import cv2
import pytest

from perception_stitching.demo import stages
from perception_stitching.demo.schedule import Stage, run_stages
from pes_models.config.manifest import read_manifest
from pes_models.dataset.folder import open_dataset
from pes_models.errors import InputError
from pes_models.progress import silent

REPAIRS = {
    "original": "as trained",
    "moved": "not repaired",
    "restored": "restored view",
    "adapted": "adapted",
    "stitched": "stitched",
    "blind": "blind control",
}


def stage(folder, name, needs=(), status=0):
    @contextmanager
    def start(log):
        assert all((folder / need).exists() for need in needs)
        log.write(b"why it ended\n")
        if status == 0:
            (folder / name).touch(exist_ok=False)
        yield lambda: status

    return Stage(name, name, needs, start, lambda: int((folder / name).exists()))


def test_stages_wait_for_their_inputs_and_a_second_run_reuses_the_finished_ones(tmp_path):
    logs = tmp_path / "logs"
    first = [stage(tmp_path, "b", ("a",)), stage(tmp_path, "a")]
    with pytest.raises(InputError, match="why it ended"):
        run_stages([*first, stage(tmp_path, "c", ("b",), status=1)], 2, logs, silent)
    assert run_stages([*first, stage(tmp_path, "c", ("b",))], 2, logs, silent) == ["b", "a"]
    assert (tmp_path / "c").exists()


def test_the_demo_leaves_other_results_and_other_files_alone(pes, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "holds other files" in pes.refused("demo", "--out", tmp_path)
    (tmp_path / "demo.json").write_text(json.dumps({"seed": 7, "episodes": 100, "trials": 30}))
    assert '"seed": 7' in pes.refused("demo", "--out", tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["demo.json", "notes.txt"]


@pytest.mark.slow
@pytest.mark.timeout(2400)
def test_a_small_demo_runs_to_its_end_and_a_second_run_reuses_it(pes, tmp_path, monkeypatch):
    start = stages._command

    def with_brief_training(arguments, log):
        return start(arguments + ["--steps", "2"] * (arguments[0] == "train"), log)

    monkeypatch.setattr(stages, "_command", with_brief_training)
    monkeypatch.setattr(stages, "ADAPTATION_EPISODES", 2)
    command = ("demo", "--out", tmp_path, "--episodes", 10, "--trials", 1)
    report = pes.json(*command)

    assert (report["trials"], report["reused"]) == (1, [])
    for condition in stages.CONDITIONS:
        (trial,) = open_dataset(tmp_path / "trials" / condition.name).episodes
        assert trial.setup.camera_names == condition.cameras
        assert trial.trial.policy_id == read_manifest(tmp_path / condition.policy).id
        assert trial.trial.blind_slot == (condition.blind or None)
        (row,) = pes.json("info", tmp_path / "trials" / condition.name)["trials"]
        assert (row["repair"], row["cameras"]) == (REPAIRS[condition.name], [*condition.cameras])
        assert report["successes"][condition.name] == trial.success
    assert cv2.VideoCapture(report["video"]).read()[0]
    assert cv2.VideoCapture(report["animation"]).read()[0]
    assert cv2.imread(report["plot"]).std() > 0

    again = pes.json(*command)
    assert set(again["reused"]) == {log.stem for log in (tmp_path / "logs").iterdir()}
    assert again["successes"] == report["successes"]
