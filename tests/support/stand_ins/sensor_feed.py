"""Cameras and a robot state on a made-up clock, fed to the real assembler and pacer.

The tool moves along x at 1 m/s, so a pose tells when it was measured.
"""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from pes_models.robot.geometry import Pose
from pes_ros.control.commands import Instant
from pes_ros.observation.assembler import Assembler
from pes_ros.observation.pacing import RealTimePacer

EPOCH_S = 1000.0
POLL_HZ = 200


def image(pixels, encoding="rgb8", padding=0):
    height, width = pixels.shape[:2]
    rows = np.pad(
        pixels.reshape(height, width * np.prod(pixels.shape[2:], dtype=int)),
        ((0, 0), (0, padding)),
        constant_values=77,
    )
    return SimpleNamespace(
        height=height, width=width, encoding=encoding, step=rows.shape[1], data=rows.tobytes()
    )


@dataclass(frozen=True)
class Sender:
    """It stamps `late_s` after capture, and its messages arrive `delay_s` after capture."""

    rate_hz: float
    phase_s: float = 0.0
    delay_s: float = 0.03
    jitter_s: float = 0.0
    late_s: float = 0.0
    loss: float = 0.0
    silent_s: tuple[float, float] = (0.0, 0.0)

    def messages(self, seconds, rng):
        """(arrival, capture, stamp) of each."""
        captures = np.arange(self.phase_s, seconds, 1 / self.rate_hz)
        captures += rng.uniform(-self.jitter_s, self.jitter_s, len(captures))
        kept = rng.random(len(captures)) >= self.loss
        kept &= (captures < self.silent_s[0]) | (captures >= self.silent_s[1])
        captures = captures[kept]
        arrivals = captures + self.delay_s + rng.uniform(0, self.jitter_s, len(captures))
        return zip(arrivals, captures, EPOCH_S + captures + self.late_s, strict=True)


@dataclass(frozen=True)
class Run:
    """Each tick's time, its stamp, and the true capture times of its pose and images."""

    at_s: np.ndarray
    stamp_s: np.ndarray
    pose_s: np.ndarray
    images_s: np.ndarray
    faults: list
    early_s: list
    """The capture times of the frames that came near a tick, and did not fire it."""


STATE = Sender(500, delay_s=0.001)
_PIXELS = np.zeros((4, 4, 3), np.uint8)


def run(rig, cameras, state=STATE, seconds=4.0):
    """Ticks and faults between the first half second and the senders' end."""
    rng, names = np.random.default_rng(0), [camera.name for camera in rig.cameras]
    events = [(at_s, 0.0, 0.0, "poll") for at_s in np.arange(0, seconds, 1 / POLL_HZ)]
    for name, sender in zip([*names, "state"], [*cameras, state], strict=True):
        events += [(*times, name) for times in sender.messages(seconds, rng)]
    assembler = Assembler(rig)
    pacer = RealTimePacer(assembler, rig.actions.spec.period_s)
    ticks, faults, early_s, captured = [], [], [], {}
    for at_s, capture_s, stamp_s, name in sorted(event for event in events if event[0] < seconds):
        now = Instant(at_s, EPOCH_S + at_s)
        if name == "state":
            assembler.add_joints({rig.gripper.joint: 0.04}, stamp_s, now)
            assembler.add_pose(Pose(np.array([capture_s, 0, 0])), "base_link", stamp_s, now)
        elif name != "poll":
            assembler.add_image(name, image(_PIXELS), stamp_s, now)
            captured[name, assembler.cameras[name].newest_s] = capture_s
        if at_s >= 0.5 and (fault := assembler.fault(now)):
            faults.append((at_s, fault))
        if (tick_s := pacer.next_stamp(at_s)) is not None and at_s >= 0.5:
            sample = assembler.sample(tick_s)
            used = zip(names, sample.extras["image_stamps_s"], strict=True)
            ticks.append(
                (at_s, tick_s - EPOCH_S, sample.pose.position[0], *map(captured.get, used))
            )
        elif name in names and at_s >= 0.5 and pacer.is_near(at_s, assembler.cameras[name]):
            early_s.append(capture_s)
    table = np.array(ticks)
    return Run(table[:, 0], table[:, 1], table[:, 2], table[:, 3:], faults, early_s)
