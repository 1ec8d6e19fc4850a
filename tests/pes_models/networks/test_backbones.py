"""The trunk against timm's networks, with weights in each publisher's layout."""

import re

import pytest
import timm
import torch
from safetensors.torch import save_file

from pes_models.config.backbones import BACKBONES
from pes_models.errors import InputError
from pes_models.networks.batch_norm import BatchNorm
from pes_models.networks.pretrained import load_pretrained
from pes_models.networks.trunk import Trunk

pytestmark = pytest.mark.slow


def reference(backbone):
    """timm's network, in which no two BatchNorms are alike and no branch starts at zero."""
    torch.manual_seed(0)
    network = timm.create_model({"clip-resnet50": "resnet50_clip"}.get(backbone, backbone)).eval()
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            for values in (module.weight, module.running_var):
                values.data.uniform_(0.5, 1)
            for values in (module.bias, module.running_mean):
                values.data.normal_(0, 0.1)
    return network


@pytest.mark.parametrize("backbone", BACKBONES)
@torch.no_grad()
def test_each_backbone_computes_what_timms_does_at_each_layer(backbone, tmp_path):
    network = reference(backbone)
    save_file(network.state_dict(), tmp_path / "model.safetensors")
    images = torch.randint(256, (2, 84, 84, 3), dtype=torch.uint8)
    mean, std = (torch.tensor(network.pretrained_cfg[name]) for name in ("mean", "std"))
    pixels = ((images / 255 - mean) / std).permute(0, 3, 1, 2)
    for layer in (2, 4):
        trunk = Trunk(True, backbone, layer)
        load_pretrained(trunk, str(tmp_path))
        if backbone == "clip-resnet50" and layer == 4:
            # timm rounds odd sides up on a block's shortcut only, so it needs even ones.
            images, pixels = images[:, :64, :64], pixels[..., :64, :64]
        elif backbone == "clip-resnet50":
            images, pixels = images[:, :80, :80], pixels[..., :80, :80]
        maps = network.forward_intermediates(pixels, indices=[layer], stop_early=True)[1][0]
        for variant in (trunk, trunk.folded(torch.float32)):
            expected = maps.flatten(2).transpose(1, 2)
            torch.testing.assert_close(variant(images), expected, atol=1e-2, rtol=1e-3)
        assert trunk(torch.zeros(1, 83, 83, 3)).shape[1] == trunk.side(83) ** 2


@pytest.mark.parametrize(
    ("backbone", "file", "outer", "prefix"),
    [
        ("resnet18", "moco_v2.pth.tar", "state_dict", "module.encoder_q."),
        ("resnet18", "model.pt", "r3m", "module.convnet."),
        ("clip-resnet50", "pytorch_model.bin", None, "visual."),
    ],
)
def test_moco_r3m_and_clip_checkpoints_are_understood(tmp_path, backbone, file, outer, prefix):
    source, trunk = Trunk(True, backbone), Trunk(True, backbone)
    weights = {prefix + name: one for name, one in source.state_dict().items() if "." in name}
    weights["module.encoder_k.conv1.weight"] = torch.zeros(64, 3, 7, 7)
    torch.save({outer: weights, "epoch": 800} if outer else weights, tmp_path / file)
    load_pretrained(trunk, str(tmp_path / file))
    torch.testing.assert_close(trunk.state_dict(), source.state_dict())


def test_the_clip_trunk_has_openais_names_as_timm_reads_them():
    from timm.models.byobnet import checkpoint_filter_fn

    network, ours = reference("clip-resnet50"), Trunk(True, "clip-resnet50", 4).state_dict()
    openai = {f"visual.{name}": values for name, values in ours.items() if "." in name}
    assert checkpoint_filter_fn(openai, network).keys() == {
        name for name in network.state_dict() if re.match("stem|stages", name)
    }


def test_weights_of_another_backbone_are_refused_with_its_name(tmp_path):
    save_file(Trunk(True, "resnet34").state_dict(), tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="Pass --backbone resnet34"):
        load_pretrained(Trunk(True), str(tmp_path))


def test_a_checkpoint_with_more_than_tensors_is_refused(tmp_path):
    torch.save(Trunk(True), tmp_path / "whole.pt")
    with pytest.raises(InputError, match="holds more than tensors"):
        load_pretrained(Trunk(True), str(tmp_path / "whole.pt"))


@pytest.mark.parametrize(
    ("statistics", "output", "stored"),
    [
        ("stored", [0, 2, 4, 6], [0, 1]),
        ("frame", [-1, 1, -1, 1], [0, 1]),
        # The batch's mean is 3 and its variance 5, or 20/3 as an estimate.
        ("batch", [(value - 3) / 5**0.5 for value in (0, 2, 4, 6)], [0, 1]),
        ("running", [(value - 0.3) / (47 / 30) ** 0.5 for value in (0, 2, 4, 6)], [0.3, 47 / 30]),
    ],
)
@torch.no_grad()
def test_batch_norm_takes_off_the_statistics_that_it_is_told_to(statistics, output, stored):
    norm = BatchNorm(1).eval()
    norm.statistics = statistics
    norm.weight.fill_(2)
    norm.bias.fill_(1)
    found = norm(torch.tensor([0.0, 2, 4, 6]).view(2, 1, 1, 2)).flatten()
    assert ((found - 1) / 2).tolist() == pytest.approx(output, abs=1e-4)
    assert [norm.running_mean.item(), norm.running_var.item()] == pytest.approx(stored)
