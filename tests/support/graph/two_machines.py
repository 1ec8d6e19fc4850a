"""A robot machine and a policy machine, as two network namespaces joined by one veth pair.

Start it in new network, mount and PID namespaces, which become the robot's. It writes seen.json.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from geometry_msgs.msg import PoseStamped

from pes_ros.bringup.network import dds_environment
from pes_ros.nodes.base.messages import pose_of
from pes_ros.rig.loading import load_rig
from tests.support.graph.lab import Lab
from tests.support.graph.rigs import CAMERA, write_rig

ROBOT, POLICY = "192.0.2.1", "192.0.2.2"
# Each machine has its own /dev/shm, so nothing but the link joins them.
BOOT = "mount -t tmpfs tmpfs /dev/shm && ip link set lo up"


def shell(command, on=()):
    return subprocess.check_output([*on, "sh", "-c", command], text=True)


def second_machine():
    """The command prefix that runs a program there."""
    shell(BOOT)
    boot = ["unshare", "--net", "--mount", "sh", "-c", f"{BOOT} && echo && exec sleep infinity"]
    machine = subprocess.Popen(boot, stdout=subprocess.PIPE)
    machine.stdout.readline()
    there = ["nsenter", f"--target={machine.pid}", "--net", "--mount"]
    shell(f"ip link add wire type veth peer name wire netns {machine.pid}")
    for address, on in ((ROBOT, ()), (POLICY, there)):
        shell(f"ip address add {address}/24 dev wire && ip link set wire up", on)
    return there


def bytes_sent():
    (wire,) = json.loads(shell("ip -json -stats link show wire"))
    return wire["stats64"]["tx"]["bytes"]


def main(policy, folder):
    there = second_machine()
    path = write_rig(folder, network={"peers": [ROBOT, POLICY]})
    rig, seen = load_rig(path), {}
    arguments = {"rig": path, "policy": policy, "out": folder / "trials", "timeout_s": 600}
    arguments = {name: str(value) for name, value in arguments.items()} | {
        "home": "false",
        "monitor": "false",
    }
    words = [f"{name}:={value}" for name, value in arguments.items()]
    pes = [sys.executable, "-m", "perception_stitching"]
    subprocess.Popen([*there, *pes, "up", "deploy", *words, "machine:=policy", "console:=false"])
    with Lab(dds_environment(rig.network)) as lab:
        # The drivers get none of our settings, as a maker's own would not.
        lab.robot(path)
        lab.up("deploy", **arguments, machine="robot", teleop=False)
        session = lab.session("policy")
        targets = lab.listen(PoseStamped, rig.arm.target_topic)

        def reason_for_stop_after(event):
            lab.arm()
            lab.start_trial(session)
            event()
            lab.until(lambda: lab.gate.mode == "stopped")
            return lab.gate.reason

        for name, skew_s in (("ahead", 2.0), ("behind", -2.0), ("step", 0.5)):
            seen[name] = reason_for_stop_after(
                lambda skew_s=skew_s: lab.remote.set_parameters("arm", skew_s=skew_s)
            )
            lab.remote.set_parameters("arm", skew_s=0.0)
            lab.until_phase(session, "waiting")
            healed_s = time.time() + max(skew_s, 0)
            lab.until(lambda healed_s=healed_s: healed_s < lab.gate.state_stamp_s < time.time())

        def cut_the_link():
            before = bytes_sent()
            lab.until(lambda: bytes_sent() - before > 20 * CAMERA["width"] * CAMERA["height"] * 3)
            seen["before_cut"] = lab.gate.source
            shell("ip link set wire down", there)

        seen["cut"] = reason_for_stop_after(cut_the_link)
        lab.let_gate_run(0.2)
        targets.clear()
        lab.until(lambda: len(targets) > 20)
        seen["targets_after_cut"] = len({tuple(pose_of(one).as_array()) for _, one in targets})
        seen["local_call"] = subprocess.check_output([*pes, "call", "gate/disarm"], text=True)
    (folder / "seen.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    assert os.getpid() == 1, "this changes the network, so it needs namespaces of its own"
    main(Path(sys.argv[1]), Path(sys.argv[2]))
