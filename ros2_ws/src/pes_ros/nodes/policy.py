"""The policy node: a lifecycle node that runs trials of a policy at the control rate."""

from typing import Any

from rclpy.lifecycle import LifecycleNodeMixin, LifecycleState, TransitionCallbackReturn

from pes_models.errors import InputError
from pes_models.runtime import open_runtime
from pes_ros.nodes.base import ERROR
from pes_ros.nodes.session_node import SessionNode
from pes_ros.sessions.slots import slot_cameras
from pes_ros.sessions.trials import TrialPlan, Trials


class PolicyNode(LifecycleNodeMixin, SessionNode):
    """Configuring loads the policy and warms it up. Activating starts the trials."""

    def __init__(self) -> None:
        SessionNode.__init__(self, "policy", source="policy")
        LifecycleNodeMixin.__init__(self)
        self.setting("policy", "", "The policy folder.", live=True)
        self.setting("out", "", "A dataset in which to record each trial.")
        self._options = {
            "backend": self.setting("backend", "auto", "auto, onnx, eager or cuda."),
            "threads": self.setting("threads", 1, "CPU threads for inference."),
            "blind_slot": self.setting("blind", 0, "A slot to blind, as a control.") or None,
        }
        self._plan = TrialPlan(
            count=self.setting("trials", 0, "How many trials to run. 0 goes on for ever."),
            timeout_s=self.setting("timeout_s", 0.0, "A trial's time limit. 0 is the default."),
            out=self.path_setting("out"),
            home_first=self.setting("home", True, "Go home before each trial."),
            real_time=not self.lockstep,
        )
        self._trials: Trials | None = None
        self._error = ""
        self.offer("confirm", lambda: self.press("start", "waiting"))
        self.offer("success", lambda: self.press("accept", "running"))
        self.offer("failure", lambda: self.press("reject", "running"))
        if self.setting("autostart", True, "Configure and activate at start-up."):
            if self.trigger_configure() != TransitionCallbackReturn.SUCCESS:
                raise InputError(self._error)
            self.trigger_activate()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self._trials = Trials(self, self._load(), self._plan)
        except (InputError, OSError) as error:
            self._error = str(error)
            self.report(ERROR, self._error)
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._trials
        self.begin(self._trials)
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.end()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._trials = None
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.end()
        self.exit_status = 0
        return TransitionCallbackReturn.SUCCESS

    def measurements(self) -> dict[str, Any]:
        trials = self._trials
        counts = {"ticks": trials.ticks, "late_actions": trials.late_actions} if trials else {}
        return super().measurements() | counts

    def _load(self) -> Any:
        if (path := self.path_setting("policy")) is None:
            raise InputError("The policy node needs a policy. Set the parameter `policy`.")
        runtime = open_runtime(path, **self._options)
        cameras = slot_cameras(runtime.setup, self.rig)
        for trained, live in zip(runtime.setup.camera_names, cameras, strict=True):
            if trained != live:
                self.get_logger().warning(f"The slot trained on '{trained}' gets camera '{live}'.")
        runtime.warm_up()
        return runtime


NODE = PolicyNode
