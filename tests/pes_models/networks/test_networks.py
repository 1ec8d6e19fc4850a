import numpy as np
import pytest
import torch
from torch.distributions import Categorical, Independent, MixtureSameFamily, Normal

from pes_models.config.backbones import IMAGENET_MEAN, IMAGENET_STD
from pes_models.config.manifest import EncoderSpec
from pes_models.config.presets import PRESETS
from pes_models.errors import InputError
from pes_models.networks.encoders import Encoder, SpatialSoftmax, disentanglement_loss
from pes_models.networks.gmm_head import GMMHead
from pes_models.networks.policy import Policy
from pes_models.networks.pretrained import load_pretrained
from pes_models.networks.trunk import Trunk
from tests.support.synthetic import make_setup

UNUSED_IMAGENET_HEADS = 1_026_000


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def images(count, size=84):
    return torch.randint(256, (count, size, size, 3), dtype=torch.uint8)


@pytest.mark.parametrize(
    ("anchors", "published"),
    [(64, 24_744_923), (128, 24_884_315), (256, 25_163_099), (512, 25_720_667), (1024, 26_835_803)],
)
def test_the_paper_preset_has_the_papers_parameter_count(anchors, published):
    with torch.device("meta"):
        policy = Policy(PRESETS["paper"].manifest(make_setup(size=84), "id", anchors))
    assert sum(one.numel() for one in policy.parameters()) + UNUSED_IMAGENET_HEADS == published
    untrained = [name for name, values in policy.named_parameters() if not values.requires_grad]
    assert untrained == [f"encoder_{slot}.keypoints.maps.bias" for slot in (1, 2)]


@pytest.mark.parametrize(("frozen", "stage", "side"), [(True, 2, 11), (False, 4, 3)])
@torch.no_grad()
def test_the_trunk_computes_what_timms_resnet18_does(frozen, stage, side):
    import timm

    trunk, batch = Trunk(frozen).eval(), images(2)
    pixels = batch / 255
    if frozen:
        load_pretrained(trunk)
        pixels = (pixels - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)
    reference = timm.create_model("resnet18", features_only=True, out_indices=[stage]).eval()
    reference.load_state_dict({name: trunk.state_dict()[name] for name in reference.state_dict()})
    expected = reference(pixels.permute(0, 3, 1, 2))[0].flatten(2).transpose(1, 2)
    assert trunk.side(84) == side
    for variant in (trunk, trunk.folded(torch.float32)):
        torch.testing.assert_close(variant(batch), expected, atol=1e-3, rtol=1e-3)


def test_trunk_weights_that_cannot_be_read_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("PES_TRUNK_WEIGHTS", str(tmp_path / "absent.safetensors"))
    with pytest.raises(InputError, match="no weights at"):
        load_pretrained(Trunk(frozen=True))


@torch.no_grad()
def test_a_keypoint_is_the_x_and_y_of_its_maps_peak():
    keypoints = SpatialSoftmax(channels=1, side=5, count=1)
    keypoints.maps.weight.fill_(1)
    features = torch.zeros(5, 5)
    features[1, 4] = 50
    torch.testing.assert_close(keypoints(features.view(1, 25, 1)), torch.tensor([[1.0, -0.5]]))


@pytest.mark.parametrize("centred", [False, True])
@torch.no_grad()
def test_the_decoders_input_ignores_rotations_and_scalings_of_the_embedding(centred):
    relative = Encoder(EncoderSpec("id", 16, "frozen", "cosine", centred), 32).interface
    anchors, keypoints = torch.randn(16, 64), torch.randn(5, 64)
    before = relative.with_live_anchors(keypoints, anchors).output
    change = 3 * torch.linalg.qr(torch.randn(16, 16)).Q
    relative.embed.weight.copy_(change @ relative.embed.weight)
    relative.embed.bias.copy_(change @ relative.embed.bias)
    relative.fix_anchors(anchors)
    torch.testing.assert_close(relative(keypoints), before)
    torch.testing.assert_close(relative(anchors).diagonal(), torch.ones(16))


def test_the_disentanglement_loss_is_the_mean_absolute_off_diagonal_covariance():
    embeddings = torch.randn(20, 6)
    expected = np.abs(np.cov(embeddings.numpy().T))[~np.eye(6, dtype=bool)].mean()
    assert float(disentanglement_loss(embeddings)) == pytest.approx(expected, rel=1e-4)


@torch.no_grad()
def test_the_head_is_a_gaussian_mixture_that_acts_with_its_likeliest_mode():
    head, hidden, actions = GMMHead(8, 5, 0.01), torch.randn(9, 8), torch.rand(9, 7)
    means = head.means(hidden).view(9, 5, 7).tanh()
    sigmas = torch.nn.functional.softplus(head.sigmas(hidden)).view(9, 5, 7) + 0.01
    logits = head.logits(hidden)
    mixture = MixtureSameFamily(Categorical(logits=logits), Independent(Normal(means, sigmas), 1))
    loss = head.negative_log_likelihood(hidden, actions)
    torch.testing.assert_close(loss, -mixture.log_prob(actions).mean())
    torch.testing.assert_close(head(hidden), means[torch.arange(9), logits.argmax(dim=1)])
