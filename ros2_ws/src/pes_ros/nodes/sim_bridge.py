"""The sim bridge: robosuite behind the topics of a robot and its cameras."""

import math
import time
from collections import deque
from dataclasses import replace

import numpy as np
from geometry_msgs.msg import PoseStamped
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from rclpy.task import Task
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros.nodes.base import messages
from pes_ros.nodes.base.node import OK, RigNode
from pes_ros.nodes.base.qos import sensor_publisher_qos, sensor_qos
from pes_ros.nodes.sim_cameras import ShownViews, SimCamera
from pes_ros.nodes.sim_operator import SimOperator
from pes_ros.timer import PeriodicTimer
from pes_ros.topics import SceneRequest, SceneStatus
from pes_sim.placements import training_placement, unseen_placement
from pes_sim.tasks import with_cameras
from pes_sim.world import World

_REPEAT_PERIOD_S = 0.2


class SimBridgeNode(RigNode):
    """A simulated robot and its cameras.

    In real time it steps on the clock. In lockstep it steps when the gate has answered.
    """

    def __init__(self) -> None:
        super().__init__("sim_bridge")
        rig = self.rig
        self._seed = self.setting("seed", 0, "Chooses the placements.")
        views = [camera.sim_view or camera.name for camera in rig.cameras]
        self.setting("views", ",".join(views), "Set it to move the cameras.", live=True)
        self._world = World(with_cameras(rig.setup, views))
        self._cameras = [SimCamera(self, self._world, camera) for camera in rig.cameras]
        self._shown = ShownViews(self, self._world)
        moved = self._move_cameras(self.get_parameter("views").value)
        self.add_on_set_parameters_callback(self._on_parameters)
        # A rehearsed rig's limits are around its own home, so the simulated robot is put there.
        self._base_offset_m = np.zeros(3)
        if rig.home and rig.workspace and rig.sim.start_at_home:
            self._base_offset_m = rig.home.pose.position - self._world.pose().position
        self._period_s = rig.actions.spec.period_s
        self._timer = PeriodicTimer(_REPEAT_PERIOD_S if self.lockstep else self._period_s)
        self._end_of_queue: Task | None = None
        self._steps = 0
        self._stamp_s = 0.0
        self._advance_time()
        self._rest()

        out, into = sensor_publisher_qos(self.lockstep), sensor_qos(self.lockstep)
        self._poses = self.create_publisher(PoseStamped, rig.arm.pose_topic, out)
        self._joints = self.create_publisher(JointState, rig.gripper.joint_states_topic, out)
        self._clock_publisher = self.create_publisher(Clock, "/clock", 1) if self.lockstep else None
        self.create_subscription(PoseStamped, rig.arm.target_topic, self._on_target, into)
        self.create_subscription(JointState, rig.gripper.command, self._on_gripper, into)
        self._operator = SimOperator(self, self._set_scene)
        self._operator.note_moved(moved)
        self.report(OK, f"Simulating {rig.sim.task} with {', '.join(views)}")

    def poll(self) -> float:
        self._operator.poll()
        if self.lockstep and min(self._target_stamp_s, self._gripper_stamp_s) >= self._stamp_s:
            self._step()
        elif self._end_of_queue and not self._end_of_queue.done():
            return self._period_s
        elif self._timer.due():
            # In lockstep the same instant is repeated, for nodes that joined late.
            self._publish() if self.lockstep else self._step()
            # The executor hands over one message a poll. Were steps slower than the period, each
            # poll would step, and the queue would grow for ever. So first hear all that has come.
            assert self.executor, "a node is polled once it has one"
            self._end_of_queue = self.executor.create_task(lambda: None)
        return self._timer.remaining_s()

    def close(self) -> None:
        self._world.close()

    def _step(self) -> None:
        self._in_transit.append((self._target, self._closed))
        self._world.step(*self._in_transit[0])
        self._advance_time()
        self._operator.judge(self._world.success())
        self._publish()

    def _advance_time(self) -> None:
        self._steps += 1
        stamp_s = self._steps * self._period_s if self.lockstep else time.time()
        self._stamp_s = messages.stamp_of(messages.stamped(JointState(), stamp_s))

    def _rest(self) -> None:
        """Forget the commands so far, and stay where the arm is."""
        self._target, self._closed = self._world.pose(), False
        self._target_stamp_s = self._gripper_stamp_s = -math.inf
        self._ignore_before_s = self._stamp_s
        length = 1 + round(self.rig.sim.delay_s / self._period_s)
        self._in_transit = deque([(self._target, False)] * length, maxlen=length)

    def _set_scene(self, request: SceneRequest) -> SceneStatus:
        """With an operator, only the objects are set out, as at a real table."""
        robot, confirmed = self._world.scene(), self.rig.stands_in_for_operator
        if request.scene:
            self._world.restore(request.scene)
        else:
            placement = unseen_placement if request.purpose == "trial" else training_placement
            self._world.reset(placement(self._seed, request.number))
        scene = self._world.scene()
        self._advance_time()
        if confirmed:
            self._rest()
        else:
            self._world.restore_robot(robot)
        self._publish()
        limit_s = self._world.horizon * self._period_s if confirmed else None
        return SceneStatus(request.id, self._stamp_s, scene, limit_s, confirmed=confirmed)

    def _publish(self) -> None:
        rig, world, stamp_s = self.rig, self._world, self._stamp_s
        if self._clock_publisher:
            self._clock_publisher.publish(Clock(clock=messages.time_message(stamp_s)))
            self._timer.restart()
        pose = world.pose()
        tool = replace(pose, position=pose.position + self._base_offset_m)
        frames = rig.arm.frames
        self._poses.publish(
            messages.pose_message(frames.report_from_tool(tool), stamp_s, frames.pose_frame)
        )
        joints = world.joints() | {rig.gripper.joint: rig.gripper.position(world.gripper_width_m())}
        self._joints.publish(messages.joints_message(joints, stamp_s))
        for camera in self._cameras:
            camera.publish(stamp_s)
        self._shown.publish(stamp_s, self._timer.remaining_s())

    def _move_cameras(self, views: str) -> dict[str, str]:
        """Returns the view of each camera that is then not where the rig has it."""
        names = [view.strip() for view in views.split(",")]
        if len(names) != len(self.rig.cameras):
            raise InputError(f"Give one view for each of the {len(self.rig.cameras)} cameras.")
        self._world.set_cameras(names)
        for camera, view in zip(self._cameras, names, strict=True):
            camera.move_to(view)
        self._shown.move_to(names)
        placed = zip(self.rig.cameras, names, strict=True)
        return {one.name: view for one, view in placed if view != (one.sim_view or one.name)}

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            for parameter in parameters:
                if parameter.name == "views":
                    self._operator.note_moved(self._move_cameras(parameter.value))
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _on_target(self, message: PoseStamped) -> None:
        stamp_s, command = messages.stamp_of(message), messages.pose_of(message)
        if stamp_s >= self._ignore_before_s and command.is_valid():
            tool = self.rig.arm.frames.tool_from_command(command)
            self._target = Pose(tool.position - self._base_offset_m, tool.quaternion)
            self._target_stamp_s = stamp_s

    def _on_gripper(self, message: JointState) -> None:
        gripper, stamp_s = self.rig.gripper, messages.stamp_of(message)
        if stamp_s >= self._ignore_before_s:
            self._gripper_stamp_s = stamp_s
            if (position := messages.joints_of(message).get(gripper.joint)) is not None:
                self._closed = gripper.width_m(position) < gripper.max_width_m / 2


NODE = SimBridgeNode
