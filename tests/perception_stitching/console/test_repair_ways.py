"""Which repairs are offered, and where their inputs are found."""

import pytest

import perception_stitching as pes
from perception_stitching.console.folder import WorkFolder
from perception_stitching.console.repair.plans import plan
from perception_stitching.console.repair.stored_encoder import with_encoder
from perception_stitching.console.repair.ways import ways
from pes_models.config.manifest import read_manifest
from pes_models.errors import InputError
from tests.support.synthetic import make_dataset, make_replay

CAMERAS = ["front", "side"]


def verdict(cause, on_wrist=False, encoders=()):
    fault = {"camera": "side", "cause": cause, "on_wrist": on_wrist, "encoders": encoders}
    return {"cameras": CAMERAS, "faults": [fault], "restoration": None}


@pytest.mark.parametrize(
    ("told", "phase", "recommended"),
    [
        (verdict("moved"), "locating", "restore"),
        (verdict("moved"), "unsure", "adapt"),
        (verdict("moved", encoders=["other"]), "proposed", "restore"),
        (verdict("moved", encoders=["other"]), "rejected", "encoder"),
        (verdict("moved", on_wrist=True), "idle", "adapt"),
        (verdict("covered"), "unsure", "put_back"),
        (verdict("blocked"), "idle", "put_back"),
    ],
)
def test_the_cheapest_way_that_can_work_is_recommended(told, phase, recommended):
    offered, chosen = ways(told, phase)
    assert chosen == recommended
    assert chosen in offered


@pytest.mark.parametrize("cause", ["dark", "frozen", "swapped"])
def test_a_fault_that_is_no_new_view_is_never_learnt(cause):
    assert ways(verdict(cause), "idle") == ([], None)


@pytest.mark.slow
def test_a_second_repair_starts_from_the_policy_as_trained_and_its_own_demonstrations(work):
    folder, demos = WorkFolder(work), make_dataset(work / "first")
    replays = make_replay(work / "replays", demos, cameras=("front", "moved"))
    pes.anchors(demos, work / "anchors.json", count=8)
    for dataset, name in ((demos, "policy"), (replays, "donor")):
        pes.train(dataset, work / "anchors.json", work / name, steps=1)
    demos.rename(work / "demos")
    repaired = with_encoder(folder, folder.path("policy"), folder.path("donor"), 2)
    assert read_manifest(repaired).setup.camera_names == tuple(CAMERAS)

    again = plan(folder, repaired, CAMERAS, ["side"], stitch=False)
    names = [folder.name(one) for one in (again.policy, again.dataset, again.out)]
    assert names == ["policy", "demos", "repairs/policy-2-adapted"]

    (work / "demos").rename(work / ".demos")
    with pytest.raises(InputError, match=r"learnt from \(first\) are not in"):
        plan(folder, repaired, CAMERAS, ["side"], stitch=False)
