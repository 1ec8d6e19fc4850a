import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from perception_stitching.operations.stitch import stitch
from perception_stitching.operations.train import train
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_models.robot.preprocess import state_vector
from pes_models.runtime.inference import open_runtime
from tests.support.synthetic import make_episode, make_setup

pytestmark = pytest.mark.slow

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
FAST_BACKENDS = ["onnx", pytest.param("cuda", marks=needs_gpu)]
OBSERVATIONS = make_episode(make_setup(("front", "moved")), seed=9000).observations()


@pytest.fixture(scope="module")
def policies(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runtime")
    train(trained.source, trained.anchors, folder / "base", decoder="lstm", steps=10)
    stitch(folder / "base", trained.donor, folder / "lstm", slot=2)
    stitch(trained.base, trained.donor, folder / "mlp", slot=2)
    return {name: folder / name for name in ("mlp", "lstm")}


def actions(runtime, observations=OBSERVATIONS):
    return np.array([runtime.act(observation) for observation in observations])


@pytest.mark.parametrize("backend", FAST_BACKENDS)
@pytest.mark.parametrize(("decoder", "blind_slot"), [("mlp", None), ("lstm", None), ("mlp", 1)])
def test_every_backend_acts_as_eager_pytorch_does(policies, backend, decoder, blind_slot):
    runtime = open_runtime(policies[decoder], backend, blind_slot=blind_slot)
    runtime.warm_up()
    found = actions(runtime)
    assert (found.dtype, found.shape) == (np.float32, (8, 7))
    expected = actions(open_runtime(policies[decoder], "eager", blind_slot=blind_slot))
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("backend", ["eager", *FAST_BACKENDS])
def test_an_lstm_remembers_until_it_is_reset(policies, backend):
    runtime = open_runtime(policies["lstm"], backend)
    first = actions(runtime)
    assert not np.allclose(actions(runtime), first, atol=1e-3)
    runtime.reset()
    np.testing.assert_array_equal(actions(runtime), first)


@pytest.mark.parametrize("backend", ["int8", "onnx", "eager"])
def test_looking_ahead_or_reusing_an_array_changes_no_action(policies, backend):
    expected = actions(open_runtime(policies["lstm"], backend))
    runtime = open_runtime(policies["lstm"], backend)
    reused = np.zeros((2, *OBSERVATIONS[0].images[0].shape), np.uint8)
    for seen, wanted in zip(OBSERVATIONS, expected, strict=True):
        reused[:] = seen.images
        runtime.look_ahead(0, reused[0])
        runtime.look_ahead(1, reused[0])
        np.testing.assert_array_equal(runtime.act(replace(seen, images=tuple(reused))), wanted)


@pytest.mark.parametrize(("backend", "blind_slot"), [("onnx", None), ("int8", None), ("onnx", 1)])
def test_trunks_side_by_side_give_the_actions_of_one_thread(policies, backend, blind_slot):
    one, two = (open_runtime(policies["mlp"], backend, count, blind_slot) for count in (1, 2))
    np.testing.assert_allclose(actions(two), actions(one), atol=1e-3)


def test_a_blind_slot_ignores_its_camera_and_no_other(policies):
    dark = [replace(one, images=(one.images[0], 0 * one.images[1])) for one in OBSERVATIONS]
    for slot, ignored in ((2, True), (1, False)):
        runtime = open_runtime(policies["mlp"], "eager", blind_slot=slot)
        assert np.array_equal(actions(runtime, dark), actions(runtime)) == ignored


def test_the_sign_of_a_quaternion_changes_nothing(policies):
    runtime, seen = open_runtime(policies["mlp"]), OBSERVATIONS[0]
    flipped = replace(seen, pose=Pose(seen.pose.position, -seen.pose.quaternion))
    np.testing.assert_array_equal(runtime.act(flipped), runtime.act(seen))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"images": OBSERVATIONS[0].images[:1]}, "needs 2 images"),
        ({"images": (np.zeros((84, 84, 3), np.uint8),) * 2}, "32x32"),
        ({"images": (np.zeros((32, 32, 3)),) * 2}, "uint8"),
        ({"gripper_width_m": np.nan}, "NaN"),
    ],
)
def test_an_unfit_observation_gives_no_action(policies, change, cause):
    with pytest.raises(InputError, match=cause):
        open_runtime(policies["mlp"]).act(replace(OBSERVATIONS[0], **change))


def test_a_second_start_imports_neither_torch_nor_torchvision(policies):
    open_runtime(policies["mlp"], "onnx")
    code = (
        "import sys; from pes_models.runtime.inference import open_runtime;"
        "open_runtime(sys.argv[1], 'onnx').warm_up();"
        "print({'torch', 'torchvision'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code, policies["mlp"]]) == b"set()\n"


def test_a_damaged_cached_graph_is_made_again(policies, tmp_path, monkeypatch):
    monkeypatch.setenv("PES_CACHE", str(tmp_path))
    expected = actions(open_runtime(policies["mlp"], "onnx"))
    for graph in (tmp_path / "onnx").iterdir():
        content = graph.read_bytes()
        graph.write_bytes(content[:9000] + bytes(90000) + content[99000:])
    np.testing.assert_array_equal(actions(open_runtime(policies["mlp"], "onnx")), expected)


def test_an_exported_file_is_all_that_another_program_needs(policies, tmp_path, pes):
    from pes_models.runtime.onnx_session import onnxruntime

    report = pes.json("export", policies["lstm"], "--format", "onnx", "--out", tmp_path / "p.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "p.onnx")
    reference = json.loads(session.get_modelmeta().custom_metadata_map["reference_quaternion"])
    memory = np.zeros(report["inputs"]["memory"], np.float32)
    expected = actions(open_runtime(policies["lstm"], "eager"))
    for seen, wanted in zip(OBSERVATIONS, expected, strict=True):
        state = state_vector(seen.pose.as_array(), seen.gripper_width_m, np.array(reference))
        inputs = {"image_1": seen.images[0][None], "image_2": seen.images[1][None]}
        inputs |= {"state": state[None], "memory": memory}
        action, memory = session.run(["action", "next_memory"], inputs)
        np.testing.assert_allclose(action[0], wanted, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        ("encoder_2.safetensors", lambda old: old[:-4], "checksum"),
        ("decoder.safetensors", lambda old: old[:-1] + bytes([old[-1] ^ 1]), "checksum"),
        ("encoder_1.safetensors", None, "is missing"),
        ("manifest.json", lambda old: old[:100], "truncated"),
        ("manifest.json", lambda old: old.replace(b'_m": 0.05', b'_m": 0.5'), "edited"),
        ("manifest.json", lambda old: old.replace(b'version": 1', b'version": 7'), "version 7"),
    ],
)
def test_a_spoilt_policy_is_refused_everywhere(policies, tmp_path, pes, name, edit, cause):
    open_runtime(policies["mlp"])
    copy = shutil.copytree(policies["mlp"], tmp_path / "copy")
    if edit:
        (copy / name).write_bytes(edit((copy / name).read_bytes()))
    else:
        (copy / name).unlink()
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        open_runtime(copy)
    out = ("--out", tmp_path / "out")
    assert cause in pes.refused("info", copy)
    assert cause in pes.refused("export", copy, "--format", "onnx", *out)
    assert cause in pes.refused("stitch", policies["mlp"], copy, "--slot", 2, *out)
    assert not (tmp_path / "out").exists()


def test_an_unknown_backend_or_slot_is_refused(policies):
    with pytest.raises(InputError, match="auto, onnx, int8, eager, cuda"):
        open_runtime(policies["mlp"], "tensorrt")
    with pytest.raises(InputError, match="no slot 0"):
        open_runtime(policies["mlp"], blind_slot=0)


@needs_gpu
def test_a_gpu_is_used_without_being_asked_for(trained):
    assert trained.report["device"] == open_runtime(trained.base).backend == "cuda"
