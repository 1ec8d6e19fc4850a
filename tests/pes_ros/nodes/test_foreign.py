"""Foreign policies behind the real gate and camera monitor, over DDS."""

import subprocess
import sys

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from PIL import Image

from pes_models.dataset.episode_file import read_episode
from pes_models.dataset.folder import episode_paths, open_dataset
from pes_ros.nodes.base.messages import pose_of
from pes_ros.topics import RESTORATION, RestorationStatus
from tests.support.foreign import describe
from tests.support.graph.rigs import write_rig
from tests.support.paths import ROOT

pytestmark = pytest.mark.slow

WATCHER = """
import numpy as np
from pathlib import Path

class Watcher:
    def reset(self):
        pass

    def act(self, seen):
        np.save(Path(__file__).with_name("new.npy"), seen["image"])
        Path(__file__).with_name("new.npy").replace(Path(__file__).with_name("seen.npy"))
        return np.zeros((4, 7))
"""


def serve(lab, port=0):
    command = [sys.executable, "-m", "tests.support.foreign", str(port)]
    server = lab.enter_context(subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE))
    lab.callback(server.kill)
    return server, int(server.stdout.readline())


def test_a_killed_server_stops_the_arm_in_mid_chunk_and_trials_go_on_once_it_is_back(lab, tmp_path):
    rig, out = write_rig(tmp_path), tmp_path / "trials"
    lab.robot(rig)
    server, port = serve(lab)
    policy = describe(tmp_path / "theirs", server=f"ws://127.0.0.1:{port}")
    bare = {"teleop": False, "monitor": False, "home": False, "timeout_s": 600}
    lab.up("deploy", rig=str(rig), policy=str(policy), out=str(out), **bare)
    trials, targets = lab.session("policy"), lab.listen(PoseStamped, "arm/target_pose")
    lab.arm()
    lab.start_trial(trials)
    lab.until(lambda: targets and pose_of(targets[-1][1]).position[0] > 0.402)

    server.kill()
    lab.until(lambda: lab.gate.mode == "stopped")
    assert f"policy server at ws://127.0.0.1:{port} is lost" in lab.gate.reason
    lab.until(lambda: trials[-1].phase == "blocked" and "cannot be reached" in trials[-1].message)
    stopped_at, (trial,) = pose_of(targets[-1][1]), open_dataset(out).episodes
    assert (trial.success, len(trial) < 500) == (None, True)

    serve(lab, port)
    lab.arm()
    lab.until_phase(trials, "waiting")
    assert pose_of(targets[-1][1]).distance_m(stopped_at) < 0.001
    lab.start_trial(trials)
    lab.until(lambda: pose_of(targets[-1][1]).distance_m(stopped_at) > 0.002)


def test_a_python_policy_sees_a_moved_cameras_old_view_and_is_stopped_by_the_next_move(
    lab, pes, tmp_path
):
    camera = {"name": "agentview", "key": "image", "width": 128, "height": 96}
    policy = describe(tmp_path / "theirs", python="w.py:Watcher", task="lift", cameras=[camera])
    (policy / "w.py").write_text(WATCHER)
    pes.json("snapshot", "--task", "lift", "--cameras", "agentview", "--out", policy / "snapshot")
    out, world = tmp_path / "trials", {"cameras": "agentview", "lockstep": True}
    lab.up(
        "deploy", policy=str(policy), out=str(out), home=False, teleop=False, timeout_s=0.5, **world
    )
    trials, repair = lab.session("policy"), lab.remote.history(RESTORATION, RestorationStatus)
    # Before any trial, so that the camera is always located in the same scene.
    lab.until(lambda: trials and "Arm the gate" in trials[-1].message)
    lab.remote.set_parameters("sim_bridge", views="agentview+orbit30")
    lab.until(lambda: repair and repair[-1].phase == "proposed")
    lab.remote.call("camera_monitor/reject")
    lab.until(lambda: trials[-1].phase == "blocked" and "rejected" in trials[-1].message)
    assert "adapt" not in trials[-1].message

    lab.remote.call("camera_monitor/relocate")
    lab.until(lambda: repair[-1].phase == "proposed")
    lab.remote.call("camera_monitor/accept")
    lab.until(lambda: "Arm the gate" in trials[-1].message)
    lab.arm()
    lab.until(lambda: trials[-1].episodes)
    seen = np.load(policy / "seen.npy").astype(int)
    old = Image.open(policy / "snapshot/agentview/color.png").resize((128, 96))
    assert read_episode(episode_paths(out)[-1]).trial.slots[0].restored
    assert (np.abs(seen - np.asarray(old)).max(axis=2) > 40).mean() < 0.1

    lab.remote.set_parameters("sim_bridge", views="agentview+orbit-30")
    lab.until(lambda: trials[-1].phase == "blocked" and "has moved" in trials[-1].message)
    assert "pes adapt" not in trials[-1].message
