"""Record, replay, anchors, train, stitch and deploy, over DDS against the sim bridge in lockstep.

Each stage does only what its folder still lacks, so a run can be resumed.
"""

from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState, Joy

from perception_stitching.operations.anchors import anchors
from perception_stitching.operations.stitch import stitch
from perception_stitching.operations.train import train
from pes_models.dataset.folder import episode_paths, open_dataset
from pes_ros.bringup.network import dds_environment, private_network
from pes_ros.bringup.scenarios import plan
from pes_ros.bringup.supervisor import Graph
from pes_ros.nodes.base import messages
from pes_ros.nodes.base.qos import EVENTS
from pes_ros.rig.loading import load_rig
from pes_ros.topics import SCENE_STATUS, SceneStatus
from tests.support.stand_ins.operator import Operator, joy

RIG = "sim_compliant"
OTHER_CAMERAS = "sideview,agentview+orbit50"
MOVED_CAMERAS = "frontview,agentview+orbit50"
GIVE_UP_STEPS = 200


@contextmanager
def scenario(name, **arguments):
    """The running graph, and a Lab that watches it."""
    from tests.support.graph.lab import Lab

    with private_network() as network, Lab(environment := dds_environment(network)) as lab:
        nodes = plan(name, {"rig": RIG, "lockstep": True, "arm": True, **arguments})
        nodes = [replace(node, environment={**node.environment, **environment}) for node in nodes]
        yield lab.enter_context(Graph(nodes)), lab


class Desk:
    """Where the operator sits. They see the arm and the cube, and act only through Joy."""

    def __init__(self, lab, world):
        self.lab, self.world, self.rig = lab, world, load_rig(RIG)
        self.recorder = lab.session("recorder")
        self.scenes = lab.remote.history(SCENE_STATUS, SceneStatus)
        self.poses = lab.listen(PoseStamped, self.rig.arm.pose_topic)
        self.joints = lab.listen(JointState, self.rig.gripper.joint_states_topic)
        self.publisher = lab.remote.node.create_publisher(Joy, self.rig.teleop.topic, EVENTS)
        self.last_scene = None

    def demonstrate(self, seed):
        """One take. It is saved if the cube was lifted, and else discarded."""
        lab = self.lab
        lab.until(lambda: self.scenes and self.scenes[-1].request_id != self.last_scene)
        scene = self.scenes[-1]
        self.last_scene, stamp_s = scene.request_id, scene.ready_stamp_s
        self.world.restore(scene.scene)
        operator = Operator(self.rig, self.world.objects()["cube"][0], seed)
        lab.until_phase(self.recorder, "waiting")
        self.insist(joy(self.rig.teleop, "start"), 0.0, lambda: self.phase == "running")
        for step in range(GIVE_UP_STEPS):
            stamp_s, pose, width_m = self.state(stamp_s)
            sticks = operator.act(pose, width_m, self.scenes[-1].success)
            if operator.satisfied or self.phase != "running":
                break
            moved_on = partial(self.moved_on, stamp_s)
            if step == 0:
                self.insist(sticks, stamp_s, moved_on)
            else:
                self.send(sticks, stamp_s)
                lab.until(moved_on)
        before = len(self.recorder)
        self.send(joy(self.rig.teleop, "accept" if operator.satisfied else "reject"), 0.0)
        lab.until(lambda: any(status.phase == "judged" for status in self.recorder[before:]))

    @property
    def phase(self):
        return self.recorder[-1].phase

    @property
    def stamp_s(self):
        streams = (self.poses, self.joints)
        return min(messages.stamp_of(heard[-1][1]) if heard else 0.0 for heard in streams)

    def moved_on(self, stamp_s):
        return self.stamp_s > stamp_s or self.phase != "running"

    def state(self, not_before_s):
        self.lab.until(lambda: self.stamp_s >= not_before_s)
        del self.poses[:-1], self.joints[:-1]
        gripper = self.rig.gripper
        width_m = gripper.width_m(messages.joints_of(self.joints[-1][1])[gripper.joint])
        return self.stamp_s, messages.pose_of(self.poses[-1][1]), width_m

    def send(self, sticks, stamp_s):
        axes, buttons = sticks
        self.publisher.publish(messages.stamped(Joy(axes=axes, buttons=buttons), stamp_s))

    def insist(self, sticks, stamp_s, done):
        """Teleop may not be listening yet, so let go and try again, as a person would."""

        def attempt():
            if not done():
                self.send(joy(self.rig.teleop, "deadman"), 0.0)
                self.send(sticks, stamp_s)
            return self.lab.remote.wait(done, 0.5)

        self.lab.until(attempt)


def record(out, count):
    from pes_sim.world import World

    if len(episode_paths(out)) >= count:
        return
    with scenario("record", out=str(out)) as (_, lab), World(load_rig(RIG).setup) as world:
        desk = Desk(lab, world)
        for seed in range(len(episode_paths(out)), 2 * count):
            desk.demonstrate(seed)
            if len(episode_paths(out)) >= count:
                return
    raise AssertionError("the operator failed in more than half of the takes")


def run_to_the_end(name, node, **arguments):
    with scenario(name, home=False, teleop=False, **arguments) as (graph, lab):
        statuses = lab.session(node)
        while not graph.exited():
            heard = len(statuses)
            lab.until(lambda heard=heard: graph.exited() or len(statuses) > heard, 300)
        assert graph.exited() == (node, 0)


def replay(source, out):
    if len(episode_paths(out)) < len(episode_paths(source)):
        folders = {"source": str(source), "out": str(out)}
        run_to_the_end("replay", "replay", cameras=OTHER_CAMERAS, exit_when_done=True, **folders)


def learn(folder, anchor_count=256, steps=None):
    """From `demonstrations` and `replays` to `original`, `donor` and `stitched`."""
    datasets = {"original": folder / "demonstrations", "donor": folder / "replays"}
    if not (anchor_file := folder / "anchors.json").exists():
        anchors(list(datasets.values()), anchor_file, count=anchor_count)
    for seed, (name, dataset) in enumerate(datasets.items()):
        if not (folder / name).exists():
            train(dataset, anchor_file, folder / name, skip_pauses=True, steps=steps, seed=seed)
    if not (folder / "stitched").exists():
        stitch(folder / "original", folder / "donor", folder / "stitched", slot=2)


def deploy(policy, out, trials, timeout_s, **arguments):
    """The recorded trials."""
    if (left := trials - len(episode_paths(out))) > 0:
        # The camera monitor would refuse the moved camera, whose rate is wanted too.
        arguments |= {"policy": str(policy), "out": str(out), "monitor": False}
        run_to_the_end("deploy", "policy", trials=left, timeout_s=timeout_s, **arguments)
    return open_dataset(out).episodes
