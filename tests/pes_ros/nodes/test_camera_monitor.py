"""The camera monitor with simulated cameras and stored policies."""

import shutil
from dataclasses import replace

import pytest
from sensor_msgs.msg import Image
from std_msgs.msg import String

from perception_stitching.operations.check import check
from perception_stitching.operations.collect import collect
from perception_stitching.operations.monitor import monitor as monitor_offline
from perception_stitching.operations.train import train
from pes_calibration.drift.encoders import EncoderLibrary, advice
from pes_calibration.drift.history import camera_moves
from pes_models.anchors.anchor_set import build_anchors
from pes_models.config.manifest import read_manifest, read_weights, write_policy_folder
from pes_models.dataset.folder import open_dataset
from pes_models.errors import InputError
from pes_models.evaluation.check_record import CHECK_FILE, record_verdict
from pes_models.robot.geometry import Pose
from pes_models.stitch import stitch_policies
from pes_ros import topics
from pes_ros.bringup.scenarios import plan
from pes_ros.bringup.supervisor import Graph
from pes_ros.nodes.base.qos import LATCHED
from pes_ros.observation.frames import decode_frame
from pes_ros.rig.loading import load_rig
from pes_ros.sessions.restoring.loading import policy_watch
from tests.support.graph.lab import PATIENCE_S
from tests.support.synthetic import write_dataset

pytestmark = pytest.mark.slow

TURNED = "agentview+orbit50"


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    """Untaught policies: `base`, and `donor` with its second camera turned."""
    folder = tmp_path_factory.mktemp("shelf").resolve()
    dataset, anchors = folder / "dataset", folder / "anchors.json"
    collect(dataset, task="lift", cameras=["frontview", "agentview", TURNED], episodes=3, workers=1)
    build_anchors([dataset], anchors, count=8)
    for name, second in (("base", "agentview"), ("donor", TURNED)):
        train(dataset, anchors, folder / name, cameras=["frontview", second], steps=1)
    return folder


def test_advice_names_the_fitting_encoders_and_whether_they_stitch(shelf, tmp_path):
    seen = open_dataset(shelf / "dataset").episodes[0].observations([TURNED])[5]
    view = (seen.images[0], seen.pose, seen.gripper_width_m)
    base, encoders = read_manifest(shelf / "base"), EncoderLibrary(tmp_path)
    shutil.copytree(shelf / "base", tmp_path / "base")
    shutil.copytree(shelf / "donor", tmp_path / "damaged")
    (tmp_path / "damaged" / "manifest.json").write_text("{")
    assert encoders.fitting(*view) == []

    shutil.copytree(shelf / "donor", donor := tmp_path.resolve() / "later" / "donor")
    fitting = encoders.fitting(*view)
    assert advice(fitting, base, 2).endswith(f"set the policy node's `encoder` to {donor}:2")
    assert advice(fitting, base, 1).endswith("it is not a slot 1 encoder")
    other = replace(base, encoders=[replace(spec, anchor_set="other") for spec in base.encoders])
    assert advice(fitting, other, 2).endswith("its anchor set differs")
    with pytest.raises(InputError, match="not a folder"):
        EncoderLibrary(tmp_path / "missing")


@pytest.mark.parametrize("judged", ["donor", "stitched"])
def test_an_encoder_that_was_judged_bad_is_recommended_in_no_policy(shelf, tmp_path, judged):
    seen = open_dataset(shelf / "dataset").episodes[0].observations([TURNED])[5]
    base, encoders = read_manifest(shelf / "base"), EncoderLibrary(tmp_path)
    donor = shutil.copytree(shelf / "donor", tmp_path / "donor")
    stitch_policies(shelf / "base", donor, 2, tmp_path / "stitched")

    def named():
        told = advice(encoders.fitting(seen.images[0], seen.pose, seen.gripper_width_m), base, 2)
        return {name for name in ("donor", "stitched") if f"/{name}:2" in told} or told

    assert named() == {"donor", "stitched"}
    assert check(tmp_path / judged, shelf / "dataset")["verdict"] == "bad"
    assert named().endswith("judged bad by `pes check`")
    record_verdict(donor, read_manifest(donor), "doubtful", shelf)
    assert named().endswith("judged bad by `pes check`")
    record_verdict(donor, read_manifest(donor), "ok", shelf)
    assert "donor" in named()


def test_a_verdict_that_cannot_be_kept_is_still_given(shelf, tmp_path):
    donor = shutil.copytree(shelf / "donor", tmp_path / "donor")
    (donor / CHECK_FILE).write_text("my notes")
    report = check(donor, shelf / "dataset")
    assert (report["verdict"], (donor / CHECK_FILE).read_text()) == ("bad", "my notes")
    assert CHECK_FILE in report["not_kept"]


def test_no_camera_moves_within_a_simulated_dataset(shelf):
    dataset = open_dataset(shelf / "dataset")
    assert camera_moves(dataset.episodes, dataset.setup.camera_names) == []


def test_verdicts_follow_the_cameras_and_the_policy_while_time_stands_still(lab, shelf, tmp_path):
    base, repaired = str(shelf / "base"), tmp_path.resolve() / "repaired"
    stitched = stitch_policies(shelf / "base", shelf / "donor", 2, tmp_path / "stitched")
    # A camera that is turned on a real rig keeps its name.
    as_named = replace(stitched, setup=read_manifest(shelf / "base").setup)
    write_policy_folder(repaired, as_named, read_weights(tmp_path / "stitched", stitched))
    (bridge,) = (node for node in plan("sim", {"lockstep": True}) if node.name == "sim_bridge")
    shared = {name: bridge.parameters[name] for name in ("rig", "sim", "lockstep")}
    own = {"policy": base, "policies": str(shelf)}
    monitor = replace(bridge, executable="camera_monitor", name="camera_monitor")
    lab.enter_context(Graph([replace(monitor, parameters=shared | own)]))
    verdicts = lab.remote.history(topics.CAMERA_VERDICT, topics.CameraVerdict)
    active = lab.remote.node.create_publisher(String, topics.ACTIVE_POLICY, LATCHED)

    def until_verdict(policy, words=None):
        def given():
            last = verdicts[-1] if verdicts else topics.CameraVerdict("", None)
            return last.policy == policy and (
                words in (last.fault or "") if words else not last.fault
            )

        assert lab.remote.wait(given, PATIENCE_S), verdicts

    until_verdict(base, "nothing has arrived from camera 'frontview'")
    lab.enter_context(Graph([bridge]))
    until_verdict(base)
    for views, words in (
        ("frontview,agentview+orbit3", "camera 'agentview' has moved"),
        ("frontview,agentview", None),
        ("agentview,frontview", "is swapped with camera"),
        (f"frontview,{TURNED}", f"Slot 2 of {shelf / 'donor'} fits this view"),
    ):
        lab.remote.set_parameters("sim_bridge", views=views)
        until_verdict(base, words)

    late = lab.remote.history(topics.CAMERA_VERDICT, topics.CameraVerdict)
    lab.until(lambda: late)
    assert "fits this view" in late[0].fault
    (fault,) = late[0].faults
    assert (fault.camera, fault.cause) == ("agentview", "moved")
    assert late[0].alarm == fault.message == "camera 'agentview' has moved. Put it back"
    assert "pes adapt" in fault.advice
    assert fault.advice in late[0].fault
    assert fault.encoders == (str(shelf / "donor"),)

    overlays = lab.listen(Image, "cameras/agentview/overlay")
    lab.until(lambda: overlays)
    assert (decode_frame(overlays[-1][1]) == (255, 0, 200)).all(axis=-1).any()

    active.publish(String(data=str(tmp_path)))
    until_verdict(str(tmp_path), "not a policy folder")
    active.publish(String(data=str(repaired)))
    until_verdict(str(repaired))


def test_each_slot_is_held_to_what_its_own_encoder_survives(shelf, tmp_path):
    manifest = read_manifest(shelf / "base")
    weights, (first, second) = read_weights(shelf / "base", manifest), manifest.encoders
    encoders = tuple(
        replace(spec, origin=spec.origin | {"augment": names})
        for spec, names in ((first, []), (second, ["scene"]))
    )
    write_policy_folder(tmp_path / "mixed", replace(manifest, encoders=encoders), weights)
    episode = open_dataset(shelf / "dataset").episodes[0]
    dim = {name: images[:] // 2 for name, images in episode.images.items()}
    dusk = write_dataset(tmp_path / "dusk", [replace(episode, images=dim, snapshot=None)])
    offline = monitor_offline(tmp_path / "mixed", dusk)["cameras"]
    assert [camera["fault"] for camera in offline] == ["dark", None]

    watch = policy_watch(tmp_path / "mixed", ["frontview", "agentview"], load_rig("sim"))
    for step in range(5):
        watch.look({name: images[step] for name, images in dim.items()}, Pose(), 0.08)
    assert [(fault.camera, fault.cause) for fault in watch.faults] == [("frontview", "dark")]
