"""Records demonstrations: what the rig saw, and what the gate was told next."""

from dataclasses import replace
from pathlib import Path

from pes_models.dataset.editing import set_aside
from pes_models.dataset.episode import Episode
from pes_models.dataset.folder import DatasetWriter, episode_paths
from pes_models.errors import InputError
from pes_ros.control.commands import Command, GateStatus
from pes_ros.sessions.episode_buffer import EpisodeBuffer, RigFrames
from pes_ros.sessions.labels import label_steps
from pes_ros.sessions.scene_snapshots import SceneSnapshots
from pes_ros.sessions.session import Session, camera_notes
from pes_ros.sessions.session_io import SessionIO, Steps
from pes_ros.topics import Button

MAX_STEPS = 20_000
# Images are older than commands, so an episode's first labels come from before its start.
_COMMANDS_KEPT_S = 2.0


def gate_problem(gate: GateStatus) -> str | None:
    """Why nothing can be recorded in this state of the gate.

    The gate's own routes are not commands, so they would be labelled as standing still.
    """
    if gate.mode in ("stopped", "disarmed"):
        return f"the gate is {gate.mode} ({gate.reason})"
    return gate.reason if gate.source in ("homing", "jog") else None


class Recording(Session):
    """The session that records demonstrations."""

    source = "teleop"

    def __init__(self, io: SessionIO, out: Path) -> None:
        super().__init__(io)
        self._writer = DatasetWriter(out, io.rig.setup)
        self._earlier_episodes = len(episode_paths(out))
        self._attempts = 0
        self._snapshots = SceneSnapshots(io)
        self._buffer: EpisodeBuffer | None = None
        self._gate_states: list[GateStatus] = []
        self._commands: list[Command] = []

    def on_command(self, command: Command) -> None:
        """Take a command that the gate accepted."""
        if self._buffer is None:
            oldest_s = command.stamp_s - _COMMANDS_KEPT_S
            self._commands = [one for one in self._commands if one.stamp_s >= oldest_s]
        self._commands.append(command)

    def run(self) -> Steps[None]:
        """Record episode after episode. One without a verdict at the end is kept aside."""
        try:
            while True:
                yield from self._wait_for_start()
                self._buffer = EpisodeBuffer(self.io.rig, RigFrames(self.io.rig))
                self._gate_states, self.just_saved = [], None
                verdict = yield from self._record(self._buffer)
                while verdict != "reject" and not (
                    verdict == "accept" and self._save(self._buffer)
                ):
                    yield
                    verdict = self.io.take_button()
                if verdict == "reject":
                    self.say("judged", "Discarded")
                self._buffer = None
        finally:
            if self._buffer and self._buffer.samples:
                self.keep_aside(
                    self._writer, self._episode(self._buffer), "The episode was not saved"
                )

    def set_last_aside(self) -> None:
        """Set the episode that was just saved aside. It works until the next one starts."""
        if self.just_saved is None:
            raise InputError("There is no episode to discard.")
        (path,) = set_aside(self.just_saved)
        self.just_saved = None
        self.episodes -= 1
        self.say("judged", f"Set the last episode aside as {path}", warning=True)

    def _wait_for_start(self) -> Steps[None]:
        io = self.io
        yield from self._wait_for_sensors()
        if io.rig.simulated and not self._attempts:
            yield from self._snapshots.take_simulated()
        self.ask_for_scene(self._earlier_episodes + self._attempts)
        self._attempts += 1
        if io.rig.simulated:
            while not self.scene:
                self._start_is_pressed()
                self.say("blocked", "Waiting for the simulator")
                yield
            self._commands.clear()
        while True:
            if io.fault():
                yield from self._wait_for_sensors()
            obstacle = gate_problem(io.gate)
            if self._start_is_pressed() and not obstacle:
                return
            prompt = f"Set the scene, then start episode {self._earlier_episodes + self.episodes}"
            self.say("waiting", f"{prompt}. Not yet: {obstacle}" if obstacle else prompt)
            if sample := self.poll_sample():
                self._snapshots.watch(sample)
            yield

    def _wait_for_sensors(self) -> Steps[None]:
        while True:
            self._start_is_pressed()
            if not (fault := self.io.fault()):
                return
            self.say("blocked", f"Waiting: {fault}", warning=True)
            yield

    def _start_is_pressed(self) -> bool:
        """Takes the presses between two episodes, where reject undoes a mistaken accept."""
        while (button := self.io.take_button()) not in (None, "start"):
            if button == "reject" and self.just_saved:
                try:
                    self.set_last_aside()
                except (OSError, InputError) as error:
                    self.say("judged", f"The last episode stays: {error}", warning=True)
        return button == "start"

    def _record(self, buffer: EpisodeBuffer) -> Steps[Button | None]:
        """Until the operator's verdict, or until a fault ends the episode without one."""
        io = self.io
        io.catch_up()
        self.say("running", "Recording")
        while not (problem := self._problem() or self._add_steps(buffer)):
            if (button := io.take_button()) in ("accept", "reject"):
                return button
            yield
        self.say("ended", f"Recording ended: {problem}. Save or discard it", warning=True)
        return io.take_button()

    def _add_steps(self, buffer: EpisodeBuffer) -> str | None:
        try:
            while sample := self.io.sample(self._scene_stamp_s()):
                buffer.add(sample)
                self._gate_states.append(self.io.gate)
                if limit := buffer.limit_reached(MAX_STEPS):
                    return limit
        except InputError as error:
            self.io.halt(str(error))
            return str(error).rstrip(".")
        return None

    def _problem(self) -> str | None:
        if fault := self.io.fault():
            self.io.halt(fault)
            return fault
        return gate_problem(self.io.gate)

    def _episode(self, buffer: EpisodeBuffer) -> Episode:
        labels = label_steps(self.io.rig, buffer.samples, self._gate_states, self._commands)
        scene, judge = self.scene, self.judge
        episode = buffer.episode(
            *labels, judge.success if judge else None, scene.scene if scene else None
        )
        return self._snapshots.added_to(replace(episode, moved=self.moved))

    def _save(self, buffer: EpisodeBuffer) -> bool:
        """False if the disk refused it. The episode is then kept for another try."""
        if not buffer.samples:
            self.say("judged", "Nothing was recorded", warning=True)
            return True
        episode = self._episode(buffer)
        try:
            self.just_saved = path = self._writer.add(episode)
        except (OSError, InputError) as error:
            self.say("ended", f"Not saved: {error}. Put that right and save again", warning=True)
            return False
        self.episodes += 1
        message = f"Saved {len(buffer.samples)} steps as {path.name}"
        faults = camera_notes(episode)
        if len(gaps_s := buffer.gaps_s()):
            faults += f". Gaps: {len(gaps_s)}, the longest {gaps_s.max() * 1000:.0f} ms"
        self.say("judged", message + faults, warning=bool(faults))
        return True
