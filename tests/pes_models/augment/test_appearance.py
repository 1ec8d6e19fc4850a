"""Augmentations, and policies that are trained to shrug off another look."""

import cv2
import numpy as np
import pytest
import torch

from pes_models.augment.appearance import Augmentation, convolve
from pes_models.config.manifest import read_manifest
from pes_models.dataset.folder import open_dataset
from pes_models.errors import InputError
from pes_models.runtime.inference import open_runtime
from pes_models.train.frame_cache import FrameCache, Preparation
from pes_models.train.frames import SlotFrames
from tests.support.synthetic import make_episode, make_policy, make_replay

pytestmark = pytest.mark.slow


def blue_folder(path):
    (path / "nested").mkdir(parents=True)
    cv2.imwrite(str(path / "nested" / "blue.PNG"), np.full((20, 30, 3), (200, 0, 0), np.uint8))
    (path / "._hidden.png").write_bytes(b"no picture")
    return str(path)


def test_an_overlay_is_half_the_frame_and_half_a_picture_from_the_folder(tmp_path):
    overlay = Augmentation("overlay", blue_folder(tmp_path))
    clips = torch.full((4, 3, 8, 8, 3), 250, dtype=torch.uint8)
    mixed = overlay.apply(clips, overlay.draw(4, 8, np.random.default_rng(0)))
    assert mixed.flatten(0, 3).unique(dim=0).tolist() == [[125, 125, 225]]


def test_a_random_convolution_is_a_sigmoid_of_each_clips_own_kernel():
    clips = torch.zeros(2, 3, 4, 4, 3, dtype=torch.uint8)
    clips[:, :, :, 2, 0] = 255
    kernels = torch.zeros(2, 3, 3, 3, 3)
    kernels[0, 1, 0, 1, 1] = 1
    kernels[1, 2, 0, 1, 2] = -2
    expected = torch.full_like(clips, 128)
    # 255 / (1 + e^-1) in green where red was, and 255 / (1 + e^2) in blue one pixel to the left.
    expected[0, :, :, 2, 1], expected[1, :, :, 1, 2] = 186, 30
    assert torch.equal(convolve(clips, kernels), expected)


def test_a_batch_is_shared_between_plain_and_augmented_copies_of_its_frames(tmp_path):
    episode = make_episode()
    camera, overlay = episode.setup.cameras[0], Augmentation("overlay", blue_folder(tmp_path))
    plain, mixed = (
        FrameCache([episode], camera, Preparation(augmentation=it)) for it in (None, overlay)
    )
    frames = episode.images[camera.name].astype(int)
    slot = SlotFrames([plain, mixed], [episode], camera.name, None)
    batch, _ = slot.draw(np.array([[5, 6], [1, 2]]), np.random.default_rng(0))
    np.testing.assert_array_equal(batch[:2], frames[5:7])
    np.testing.assert_allclose(batch[2:], (frames[1:3] + np.array([0, 0, 200])) / 2, atol=0.5)

    cv2.imwrite(str(tmp_path / "more.png"), np.zeros((4, 4, 3), np.uint8))
    again = FrameCache(
        [episode], camera, Preparation(augmentation=Augmentation("overlay", str(tmp_path)))
    )
    assert again.paths != mixed.paths


@pytest.mark.parametrize(
    "options", [{"live_batch_norm": True, "augment": ["overlay", "conv"]}, {"backbone": "resnet50"}]
)
def test_such_a_policy_runs_stitches_and_adapts(pes, tiny_policy, tmp_path, monkeypatch, options):
    policy = make_policy(tmp_path, read_manifest(tiny_policy).setup, **options)
    replays = make_replay(tmp_path / "replays", tmp_path / "dataset")
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", None)
    stitched, adapted = tmp_path / "stitched", tmp_path / "adapted"
    pes.json("stitch", tiny_policy, policy, "--slot", 2, "--out", stitched)
    pes.json("adapt", policy, tmp_path / "dataset", replays, "--slot", 2, "--out", adapted)
    observation = next(iter(open_dataset(tmp_path / "dataset").episodes[0].observations()))
    for path in (stitched, adapted):
        slot = pes.json("info", path)["slots"][1]
        assert all(slot[name] == options[name] for name in options.keys() - {"augment"})
        eager, onnx = (open_runtime(path, one).act(observation) for one in ("eager", "onnx"))
        np.testing.assert_allclose(onnx, eager, atol=1e-3)


@pytest.mark.parametrize(
    ("options", "kinds"),
    [
        ("", ("scene",)),
        ("--preset paper", ()),
        ("--augment none", ()),
        ("--augment conv", ("conv",)),
    ],
)
def test_the_named_augmentations_take_the_place_of_the_presets(
    pes, tiny_policy, tmp_path, monkeypatch, options, kinds
):
    def stop(demonstrations, anchors, out, config, **_):
        raise InputError(f"Would augment with {config.resolved_preset().augment}.")

    monkeypatch.setattr("pes_models.train.loop.train_policy", stop)
    data = (tiny_policy.parent / "dataset", "--anchors", tiny_policy.parent / "anchors.json")
    said = pes.refused("train", *data, "--out", tmp_path / "new", *options.split())
    assert f"with {kinds}." in said


def test_live_batch_norm_gives_training_the_features_that_the_robot_will_see(tmp_path):
    from pes_models.networks.policy import load_policy
    from pes_models.train.frame_cache import FeatureExtractor

    trunk = load_policy(make_policy(tmp_path, live_batch_norm=True)).encoders[0].trunk
    images = make_episode().images["front"]
    one_by_one = torch.cat([trunk(frame) for frame in torch.from_numpy(images).split(1)])
    live = FeatureExtractor(trunk, torch.device("cpu"))
    torch.testing.assert_close(live(images).float(), one_by_one, atol=0.02, rtol=0.02)
    trunk.normalise_by("stored")
    assert FeatureExtractor(trunk, torch.device("cpu")).key != live.key


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--backbone resnet-50", "Did you mean 'resnet50'?"),
        ("--augment convolution", "Valid choices: scene, overlay, conv."),
        ("--augment conv --overlays .", "needs `--augment overlay`"),
        ("--preset paper --live-batch-norm", "needs a frozen trunk"),
        ("--weights timm/resnet50.a1_in1k", "Pass --backbone resnet50"),
    ],
)
def test_options_that_cannot_work_are_refused(pes, tiny_policy, tmp_path, options, message):
    data = (tiny_policy.parent / "dataset", "--anchors", tiny_policy.parent / "anchors.json")
    assert message in pes.refused("train", *data, "--out", tmp_path / "new", *options.split())
    assert list(tmp_path.iterdir()) == []
