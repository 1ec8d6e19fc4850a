"""The RealSense node, `pes doctor` and the loop benchmark, over DDS."""

import json

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image

from perception_stitching.speed.loop import measure_loop
from pes_ros.bringup.scenarios import plan
from pes_ros.bringup.supervisor import Graph
from pes_ros.nodes.base.messages import stamp_of
from pes_ros.nodes.base.node import ERROR
from pes_ros.observation.frames import decode_frame
from tests.support.graph.rigs import CAMERA, write_rig
from tests.support.stand_ins.realsense import D435_BAG, D435_MEAN_RGB, needs_bag

pytestmark = pytest.mark.slow


@needs_bag
def test_the_camera_nodes_play_a_d435_and_name_an_absent_one_and_doctor_agrees(lab, pes, tmp_path):
    cameras = [
        {"name": "played", "file": str(D435_BAG), "fps": 10, "crop": [0, 0, 300, 300]},
        {"name": "absent", "serial": "000000000001"},
        {"name": "other", "topic": "other/image_raw", "reliable": True, **CAMERA},
        {"name": "unstarted", "file": str(D435_BAG)},
    ]
    rig = write_rig(tmp_path, cameras=cameras)
    nodes = plan("record", {"rig": str(rig), "out": str(tmp_path / "unused")})
    lab.enter_context(Graph([node for node in nodes if node.executable == "realsense"][:2]))
    lab.driver("arm", "arm", rig=str(rig))
    lab.driver("other", "camera", rig=str(rig), index=2)
    images = lab.listen(Image, "cameras/played/image_raw")
    infos = lab.listen(CameraInfo, "cameras/played/camera_info")
    depths = lab.listen(Image, "cameras/played/aligned_depth_to_color/image_raw")
    health = lab.listen(DiagnosticArray, "/diagnostics")
    intruder = lab.remote.node.create_publisher(PoseStamped, "arm/target_pose", 1)

    def said(node):
        return [one for _, array in health for one in array.status if one.name == f"/{node}"]

    lab.until(lambda: said("arm") and said("other") and intruder.get_subscription_count())
    lab.until(
        lambda: len(images) > 2 and any(one.level == ERROR for one in said("realsense_absent"))
    )
    lab.until(lambda: stamp_of(images[2][1]) in [stamp_of(info) for _, info in infos])
    np.testing.assert_allclose(decode_frame(images[2][1]).mean((0, 1)), D435_MEAN_RGB, atol=0.06)
    np.testing.assert_allclose(infos[0][1].k[[0, 2]], [613.204, 319.939], atol=1e-3)
    lab.until(lambda: depths and stamp_of(depths[-1][1]) in [stamp_of(one) for _, one in images])
    assert (depths[-1][1].encoding, depths[-1][1].width) == ("16UC1", 640)
    assert "Camera 'absent' is not connected" in said("realsense_absent")[-1].message

    picture = tmp_path / "view.png"
    status, out, _ = pes.run("doctor", rig, "--json", "--picture", picture, "--seconds", 1.5)
    faults = {
        one["subject"]: one["message"]
        for one in json.loads(out)["findings"]
        if one["level"] == "fault"
    }
    assert status == 1
    told = {one["subject"]: one["message"] for one in json.loads(out)["findings"]}
    assert all("is measured" in told[f"depth of camera '{one}'"] for one in ("played", "unstarted"))
    assert faults.keys() == {"camera 'absent'", "camera 'other'", "arm target"}, faults
    assert "best effort" in faults["camera 'other'"]
    assert "published by /pes_client" in faults["arm target"]
    seen = cv2.imread(str(picture))[24:360, :336, ::-1]
    wanted = decode_frame(images[0][1])[:300, :300]
    np.testing.assert_allclose(seen.mean((0, 1)), wanted.mean((0, 1)), atol=1)


def test_the_loop_benchmark_runs_the_real_nodes_at_the_rate_it_is_given(tiny_policy):
    result = measure_loop(tiny_policy, seconds=3, rate_hz=5, state_hz=50)
    assert result["stopped"] is None
    assert 0 < result["ticks"] <= 16
    assert 0 < result["latency_ms"]["p50"] < result["oldest_image_latency_ms"]["p50"]
    assert 0 <= result["lost_frames"] < result["frames"]
    assert min(result["memory_mb"][name]["series"][0] for name in ("gate", "policy")) > 10
    json.dumps(result, allow_nan=False)
