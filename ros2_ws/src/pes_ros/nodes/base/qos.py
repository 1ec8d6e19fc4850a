"""Quality of service."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

EVENTS = QoSProfile(depth=100)
LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LATEST = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""For publishers of a state. With more depth, a late subscriber would hear old values first."""


def sensor_qos(lockstep: bool, reliable: bool = False) -> QoSProfile:
    """The QoS of sensor subscribers.

    Best effort hears every publisher; lockstep must lose nothing.
    """
    if lockstep:
        return EVENTS
    policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=2, reliability=policy)


def sensor_publisher_qos(lockstep: bool) -> QoSProfile:
    """The QoS of sensor publishers. Reliable serves every subscriber."""
    return EVENTS if lockstep else QoSProfile(depth=2)
