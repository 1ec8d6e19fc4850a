from types import SimpleNamespace

import pytest

from perception_stitching.operations.adapt import adapt
from perception_stitching.operations.train import train
from pes_models.anchors.anchor_set import build_anchors
from tests.support.synthetic import make_dataset, make_replay


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Two policies that have learnt to reach, each under its own cameras. Do not change them."""
    folder = tmp_path_factory.mktemp("trained")
    source = make_dataset(folder / "source", episodes=40)
    replay = make_replay(folder / "replay", source)
    anchors = folder / "anchors.json"
    build_anchors([source, replay], anchors, count=32)
    report = train(source, anchors, folder / "base", steps=300, seed=1)
    train(replay, anchors, folder / "donor", steps=300, seed=2)
    return SimpleNamespace(
        source=source,
        replay=replay,
        anchors=anchors,
        base=folder / "base",
        donor=folder / "donor",
        report=report,
    )


@pytest.fixture(scope="session")
def adapted(trained, tmp_path_factory):
    """The base policy, repaired for the camera `moved` from ten replays."""
    path = tmp_path_factory.mktemp("adapted") / "policy"
    report = adapt(trained.base, trained.source, trained.replay, path, slots=[2], episodes=10)
    return SimpleNamespace(path=path, report=report)
