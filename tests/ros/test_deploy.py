"""The policy node, the gate and stand-in drivers, over DDS."""

import numpy as np

from pes_models.dataset import open_dataset
from pes_models.runtime import open_runtime
from tests.ros.rigs import write_rig


def test_a_recorded_trial_gives_the_actions_that_the_live_policy_took(lab, tiny_policy, tmp_path):
    rig = write_rig(tmp_path)
    lab.robot(rig)
    out = tmp_path / "trials"
    graph = lab.up("deploy", rig=str(rig), policy=str(tiny_policy), out=str(out), trials=1)
    policy = lab.session("policy")
    lab.arm()
    lab.until_phase(policy, "waiting")
    assert lab.gate.routes_finished == 1
    lab.remote.call("policy/confirm")
    lab.until(lambda: lab.gate.source == "policy")
    lab.pass_time(1)
    lab.remote.call("policy/success")
    lab.until(graph.exited)

    (trial,) = open_dataset(out).episodes
    runtime = open_runtime(tiny_policy)
    offline = [runtime.act(observation) for observation in trial.observations()]
    assert graph.exited() == ("policy", 0)
    assert trial.success
    assert len(trial) > 1
    np.testing.assert_array_equal(offline, trial.action)
