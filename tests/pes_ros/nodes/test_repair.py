"""The product's promise, from end to end: a camera moves, and the running stack is repaired."""

import pytest
from std_msgs.msg import String

import perception_stitching as pes
from pes_models.dataset.folder import open_dataset
from pes_ros.nodes.base.qos import LATCHED
from pes_ros.topics import ACTIVE_POLICY

pytestmark = pytest.mark.slow

HOME, MOVED = "frontview,agentview", "frontview,agentview+orbit50"


def test_a_moved_camera_stops_the_arm_and_is_repaired_with_no_node_restarted(lab, tmp_path):
    demonstrations, replays = tmp_path / "demonstrations", tmp_path / "replays"
    policy, adapted, trials = tmp_path / "policy", tmp_path / "adapted", tmp_path / "trials"
    pes.collect(demonstrations, episodes=60)
    pes.anchors(demonstrations, tmp_path / "anchors.json")
    pes.train(demonstrations, tmp_path / "anchors.json", policy, steps=1000)
    graph = lab.up(
        "deploy", policy=str(policy), out=str(trials), lockstep=True, home=False, teleop=False
    )
    running, replaying = lab.session("policy"), lab.session("replay")
    active = lab.listen(String, ACTIVE_POLICY, LATCHED)
    lab.arm()
    lab.until(lambda: running and running[-1].successes)

    # Noticed between two trials, it would find no motion to stop. Then the camera moves again.
    for _ in range(5):
        lab.remote.set_parameters("sim_bridge", views=HOME)
        lab.until(lambda: lab.gate.source == "policy")
        lab.remote.set_parameters("sim_bridge", views=MOVED)
        lab.until(lambda: running[-1].phase == "blocked" and "agentview" in running[-1].message)
        if lab.remote.wait(lambda: lab.gate.mode == "stopped", 3):
            break
    assert lab.gate.mode == "stopped"
    assert "'agentview'" in lab.gate.reason
    assert "moved" in lab.gate.reason
    before = running[-1]

    lab.arm()
    lab.remote.set_parameters("replay", source=str(demonstrations), out=str(replays), episodes=10)
    lab.remote.call("replay/start")
    lab.until_phase(replaying, "finished")
    assert replaying[-1].successes == 10
    lab.remote.call("gate/stop")
    pes.adapt(policy, demonstrations, replays, adapted, slots=[2])
    lab.remote.set_parameters("policy", policy=str(adapted))
    lab.until(lambda: active[-1][1].data == str(adapted))
    assert running[-1].episodes == before.episodes

    lab.arm()
    lab.until(lambda: running[-1].episodes >= before.episodes + 6)
    assert graph.exited() is None
    counted = [trial for trial in open_dataset(trials).episodes if not trial.trial.not_counted]
    after = counted[before.episodes :][:6]
    assert sum(trial.success for trial in after) >= 4
