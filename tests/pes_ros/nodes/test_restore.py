"""Restoring a moved camera's view over DDS: in `deploy`, and for any other policy."""

import numpy as np
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String

import perception_stitching as pes
from perception_stitching.operations.rig_snapshot import rig_snapshot
from pes_calibration.restore.restoration_file import RESTORATION, write_restoration
from pes_models.dataset.folder import open_dataset
from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_ros import topics
from pes_ros.bringup.scenarios import plan
from pes_ros.bringup.supervisor import Graph
from pes_ros.nodes.base.messages import stamp_of
from pes_ros.nodes.base.qos import EVENTS, LATEST, sensor_qos
from pes_ros.observation.frames import decode_frame
from pes_sim.tasks import sim_setup
from pes_sim.world import World
from tests.support.graph.rigs import PATIENT
from tests.support.restorations import true_restoration
from tests.support.stand_ins.realsense import D435_BAG, needs_bag
from tests.support.stand_ins.rgbd_camera import rig_of_drivers

pytestmark = pytest.mark.slow

TURNED = "agentview+orbit50"


@pytest.fixture(scope="module")
def world():
    with World(sim_setup("lift", ["frontview", "agentview"])) as world:
        yield world


def gap(one, other):
    return np.abs(one.astype(int) - other).mean()


def test_one_accept_restores_a_moved_camera_for_the_next_trial_and_after_a_restart(
    lab, world, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    demonstrations, policy = tmp_path / "demonstrations", tmp_path / "policy"
    pes.collect(demonstrations, episodes=5, workers=1)
    pes.anchors(demonstrations, tmp_path / "anchors.json", count=8)
    pes.train(demonstrations, tmp_path / "anchors.json", policy, steps=1)
    trials, repair = (
        lab.session("policy"),
        lab.remote.history(topics.RESTORATION, topics.RestorationStatus),
    )
    buttons = lab.remote.node.create_publisher(String, topics.BUTTONS, EVENTS)
    pictures = lab.listen(Image, "camera_monitor/before_and_after", LATEST)
    quiet = {"policy": str(policy), "lockstep": True, "home": False, "teleop": False}

    def saw_the_old_view(out, camera):
        trial = open_dataset(out).episodes[0]
        slots = [(slot.camera, slot.made_for, slot.restored) for slot in trial.trial.slots]
        assert slots == [("frontview", "frontview", False), (TURNED, "agentview", True)]
        world.restore(trial.scene)
        old, new = (
            gap(trial.images[camera][0], world.picture(one, 84)) for one in ("agentview", TURNED)
        )
        return trial.trial.not_counted is None and old < new / 3

    out = tmp_path / "first"
    with Graph(plan("deploy", quiet | {"out": str(out), "timeout_s": 0.5})):
        lab.until(lambda: trials and "Arm the gate" in trials[-1].message)
        lab.remote.set_parameters("sim_bridge", views=f"frontview,{TURNED}")
        lab.until(lambda: repair[-1].phase == "proposed" and pictures)
        lab.until(lambda: "press accept or reject" in trials[-1].message)
        lab.until(
            lambda: (
                buttons.publish(String(data="accept"))
                or lab.remote.wait(lambda: repair[-1].phase == "restored", 1)
            )
        )
        lab.until(lambda: "Arm the gate" in trials[-1].message)
        assert {gate.mode for gate in lab.gate_history} == {"disarmed"}
        lab.arm()
        lab.until(lambda: trials[-1].episodes)
        assert not any(status.successes for status in trials)
        # Only depth shows so small a move.
        lab.remote.set_parameters("sim_bridge", views=f"frontview,{TURNED}+roll2")
        lab.until(lambda: repair[-1].phase != "restored")
    assert saw_the_old_view(out, "agentview")

    # What the first run said last may still be unread.
    lab.pass_time(1)
    out, asked = tmp_path / "second", len(repair)
    again = {"cameras": f"frontview,{TURNED}", "arm": True, "trials": 1, "timeout_s": 0.5}
    graph = lab.up("deploy", out=str(out), **quiet, **again)
    lab.until(lambda: graph.exited() is not None)
    assert {status.phase for status in repair[asked:]} == {"restored"}
    assert saw_the_old_view(out, TURNED)


def test_the_restore_node_needs_only_the_drivers_and_publishes_nothing_that_it_doubts(
    lab, world, tmp_path
):
    restoration, file, rig = true_restoration(world), tmp_path / "moved", tmp_path / "rig.yaml"
    write_restoration(restoration, Output(file, RESTORATION))
    wanted = world.picture("agentview", (480, 640))
    rig.write_text(yaml.safe_dump(rig_of_drivers(5) | {"timeouts": PATIENT}))
    files = {"rig": str(rig), "restoration": str(file)}
    for index, name in enumerate(("front", "side")):
        lab.driver(name, "rgbd", "tests.support.stand_ins.rgbd_camera", index=index, **files)
    graph = lab.up("restore", **files)
    images = lab.listen(Image, "restored/agentview/image_raw")
    infos = lab.listen(CameraInfo, "restored/agentview/camera_info")
    sources = lab.listen(CameraInfo, "agentview/color/camera_info", sensor_qos(False))
    health = lab.listen(DiagnosticArray, "/diagnostics")

    def stamps(heard):
        return {stamp_of(message) for _, message in heard}

    lab.until(lambda: len(stamps(images) & stamps(infos) & stamps(sources)) > 2)
    assert list(graph.processes) == ["restore"]
    assert gap(decode_frame(images[-1][1]), wanted) < 5
    assert infos[-1][1].k.tolist() == pytest.approx(
        restoration.old.cameras["agentview"].lens.matrix.ravel()
    )

    live = rig_snapshot(rig)
    assert (list(live.cameras), live.tool_pose) == (["frontview", "agentview"], None)
    np.testing.assert_array_equal(
        live.cameras["agentview"].depth_mm, restoration.new.cameras[TURNED].depth_mm
    )

    faults = {
        "frozen": "is frozen",
        "no depth": "depth of camera 'agentview'",
        "old": "moved again",
    }
    for shown, words in faults.items():
        health.clear()
        lab.remote.set_parameters("side", shows=shown)
        lab.until(lambda words=words: any(words in one.status[0].message for _, one in health))
        lab.pass_time(0.5)
        images.clear()
        lab.pass_time(1)
        assert not images


@needs_bag
def test_a_snapshot_opens_a_realsense_itself_and_names_a_camera_that_is_absent(lab, tmp_path):
    rig, mount = tmp_path / "rig.yaml", {"mount": "fixed", "parent_frame": "base_link"}
    pose = {"position_m": [1, 0, 0.5], "quaternion_xyzw": [0, 0, 0, 1], "views": 15}
    (tmp_path / "side.yaml").write_text(yaml.safe_dump(mount | pose))
    cameras = [{"name": "side", "file": str(D435_BAG), "hand_eye": "side.yaml"}]
    rig.write_text(yaml.safe_dump({"cameras": cameras, "network": {"discovery": "loopback"}}))
    side = rig_snapshot(rig).cameras["side"]
    assert (side.depth_mm > 0).mean() > 0.5
    assert side.base_from_camera.position.tolist() == [1, 0, 0.5]
    cameras.append({"name": "absent", "serial": "000000000001"})
    rig.write_text(yaml.safe_dump({"cameras": cameras, "network": {"discovery": "loopback"}}))
    with pytest.raises(InputError, match="Camera 'absent' is not connected"):
        rig_snapshot(rig)
