"""The checks that every stream shares: is it there, of the right type, steady and on our clock."""

import statistics
from collections.abc import Iterator

import numpy as np

from pes_ros.control.commands import Instant
from pes_ros.doctor.findings import Finding, fault, from_message
from pes_ros.doctor.survey import MessageLog, Survey
from pes_ros.observation.stamps import StampWatch, clock_fault
from pes_ros.rig.schema import Rig


def absence(
    survey: Survey, subject: str, topic: str, kind: str | tuple[str, ...], key: str
) -> Finding | None:
    """Why nothing was heard on the topic that the rig's `key` names. `kind` may be several."""
    usable = (kind,) if isinstance(kind, str) else kind
    publishers = survey.publishers.get(topic, [])
    if not publishers:
        others = sorted(name for name, kinds in survey.topics.items() if set(usable) & set(kinds))
        hint = (
            f"Topics of that type: {', '.join(others)}"
            if others
            else "If it runs, compare ROS_DOMAIN_ID and the rig's network section"
        )
        fix = f"Start its driver, or correct {key}. {hint}"
        return fault(subject, f"nothing publishes {topic}", fix)
    if set(usable).isdisjoint(kinds := sorted({peer.kind for peer in publishers})):
        fix = f"Set {key} to a topic of that type"
        if "sensor_msgs/msg/CompressedImage" in kinds:
            fix = "Set compressed: true for this camera"
        return fault(subject, f"{topic} carries {', '.join(kinds)}, not {usable[0]}", fix)
    if problem := survey.problems.get(topic):
        return from_message("fault", subject, problem)
    if not survey.heard.get(topic, MessageLog()).stamps_s:
        fix = "Read that node's log. Between machines, open the firewall for DDS"
        return fault(subject, f"{publishers[0].node} offers {topic}, but nothing arrives", fix)
    return None


def timing(rig: Rig, subject: str, heard: MessageLog, timeout_key: str) -> Iterator[Finding]:
    """Check a stream's stamps and delays."""
    timeout_s = getattr(rig.timeouts, timeout_key)
    # The youngest message was least held up on its way, so it tells most of the sender's clock.
    if wrong := _stamp_fault(rig, heard, timeout_key) or clock_fault("it", min(heard.ages_s), rig):
        yield from_message("fault", subject, wrong)
    elif not heard.rate_hz:
        problem = "only one stamp was seen, so it counts as stale"
        yield fault(subject, problem, "Make its driver publish steadily, with new stamps")
    elif unsteady := _unsteady_stamps(heard, timeout_s):
        yield fault(subject, unsteady, "Make its driver stamp each message with ROS time")
    elif heard.longest_gap_s > timeout_s:
        yield fault(
            subject,
            f"it paused for {heard.longest_gap_s * 1000:.0f} ms, which would stop the arm",
            f"Raise its rate or lighten the machine's load, or raise timeouts.{timeout_key}",
        )
    elif (age_s := statistics.median(heard.ages_s)) > rig.timeouts.action_age_s:
        remedy = "Lighten the machine's load"
        if rig.network.spans_machines:
            remedy = "Synchronise the clocks (chrony)"
        yield fault(
            subject,
            f"it arrives {age_s * 1000:.0f} ms after its stamp, so actions would come too late",
            f"{remedy}, shorten the driver's queue, or correct its stamps",
        )


def _unsteady_stamps(heard: MessageLog, timeout_s: float) -> str | None:
    """Stamps that stand still or leap while the messages keep coming."""
    stamps_s = np.array(heard.stamps_s)
    arrivals_s = stamps_s + heard.ages_s
    _, firsts, groups = np.unique(stamps_s, return_index=True, return_inverse=True)
    if (repeated_s := (arrivals_s - arrivals_s[firsts[groups]]).max()) > timeout_s:
        return f"it repeated one stamp for {repeated_s * 1000:.0f} ms, which would stop the arm"
    if heard.longest_gap_s > np.diff(arrivals_s).max() + timeout_s:
        return f"its stamps jump by {heard.longest_gap_s:.2f} s"
    return None


def _stamp_fault(rig: Rig, heard: MessageLog, timeout_key: str) -> str | None:
    """The first that a running node would have stopped for."""
    watch = StampWatch("it", rig, one_sender=timeout_key != "gripper_s")
    for stamp_s, age_s in zip(heard.stamps_s, heard.ages_s, strict=True):
        now = Instant(stamp_s + age_s, stamp_s + age_s)
        watch.add(stamp_s, now)
        if found := watch.fault(now):
            return found
    return None


def pace(heard: MessageLog) -> str:
    """A stream's rate and age, in words."""
    return f"{heard.rate_hz:.1f} Hz, {statistics.median(heard.ages_s) * 1000:.0f} ms old on arrival"
