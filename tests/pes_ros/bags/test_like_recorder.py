"""The live recorder and bag import, given the same messages."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from pes_models.dataset.folder import open_dataset
from pes_ros.control.commands import Command, GateStatus, Instant
from pes_ros.nodes.base import messages
from pes_ros.observation.assembler import Assembler
from pes_ros.observation.pacing import RealTimePacer
from pes_ros.rig.loading import load_rig
from pes_ros.sessions.recording import Recording
from pes_ros.topics import SceneStatus
from tests.support.bag_recordings import (
    FRONT,
    JOINTS,
    POSE,
    SIDE,
    START_S,
    Sent,
    assert_same,
    delayed,
    demonstration,
    episode_of,
    in_order,
    read,
    tool_at,
    write_mcap,
    write_rig,
)


class Listener:
    """The recorder's link, fed as its node feeds it. The operator starts at once."""

    def __init__(self, rig):
        self.rig, self.gate, self.scene, self.button = rig, GateStatus(), None, None
        self._assembler = Assembler(rig)
        self._pacer = RealTimePacer(self._assembler, rig.actions.spec.period_s)
        self._now = Instant(0.0, 0.0)

    def record(self, sent, out):
        recording = Recording(self, out)
        steps = recording.run()
        for arrival_s, arrived in groupby(sent, key=lambda one: one.arrival_s):
            self._now = Instant(arrival_s, arrival_s)
            for one in arrived:
                self._receive(one.topic, one.message, recording)
            next(steps)
        self.button = "accept"
        next(steps)
        (episode,) = open_dataset(out).episodes
        return episode

    def _receive(self, topic, message, recording):
        if topic == "/gate/status":
            self.gate = messages.json_of(message, GateStatus)
            return
        when = (messages.stamp_of(message), self._now)
        if topic == "/gate/command":
            recording.on_command(messages.command_of(message))
        elif topic == POSE:
            self._assembler.add_pose(messages.pose_of(message), message.header.frame_id, *when)
        elif topic == JOINTS:
            self._assembler.add_joints(messages.joints_of(message), *when)
        elif topic in (FRONT, SIDE):
            self._assembler.add_image(topic.split("/")[1], message, *when)

    def sample(self, not_before_s=0.0, ahead=None):
        stamp_s = self._pacer.next_stamp(self._now.steady_s)
        return None if stamp_s is None else self._assembler.sample(stamp_s)

    def fault(self):
        return self._assembler.fault(self._now)

    def take_button(self):
        button, self.button = self.button, None
        return button

    def say(self, status, warning=False):
        assert not warning or status.phase == "blocked", status

    def now(self):
        return self._now

    def camera_snapshot(self):
        return None

    def catch_up(self):
        self._pacer.catch_up()

    def request_scene(self, request):
        self.button = "start"


def status(time_s, mode, source=None):
    held = tuple(tool_at(max(time_s, 0)).as_array().tolist())
    value = GateStatus(mode, source, f"{source or 'nobody'} is driving", True, held)
    return Sent("/gate/status", START_S + time_s, messages.json_message(value))


def teleop(from_s, until_s):
    """The gate's record of an operator who ticks out of step with the cameras."""
    sent = [status(from_s, "driving", "teleop"), status(until_s, "holding")]
    for time_s in np.arange(from_s, until_s, 0.05):
        command = Command(tool_at(1.2 * time_s), time_s > 0.3, START_S + time_s, "base_link")
        sent.append(Sent("/gate/command", command.stamp_s, messages.command_message(command)))
    return sent


@pytest.mark.parametrize("reference", ["target", "measured"])
@pytest.mark.parametrize(
    ("camera_hz", "delays_s"),
    [(20, {FRONT: 0.012, SIDE: 0.021, POSE: 0.001}), (30, {}), (15, {})],
)
def test_a_bag_and_the_recorder_give_identical_episodes(tmp_path, reference, camera_hz, delays_s):
    cameras = [
        {"name": name, "topic": f"{name}/image_raw", "size": 16} for name in ("front", "side")
    ]
    rig = write_rig(
        tmp_path, cameras=cameras, actions={"reference": reference}, arm={"joints": ["elbow"]}
    )
    sent = delayed(demonstration(1.5, camera_hz=camera_hz, state_hz=100), delays_s)
    sent = in_order([*sent, status(-0.01, "holding"), *teleop(0.127, 0.63), *teleop(1.027, 1.33)])
    live = Listener(load_rig(rig)).record(sent, tmp_path / "live")
    assert len(live) >= 29
    assert set(live.action[:, 6]) == {-1, 1}
    assert "first_frame_1" in live.extras
    assert_same(episode_of(write_mcap(tmp_path / "take.mcap", sent), rig), live, ids=False)


def test_homing_and_a_stopped_gate_are_left_out_and_noted_and_the_scene_is_kept(tmp_path, rig):
    scene = messages.json_message(SceneStatus("1", START_S, {"cube": [1, 2]}, success=True))
    sent = [*demonstration(), status(0, "driving", "homing"), status(0.22, "holding")]
    sent += [*teleop(0.3, 0.7), status(0.78, "stopped")]
    sent.append(replace(status(0.6, "holding"), topic="/scene/status", message=scene))
    (episode,), notes = read(write_mcap(tmp_path / "take.mcap", in_order(sent)), rig)
    np.testing.assert_allclose(episode.stamps_s[[0, -1]] - START_S, [0.25, 0.75], atol=1e-6)
    assert (episode.success, episode.scene) == (True, {"cube": [1, 2]})
    assert notes.count("\n") == 0
    assert "one stretch is kept, with 8 of its 8 commands, since at times homing" in notes
