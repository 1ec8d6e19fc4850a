"""Starts real scenarios and stand-in drivers on a private loopback domain, and watches them."""

import subprocess
import sys
import time
from contextlib import ExitStack

from std_srvs.srv import Trigger

from pes_ros.bringup.scenarios import NodeSpec, plan
from pes_ros.bringup.supervisor import Graph, command_line
from pes_ros.control.commands import GateStatus
from pes_ros.nodes.base.qos import EVENTS
from pes_ros.nodes.clients.remote import Remote
from pes_ros.rig.loading import load_rig
from pes_ros.topics import GATE_STATUS, SessionStatus
from tests.support.paths import ROOT

# Only a hang takes this long: on a busy machine, a node may need minutes to export its policy.
PATIENCE_S = 400


class Lab(ExitStack):
    def __init__(self, environment):
        super().__init__()
        self.remote = self.enter_context(Remote(environment))
        self.gate_history = self.remote.history(GATE_STATUS, GateStatus)
        self.drivers = {}

    @property
    def gate(self):
        return self.gate_history[-1] if self.gate_history else GateStatus()

    def up(self, scenario, **arguments):
        return self.enter_context(Graph(plan(scenario, {"markers": False} | arguments)))

    def driver(self, name, kind, module="tests.support.stand_ins.robot", **parameters):
        words = command_line(NodeSpec(kind, name, parameters))
        arguments = words[words.index(kind) :]
        process = subprocess.Popen([sys.executable, "-m", module, *arguments], cwd=ROOT)
        self.callback(process.wait)
        self.callback(process.kill)
        self.drivers[name] = process

    def robot(self, rig_file, **arm_parameters):
        """The arm, as `drivers["arm"]`, and each camera under its own name."""
        self.driver("arm", "arm", rig=str(rig_file), **arm_parameters)
        for index, camera in enumerate(load_rig(rig_file).cameras):
            self.driver(camera.name, "camera", rig=str(rig_file), index=index)

    def until(self, condition, timeout_s=PATIENCE_S):
        assert self.remote.wait(condition, timeout_s), f"timed out; the gate says {self.gate}"

    def pass_time(self, seconds):
        """Only for showing that nothing happens, which a busy machine cannot spoil."""
        self.remote.wait(lambda: False, seconds)

    def let_gate_run(self, seconds):
        """Until the gate has heard that much more of the robot's state, however slow it is."""
        until_s = time.time() + seconds
        self.until(lambda: self.gate.state_stamp_s > until_s)

    def arm(self):
        """Arm the gate as soon as it has found the drivers."""
        self.until(lambda: self.gate.state_stamp_s)
        request = Trigger.Request()
        self.until(lambda: self.remote.request(Trigger, "gate/arm", request).success)
        self.until(lambda: self.gate.mode in ("holding", "driving"))

    def session(self, node):
        """The growing list of that node's statuses."""
        return self.remote.history(f"{node}/status", SessionStatus)

    def until_phase(self, statuses, phase):
        self.until(lambda: statuses and statuses[-1].phase == phase)

    def start_trial(self, statuses):
        """Press start as an operator does: again, if the node had yet to hear of the arming."""

        def running():
            if statuses[-1].phase == "waiting":
                self.remote.request(Trigger, "policy/confirm", Trigger.Request())
            return self.remote.wait(lambda: self.gate.source == "policy", 1.0)

        self.until_phase(statuses, "waiting")
        self.until(running)

    def listen(self, kind, topic, qos=EVENTS):
        """A growing list of (time of receipt, message)."""
        heard = []
        self.remote.node.create_subscription(
            kind, topic, lambda message: heard.append((time.monotonic(), message)), qos
        )
        return heard
