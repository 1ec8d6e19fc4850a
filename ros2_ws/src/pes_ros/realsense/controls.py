"""Fixes a colour sensor's exposure, gain and white balance at the rig's values."""

from typing import Any

from pes_models.errors import InputError
from pes_ros.realsense.sdk import load_sdk
from pes_ros.rig.camera import RigCamera

# A separate colour sensor (D415, D435, D455) counts exposure in UVC's steps of 100 us, up to
# 10,000. A D405's colour comes from the depth sensor, which counts microseconds, up to 165,000.
_UVC_STEP_US = 100.0
_UVC_MOST_STEPS = 10_000


def fix_controls(sensor: Any, camera: RigCamera) -> list[str]:
    """Set the controls, and give the rig keys that this sensor has no control for."""
    option = load_sdk().option
    switches = {
        option.enable_auto_exposure: 0,
        option.enable_auto_white_balance: 0,
        # With this on, a dark scene lowers the frame rate.
        option.auto_exposure_priority: 0,
        option.global_time_enabled: 1,
    }
    for switch, state in switches.items():
        if sensor.supports(switch):
            sensor.set_option(switch, state)
    controls = {
        "exposure_us": option.exposure,
        "gain": option.gain,
        "white_balance_k": option.white_balance,
    }
    for key, control in controls.items():
        if sensor.supports(control):
            _set(sensor, control, camera, key)
    return [key for key, control in controls.items() if not sensor.supports(control)]


def _set(sensor: Any, control: Any, camera: RigCamera, key: str) -> None:
    span, wanted = sensor.get_option_range(control), getattr(camera, key)
    unit = _UVC_STEP_US if key == "exposure_us" and span.max <= _UVC_MOST_STEPS else 1.0
    if not span.min <= wanted / unit <= span.max:
        raise InputError(
            f"Camera '{camera.name}' cannot take {key}: {wanted:g}. Set it between "
            f"{span.min * unit:g} and {span.max * unit:g} in the rig."
        )
    # The SDK refuses a value that lies between two steps.
    step = span.step or 1.0
    sensor.set_option(control, span.min + round((wanted / unit - span.min) / step) * step)
