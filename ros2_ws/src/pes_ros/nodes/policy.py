"""The policy node: a lifecycle node that runs trials of a policy at the control rate."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import LifecycleNodeMixin, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros import topics
from pes_ros.loop_trace import TICK_EVENTS
from pes_ros.nodes.base.messages import command_of, joints_message
from pes_ros.nodes.base.node import ERROR, OK
from pes_ros.nodes.base.qos import EVENTS, LATEST
from pes_ros.nodes.base.session_node import SessionNode
from pes_ros.observation.assembler import LookAhead, SyncedSample
from pes_ros.observation.restored import RestoredCameras
from pes_ros.sessions.loading import LoadedPolicy, load_policy, with_encoder
from pes_ros.sessions.restoring.fit import misfit
from pes_ros.sessions.restoring.loading import load_restoration, with_restoration
from pes_ros.sessions.slots import framed_for
from pes_ros.sessions.trials import TrialPlan, Trials

_VERDICT_LASTS_S = 5.0


class PolicyNode(LifecycleNodeMixin, SessionNode):
    """Runs trials of a policy.

    Configuring loads the policy and warms it up. Activating starts the trials.

    Setting `policy` or `encoder` after that swaps it in between trials, loading in the background.
    """

    def __init__(self) -> None:
        SessionNode.__init__(self, "policy", source="policy")
        LifecycleNodeMixin.__init__(self)
        self.setting("policy", "", "The policy folder. Set it to swap policies.", live=True)
        self.rig = framed_for(self.get_parameter("policy").value, self.rig)
        self.setting("encoder", "", "Set it to POLICY:SLOT to stitch that encoder in.", live=True)
        self.setting("out", "", "A dataset in which to record each trial.")
        self._options = {
            "backend": self.setting("backend", "auto", "auto, onnx, int8, eager or cuda."),
            "threads": self.setting("threads", 1, "CPU threads for inference."),
            "blind_slot": self.setting("blind", 0, "A slot to blind, as a control.") or None,
        }
        self._plan = TrialPlan(
            count=self.setting("trials", 0, "How many trials to run. 0 goes on for ever."),
            timeout_s=self.setting("timeout_s", 0.0, "A trial's time limit. 0 is the default."),
            out=self.path_setting("out"),
            home_first=self.setting("home", True, "Go home before each trial."),
            monitored=self.setting("monitor", False, "Run only while the camera monitor agrees."),
        )
        self.setting("restoration", "", "A file of `pes relocate`, used if there is no monitor.")
        self._restoring: tuple[topics.RestorationInUse, Future[RestoredCameras]] | None = None
        self._trials: Trials | None = None
        self._verdict: topics.CameraVerdict | None = None
        self._verdict_at_s = 0.0
        self._replay_under_way = False
        self._error = ""
        self._loader = ThreadPoolExecutor(max_workers=1)
        self._wanted: list[Parameter] = []
        self._swap_error = ""
        self._swap: Future[LoadedPolicy] | None = None
        self._active = self.create_publisher(String, topics.ACTIVE_POLICY, LATEST)
        self._timing = self.create_publisher(JointState, topics.POLICY_TIMING, EVENTS)
        self._sampling_s = (0.0, 0.0)
        self.subscribe_json(topics.CAMERA_VERDICT, topics.CameraVerdict, self._on_verdict)
        self.subscribe_json("replay/status", topics.SessionStatus, self._on_replay)
        self.create_subscription(
            JointState, topics.proposal_topic("teleop"), self._on_teleop, EVENTS
        )
        self.add_on_set_parameters_callback(self._on_parameters)
        self.create_trigger("confirm", self._confirm)
        self.create_trigger("success", lambda: self.press("accept", "running"))
        self.create_trigger("failure", lambda: self.press("reject", "running"))
        self.create_trigger("pause", lambda: self._pause(True))
        self.create_trigger("resume", lambda: self._pause(False))
        if self.setting("autostart", True, "Configure and activate at start-up."):
            if self.trigger_configure() != TransitionCallbackReturn.SUCCESS:
                raise InputError(self._error)
            self.trigger_activate()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            if (path := self.path_setting("policy")) is None:
                raise InputError("The policy node needs a policy. Set the parameter `policy`.")
            policy = self._open(path)
            if (file := self._given_restoration()) and not policy.restoration:
                raise misfit(file, policy.path)
            self._trials = Trials(self, policy, self._plan)
        except (InputError, OSError) as error:
            self._error = str(error)
            self.report(ERROR, self._error, log=not self.get_parameter("autostart").value)
            return TransitionCallbackReturn.FAILURE
        self._announce(self._trials.policy)
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._trials
        self.begin(self._trials)
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.end()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._trials and self._trials.restoration:
            self.observe().restore(None)
        if self._trials:
            self._trials.policy.close()
        self._trials = self._swap = self._restoring = None
        self._wanted.clear()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.end()
        self.exit_status = 0
        return TransitionCallbackReturn.SUCCESS

    def poll(self) -> float:
        if self._trials:
            heard = self.lockstep or time.monotonic() < self._verdict_at_s + _VERDICT_LASTS_S
            self._trials.verdict = self._verdict if heard else None
            self._trials.replay_under_way = self._replay_under_way
        if self._trials and self.status.phase != "running":
            self._swap_policy(self._trials)
            self._swap_restoration(self._trials)
        return super().poll()

    def sample(
        self, not_before_s: float = 0.0, ahead: LookAhead | None = None
    ) -> SyncedSample | None:
        began_s = time.time()
        if sample := super().sample(not_before_s, ahead):
            self._sampling_s = (began_s, time.time())
        return sample

    def propose(self, pose: Pose, closed: bool | None, stamp_s: float) -> None:
        proposed_s = time.time()
        super().propose(pose, closed, stamp_s)
        if self._timing.get_subscription_count():
            cameras = self.observe().assembler.cameras.values()
            arrived_s = time.time() - self.now().steady_s + max(one.received_s for one in cameras)
            times_s = zip(TICK_EVENTS, (arrived_s, *self._sampling_s, proposed_s), strict=True)
            self._timing.publish(joints_message(dict(times_s), stamp_s))

    def measurements(self) -> dict[str, Any]:
        if (trials := self._trials) is None:
            return super().measurements()
        own = {"ticks": trials.ticks, "late_actions": trials.late_actions}
        return (
            super().measurements()
            | own
            | {"policy": trials.policy.path, "swap_error": self._swap_error}
        )

    def _announce(self, policy: LoadedPolicy) -> None:
        for trained, live in zip(policy.trained_on, policy.cameras, strict=True):
            if trained != live:
                self.get_logger().info(f"The slot trained on '{trained}' gets camera '{live}'.")
        self._active.publish(String(data=policy.path))
        self.report(OK, f"Using {policy.path} ({policy.backend})")

    def _confirm(self) -> str:
        return self.press("start", "running" if self.status.taken_over else "waiting")

    def _pause(self, paused: bool) -> str:
        """A running trial goes on to its end, where a stop would count as its failure."""
        if self._trials is None:
            raise InputError("No policy is loaded.")
        self._trials.paused = paused
        self._trials.say(self.status.phase, self.status.message, self.status.phase == "blocked")
        return "no new trial will begin" if paused else "trials go on"

    def _on_teleop(self, message: JointState) -> None:
        """The labels of a takeover. `gate/command` would mix the policy's commands in."""
        if self._trials and (command := command_of(message)):
            self._trials.on_teleop(command)

    def _on_verdict(self, verdict: topics.CameraVerdict) -> None:
        self._verdict, self._verdict_at_s = verdict, time.monotonic()

    def _on_replay(self, status: topics.SessionStatus) -> None:
        """Both listen to the same buttons, so only one of them may be asking."""
        self._replay_under_way = status.phase not in ("idle", "finished")

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        for parameter in parameters:
            if parameter.name in ("policy", "encoder") and self._trials:
                self._wanted.append(parameter)
                self._trials.swapping = True
        return SetParametersResult(successful=True)

    def _swap_policy(self, trials: Trials) -> None:
        """Even the loading waits for the trial's end: it would take time from the control loop."""
        if self._swap is None and self._wanted:
            self._swap = self._loader.submit(self._load, self._wanted.pop(0), trials.policy.path)
        if self._swap and self._swap.done():
            old = trials.policy
            try:
                trials.switch_to(self._swap.result())
            except Exception as error:  # Whatever is wrong with the new one, the old one works.
                self._swap_error = str(error)
                self.report(ERROR, f"Kept {trials.policy.path}: {error}")
            else:
                old.close()
                self._swap_error = ""
                self._announce(trials.policy)
                if trials.restoration and trials.policy.framings != old.framings:
                    # Views are redrawn at the size that the policy needs.
                    self.observe().restore(None)
                    trials.restoration = self._restoring = None
            self._swap, trials.swapping = None, bool(self._wanted)

    def _swap_restoration(self, trials: Trials) -> None:
        if (wanted := trials.wanted_restoration) == trials.restoration:
            self._restoring = trials.restoration_error = None
            return
        restored = None
        if wanted:
            if self._restoring is None or self._restoring[0] != wanted:
                job = self._loader.submit(load_restoration, wanted, trials.policy, self.rig)
                self._restoring, trials.restoration_error = (wanted, job), None
            if not (job := self._restoring[1]).done():
                return
            if error := job.exception():
                trials.restoration_error = f"the restoration cannot be used: {error}"
                return
            restored = job.result()
            self.get_logger().info(f"Restoring {', '.join(wanted.cameras)} from {wanted.file}")
        else:
            self.get_logger().info("No view is restored any more.")
        self.observe().restore(restored)
        trials.restoration, self._restoring = wanted, None

    def _given_restoration(self) -> Path | None:
        return None if self._plan.monitored else self.path_setting("restoration")

    def _open(self, path: Path) -> LoadedPolicy:
        policy = load_policy(path, self.rig, self.lockstep, **self._options)
        file = self._given_restoration()
        return with_restoration(policy, file, self.rig) if file else policy

    def _load(self, wanted: Parameter, base: str) -> LoadedPolicy:
        encoder = wanted.name == "encoder"
        path = with_encoder(Path(base), wanted.value, self.rig) if encoder else Path(wanted.value)
        return self._open(path.expanduser())


NODE = PolicyNode
