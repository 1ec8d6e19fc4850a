"""The live checks of the arm, the gripper and the teleop device."""

from collections.abc import Iterator

from pes_models.errors import suggestion
from pes_ros.control.driver_checks.link_check import commanded_link, link_fault
from pes_ros.doctor.findings import Finding, fault, from_message, or_ok, warning
from pes_ros.doctor.streams import absence, pace, timing
from pes_ros.doctor.survey import MessageLog, Survey, feedback_topic
from pes_ros.observation.poses import POSE_TYPES
from pes_ros.rig.schema import Rig

POSE = "geometry_msgs/msg/PoseStamped"
JOINTS = "sensor_msgs/msg/JointState"
_GRIPPER_FEEDBACK = {
    "gripper_command": "control_msgs/action/GripperCommand_FeedbackMessage",
    "parallel_gripper_command": "control_msgs/action/ParallelGripperCommand_FeedbackMessage",
}


def check_robot(rig: Rig, survey: Survey) -> list[Finding]:
    """Check the arm, the gripper and the teleop device."""
    arm, gripper = rig.arm, rig.gripper
    target = _command_topic(survey, "arm target", arm.target_topic, POSE, "arm.target_topic")
    return [
        *_pose(rig, survey),
        *or_ok(target, "arm target", f"a controller listens on {arm.target_topic}"),
        *_controller(rig, survey),
        *(_arm_joints(rig, survey) if arm.joints else ()),
        *(_wrench(rig, survey, arm.wrench_topic) if arm.wrench_topic else ()),
        *_width(rig, survey),
        *or_ok(_gripper_command(rig, survey), "gripper", f"it listens on {gripper.command}"),
        *(_teleop(rig, survey) if rig.deadman else ()),
    ]


def _pose(rig: Rig, survey: Survey) -> list[Finding]:
    subject, topic = "arm pose", rig.arm.pose_topic
    if missing := absence(survey, subject, topic, POSE_TYPES, "arm.pose_topic"):
        return [missing]
    heard = survey.heard[topic]
    findings = _timing(rig, survey, subject, heard, "state_s")
    if problem := rig.arm.frames.problem(*heard.newest):
        return [*findings, from_message("fault", subject, problem)]
    position = rig.arm.frames.tool_from_report(heard.newest[0]).position
    where = "the tool is at ({:.3f}, {:.3f}, {:.3f}) m".format(*position)
    if rig.workspace and (outside_m := rig.workspace.distance_m(position)) > 0.005:
        problem = f"{where}, {outside_m * 100:.0f} cm outside the workspace"
        fix = "Guide it in by hand. If it is inside, correct the arm's frames and offsets"
        findings.append(fault(subject, problem, fix))
    return or_ok(findings, subject, f"{pace(heard)}; {where} in {rig.arm.base_frame}")


def _controller(rig: Rig, survey: Survey) -> Iterator[Finding]:
    """The gate's own checks before it arms."""
    arm, report = rig.arm, survey.controller
    if report is None:
        return
    if problem := report.fault(arm):
        yield from_message("fault", "controller", problem)
    elif active := report.active(arm):
        yield Finding("ok", "controller", f"{active[0]} is active")
    newest = survey.heard[arm.pose_topic].newest
    if report.missing or newest is None or arm.frames.problem(*newest):
        return
    if problem := link_fault(arm, arm.frames.tool_from_report(newest[0]), survey.link_pose):
        yield from_message("fault", "arm frames", problem)
    elif survey.link_pose:
        yield Finding("ok", "arm frames", f"the reported pose agrees with {commanded_link(arm)}")


def _arm_joints(rig: Rig, survey: Survey) -> list[Finding]:
    subject, topic, names = "arm joints", rig.arm.joint_states_topic, rig.arm.joints
    if missing := absence(survey, subject, topic, JOINTS, "arm.joint_states_topic"):
        return [missing]
    known = survey.joints[topic]
    if absent := [name for name in names if name not in known]:
        fix = f"Correct arm.joints. {suggestion(absent[0], known)}"
        return [fault(subject, f"{topic} has no position for {', '.join(absent)}", fix)]
    heard = known[names[0]]
    return or_ok(_timing(rig, survey, subject, heard, "state_s"), subject, pace(heard))


def _width(rig: Rig, survey: Survey) -> list[Finding]:
    subject, gripper, topic = "gripper width", rig.gripper, rig.gripper.joint_states_topic
    if missing := absence(survey, subject, topic, JOINTS, "gripper.joint_states_topic"):
        return [missing]
    if (heard := survey.joints[topic].get(gripper.joint)) is None:
        fix = f"Correct gripper.joint. {suggestion(gripper.joint, survey.joints[topic])}"
        return [fault(subject, f"{topic} has no position for {gripper.joint}", fix)]
    findings = _timing(rig, survey, subject, heard, "gripper_s")
    width_m = gripper.width_m(heard.newest)
    if problem := gripper.problem(heard.newest):
        findings.append(from_message("fault", subject, f"the joint {problem}"))
    return or_ok(findings, subject, f"{pace(heard)}; open by {width_m * 1000:.0f} mm")


def _wrench(rig: Rig, survey: Survey, topic: str) -> list[Finding]:
    subject, kind = "wrench", "geometry_msgs/msg/WrenchStamped"
    if missing := absence(survey, subject, topic, kind, "arm.wrench_topic"):
        return [missing]
    force_n, torque_nm = survey.heard[topic].newest
    load = f"{force_n:.0f} N and {torque_nm:.1f} Nm"
    if force_n <= rig.limits.max_force_n and torque_nm <= rig.limits.max_torque_nm:
        return [Finding("ok", subject, load)]
    return [
        fault(subject, f"{load} already pass the limits", "Set the payload and zero the sensor")
    ]


def _command_topic(
    survey: Survey, subject: str, topic: str, kind: str, key: str
) -> Iterator[Finding]:
    nodes = [peer.node for peer in survey.publishers.get(topic, [])]
    if len(nodes) > 1 or any(not node.endswith("/gate") for node in nodes):
        problem = f"{topic} is published by {' and '.join(nodes)}"
        yield fault(subject, problem, "Stop every publisher but one gate")
    listeners = survey.subscribers.get(topic, [])
    fitting = [peer for peer in listeners if peer.kind == kind]
    if not listeners:
        fix = f"Start and activate its controller, or correct {key}"
        yield fault(subject, f"nothing listens on {topic}", fix)
    elif not fitting:
        problem = f"{listeners[0].node} takes {listeners[0].kind} on {topic}, not {kind}"
        yield fault(subject, problem, f"Set {key} to a topic of that type")
    elif all(peer.latched for peer in fitting):
        problem = f"{fitting[0].node} asks for transient-local messages, so it would get none"
        yield fault(subject, problem, "Set its subscription's durability to volatile")


def _gripper_command(rig: Rig, survey: Survey) -> Iterator[Finding]:
    name, interface = rig.gripper.command, rig.gripper.interface
    if interface == "topic":
        yield from _command_topic(survey, "gripper", name, JOINTS, "gripper.command")
        return
    kinds = [peer.kind for peer in survey.publishers.get(feedback_topic(name), [])]
    if not kinds:
        fix = "Start the gripper's driver, or correct gripper.command"
        yield fault("gripper", f"no action is offered at {name}", fix)
    elif _GRIPPER_FEEDBACK[interface] not in kinds:
        fitting = [one for one, kind in _GRIPPER_FEEDBACK.items() if kind in kinds]
        fix = f"Set gripper.interface to {fitting[0]}" if fitting else "Correct gripper.command"
        offered = kinds[0].removesuffix("_FeedbackMessage")
        yield fault("gripper", f"the action at {name} is a {offered}", fix)


def _teleop(rig: Rig, survey: Survey) -> Iterator[Finding]:
    if not survey.publishers.get(rig.teleop.topic):
        problem = f"nothing publishes {rig.teleop.topic}, so the dead-man cannot be held"
        yield warning("teleop", problem, f"Start the {rig.teleop.device}'s node before you drive")


def _timing(rig: Rig, survey: Survey, subject: str, heard: MessageLog, key: str) -> list[Finding]:
    """In lockstep, time stands still until the arm is driven."""
    return [] if survey.lockstep else list(timing(rig, subject, heard, key))
