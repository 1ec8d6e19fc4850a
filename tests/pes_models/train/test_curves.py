"""Training stores and reports its curves, and learns just what it would without them."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from perception_stitching import adapt, info, stitch, train
from pes_models.config.curves import CURVES_FILE, CURVES_PICTURE, read_curves
from pes_models.config.manifest import read_manifest
from pes_models.errors import InputError
from pes_models.train import curve_log, steps, validation
from pes_models.train.learner import Learner
from tests.support.synthetic import make_policy, make_replay, make_setup


@pytest.fixture
def tiny(tiny_policy):
    return tiny_policy.with_name("dataset"), tiny_policy.with_name("anchors.json")


def test_the_curves_are_stored_and_told_as_they_grow(tiny, tmp_path, pes, monkeypatch):
    monkeypatch.setattr(curve_log, "LOSS_POINTS", 8)
    losses, step, told = [], Learner.step, []
    monkeypatch.setattr(Learner, "step", lambda *given: losses.append(step(*given)) or losses[-1])
    report = train(*tiny, tmp_path / "policy", steps=40, on_curve=told.append)

    curves = read_curves(tmp_path / "policy" / CURVES_FILE)
    means = np.reshape(losses, (8, 5)).mean(axis=1)
    assert np.allclose(curves.loss, [*zip(range(5, 41, 5), means, strict=True)])
    assert [step for step, _ in curves.validation_error] == [*range(2, 41, 2)]
    assert curves.validation_error[-1][1] == pytest.approx(report["action_error"])
    assert curves.loss[-1][1] < curves.loss[0][1]
    assert (told[0]["validation_error"], told[-1]) == (curves.validation_error[:1], vars(curves))
    assert np.asarray(Image.open(tmp_path / "policy" / CURVES_PICTURE)).std() > 0

    _, _, log = pes.run(
        "train", tiny[0], "--anchors", tiny[1], "--out", tmp_path / "p", "--steps", 40
    )
    # The first two come before there is a loss to print beside them.
    assert log.count("validation error") == 18
    assert f"validation error {report['action_error']:.4f}" in log


@pytest.mark.parametrize(
    "recipe",
    [{}, {"decoder": "lstm"}, pytest.param({"preset": "paper"}, marks=pytest.mark.slow)],
    ids=str,
)
def test_measuring_changes_no_bit_of_the_policy(tmp_path, monkeypatch, recipe):
    setup = make_setup(["front"], size=40)
    monkeypatch.setattr(validation, "_LEARNT_PER_MEASURED", 0)
    measured = make_policy(tmp_path / "measured", setup, steps=3, **recipe)
    monkeypatch.setattr(validation.Validation, "so_far", lambda self: None)
    plain = make_policy(tmp_path / "plain", setup, steps=3, **recipe)
    counts = [len(read_curves(one / CURVES_FILE).validation_error) for one in (measured, plain)]
    assert counts == [3, 0]
    assert read_manifest(measured).checksums == read_manifest(plain).checksums


def test_the_final_error_covers_frames_beyond_those_watched(tiny, tmp_path, monkeypatch):
    whole = train(*tiny, tmp_path / "whole", steps=3)
    monkeypatch.setattr(validation, "WATCHED_FRAMES", 2)
    assert train(*tiny, tmp_path / "part", steps=3)["id"] == whole["id"]
    watched = read_curves(tmp_path / "part" / CURVES_FILE).validation_error[-1][1]
    assert watched != pytest.approx(whole["action_error"])


def test_a_resumed_run_has_the_whole_curves(tiny, tmp_path, monkeypatch):
    def die(stage, done, total):
        if (stage, done) == ("Training", 7):
            raise SystemExit

    monkeypatch.setattr(curve_log, "LOSS_POINTS", 3)
    train(*tiny, tmp_path / "whole", steps=12)
    monkeypatch.setattr(steps, "CHECKPOINT_PERIOD_S", 0.0)
    with pytest.raises(SystemExit):
        train(*tiny, tmp_path / "resumed", steps=12, progress=die)
    assert train(*tiny, tmp_path / "resumed", steps=12)["resumed_at_step"] == 6
    whole, resumed = (read_curves(tmp_path / name / CURVES_FILE) for name in ("whole", "resumed"))
    assert (resumed, len(whole.loss)) == (whole, 3)


@pytest.mark.parametrize("content", ["", "[]", '{"format_version": 1, "steps": "many"}', None])
def test_a_policy_is_whole_without_its_curves(tiny_policy, tmp_path, content):
    policy = shutil.copytree(tiny_policy, tmp_path / "policy")
    (policy / CURVES_FILE).unlink()
    if content is not None:
        (policy / CURVES_FILE).write_text(content)
    assert read_curves(policy / CURVES_FILE) is None
    assert info(policy)["id"] == info(tiny_policy)["id"]


def test_force_replaces_the_curves_but_no_picture_of_the_users(tiny_policy, tmp_path):
    policy, other = (shutil.copytree(tiny_policy, tmp_path / name) for name in ("policy", "other"))
    stitch(tiny_policy, tiny_policy, policy, slot=2, force=True)
    assert not list(policy.glob("training_curves.*"))
    Image.new("RGB", (4, 4)).save(other / CURVES_PICTURE)
    with pytest.raises(InputError, match="not part of a policy"):
        stitch(tiny_policy, tiny_policy, other, slot=2, force=True)


@pytest.mark.slow
def test_an_adapted_policy_has_the_loss_of_its_fits(tiny_policy, tiny, tmp_path):
    replays, told = make_replay(tmp_path / "replays", tiny[0]), []
    adapt(tiny_policy, tiny[0], replays, tmp_path / "new", slots=[1, 2], on_curve=told.append)
    stored = json.loads((tmp_path / "new" / CURVES_FILE).read_text())
    assert stored["loss"][-1][0] == stored["steps"] == 200
    assert stored["loss"][49][1] < stored["loss"][0][1]
    assert len(told) == len(stored["loss"]) == 100
