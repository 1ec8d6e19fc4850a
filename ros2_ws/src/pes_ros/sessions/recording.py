"""Records demonstrations: what the rig saw, and what the gate was told next."""

from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pes_models.dataset import DatasetWriter, episode_paths
from pes_models.episode import Episode
from pes_models.errors import InputError
from pes_models.geometry import Pose
from pes_ros.control.commands import Command, GateStatus
from pes_ros.sessions.link import Link, Steps
from pes_ros.sessions.session import Session
from pes_ros.sessions.take import Take
from pes_ros.topics import Button

MAX_STEPS = 20_000


class Recording(Session):
    source = "teleop"

    def __init__(self, link: Link, out: Path) -> None:
        super().__init__(link)
        self._writer = DatasetWriter(out, link.rig.setup)
        self._earlier_episodes = len(episode_paths(out))
        self._takes = 0
        self._take: Take | None = None
        self._gate_states: list[GateStatus] = []
        self._commands: list[Command] = []

    def on_command(self, command: Command) -> None:
        """A command that the gate accepted."""
        if self._take is None:
            self._commands.clear()
        self._commands.append(command)

    def run(self) -> Steps[None]:
        while True:
            yield from self._wait_for_start()
            self._take, self._gate_states = Take(self.link.rig), []
            verdict = yield from self._record(self._take)
            while verdict != "reject" and not (verdict == "accept" and self._save(self._take)):
                yield
                verdict = self.link.take_button()
            if verdict == "reject":
                self.say("judged", "Discarded")
            self._take = None

    def _wait_for_start(self) -> Steps[None]:
        yield from self.wait_for_sensors()
        self.ask_for_scene(self._earlier_episodes + self._takes)
        self._takes += 1
        number = self._earlier_episodes + self.episodes
        while True:
            yield from self.wait_for_sensors()
            self.say("waiting", f"Set the scene, then start episode {number}")
            if self.link.take_button() == "start":
                if self.link.gate.mode in ("holding", "driving"):
                    return
                self.say("blocked", "Arm the gate, then start again", warning=True)
            self.look()
            yield

    def _record(self, take: Take) -> Steps[Button | None]:
        """Until the operator's verdict, or until a fault ends the take without one."""
        link = self.link
        link.catch_up()
        self.say("running", "Recording")
        while not (problem := self._problem(take)):
            try:
                while snapshot := link.snapshot():
                    take.add(snapshot)
                    self._gate_states.append(link.gate)
            except InputError as error:
                link.halt(problem := str(error))
                break
            if (button := link.take_button()) in ("accept", "reject"):
                return button
            yield
        self.say("ended", f"Recording ended: {problem}. Save or discard it", warning=True)
        return None

    def _problem(self, take: Take) -> str | None:
        gate = self.link.gate
        if fault := self.link.fault():
            self.link.halt(fault)
            return fault
        if gate.mode in ("stopped", "disarmed") or gate.source in ("homing", "jog"):
            return gate.reason
        return f"it reached {MAX_STEPS} steps" if len(take.snapshots) >= MAX_STEPS else None

    def _save(self, take: Take) -> bool:
        """False if the disk refused it. The take is then kept for another try."""
        if not take.snapshots:
            self.say("judged", "Nothing was recorded", warning=True)
            return True
        try:
            path = self._writer.add(self._episode(take))
        except OSError as error:
            self.say("ended", f"Not saved: {error}. Make room and save again", warning=True)
            return False
        self.episodes += 1
        message = f"Saved {len(take.snapshots)} steps as {path.name}"
        if len(gaps_s := take.gaps_s()):
            message += f", with {len(gaps_s)} gaps of up to {gaps_s.max() * 1000:.0f} ms"
        self.say("judged", message, warning=len(gaps_s) > 0)
        return True

    def _episode(self, take: Take) -> Episode:
        rig, spec = self.link.rig, self.link.rig.actions.spec
        commands = sorted(self._commands, key=lambda command: command.stamp_s)
        targets: list[Pose] = []
        actions: list[np.ndarray] = []
        closed = take.snapshots[0].gripper_width_m < 0.9 * rig.gripper.max_width_m
        for snapshot, gate in zip(take.snapshots, self._gate_states, strict=True):
            held = Pose.from_array(gate.target) if gate.target else snapshot.pose
            last = targets[-1] if targets else held
            command = command_at(commands, snapshot.stamp_s, spec.period_s)
            if command is None:
                # Nobody drives, so the label is "stay", wherever the gate has latched.
                last = target = held if spec.reference == "target" else snapshot.pose
            else:
                target = command.pose
                closed = closed if command.closed is None else command.closed
            targets.append(target)
            actions.append(spec.action(target, closed, snapshot.pose, last))
        scene = self.scene
        return take.episode(
            targets, actions, scene.success if scene else None, scene and scene.scene
        )


def command_at(commands: Sequence[Command], stamp_s: float, period_s: float) -> Command | None:
    """The command at an instant, interpolated, since teleop and the cameras tick out of step."""
    index = bisect_left(commands, stamp_s - 1e-6, key=lambda command: command.stamp_s)
    before = commands[index - 1] if index else None
    after = commands[index] if index < len(commands) else None
    if before and after and after.stamp_s - before.stamp_s < 4 * period_s:
        share = (stamp_s - before.stamp_s) / (after.stamp_s - before.stamp_s)
        translation, rotvec = before.pose.offset_to(after.pose)
        pose = before.pose.moved(share * translation, share * rotvec)
        return Command(pose, (after if share > 0.5 else before).closed, stamp_s, after.frame)
    near = [one for one in (after, before) if one and abs(one.stamp_s - stamp_s) <= period_s / 2]
    return near[0] if near else None
