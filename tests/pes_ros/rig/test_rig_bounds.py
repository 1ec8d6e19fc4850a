"""Every number in a rig has a range, and a slip of units is refused wherever a rig is loaded."""

import dataclasses
import math
import typing

import pytest
import yaml
from pydantic import BaseModel, TypeAdapter, ValidationError

from pes_models.errors import InputError
from pes_ros.rig.loading import load_rig, rig_path
from pes_ros.rig.schema import Rig

LEAST = "cameras: [{name: front}]\n"
BOX_MM = "workspace: {min_m: [300, -250, 20], max_m: [700, 250, 450]}"
BOX_CM = "workspace: {min_m: [30, -25, 2], max_m: [70, 25, 45]}"


def saved(folder, text):
    path = folder / "rig.yaml"
    path.write_text(LEAST + text)
    return path


def numeric_keys(section, at=""):
    """Each key that holds numbers, with its type, and how many it holds if it is a vector."""
    for name, hint in typing.get_type_hints(section, include_extras=True).items():
        if issubclass(section, BaseModel):
            if name not in section.model_fields:
                continue
            hint = section.model_fields[name].rebuild_annotation()
        parts = list(plain_types(hint))
        for part in parts:
            if dataclasses.is_dataclass(part) or issubclass(part, BaseModel):
                yield from numeric_keys(part, f"{at}{name}.")
        if count := sum(part in (int, float) for part in parts):
            yield f"{at}{name}", hint, count


def plain_types(hint):
    if typing.get_origin(hint) is typing.Annotated:
        yield from plain_types(hint.__origin__)
    elif typing.get_args(hint):
        for inner in typing.get_args(hint):
            yield from plain_types(inner)
    elif isinstance(hint, type):
        yield hint


def takes(hint, value):
    try:
        TypeAdapter(hint).validate_python(value)
    except ValidationError:
        return False
    return True


def test_no_number_in_a_rig_is_without_bounds():
    keys = list(numeric_keys(Rig))
    assert {"cameras.crop", "teleop.axes.x.scale", "replay.lift_m"} < {key for key, *_ in keys}
    unbounded = {
        key
        for key, hint, count in keys
        for wild in (10**7, -(10**7), math.inf, math.nan)
        for place in range(count)
        if takes(hint, wild if count == 1 else [wild if n == place else 1 for n in range(count)])
    }
    # Their validator holds them to a length of 1, as the next test shows.
    assert {key for key in unbounded if not key.endswith("quaternion_xyzw")} == set()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("timeouts: {deadman_s: 200}", "deadman_s: 200 .* 0.01 to 1 s.*milliseconds, write 0.2$"),
        ("timeouts: {deadman_s: 3}", "timeouts.deadman_s: 3 is outside"),
        ("timeouts: {camera_s: 150}", "milliseconds, write 0.15"),
        ("limits: {max_speed_m_s: 250}", "max_speed_m_s: 250 .* 2 m/s.*mm/s, write 0.25"),
        ("limits: {max_speed_m_s: 4}", "max_speed_m_s: 4 .*cm/s, write 0.04"),
        ("limits: {max_turn_rad_s: 60}", "degrees a second, write 1.047"),
        ("limits: {max_turn_rad_s: 30}", "degrees a second, write 0.5236"),
        ("limits: {max_lead_m: 8}", "centimetres, write 0.08"),
        ("limits: {max_lead_m: .inf}", "max_lead_m: .*0.001 to 0.3 m.*found '.inf'"),
        ("limits: {max_force_n: nan}", "max_force_n: .*1 to 300 N.*found 'nan'"),
        ("limits: {homing_speed_m_s: 5 cm/s}", "no unit .found '5 cm/s'"),
        ("limits: {max_speed_m_s: }", "0.001 to 2 m/s.*found nothing"),
        (BOX_MM, r"workspace.min_m: .*millimetres, write \[0.3, -0.25, 0.02\]"),
        (BOX_CM, r"workspace.max_m: .*centimetres, write \[0.7, 0.25, 0.45\]"),
        ("home: {position_m: [450, 0, 300], quaternion_xyzw: [1, 0, 0, 0]}", "home.position_m"),
        ("home: {position_m: [0, 0, 0], quaternion_xyzw: [180, 0, 0, 0]}", "length 1"),
        ("home: {position_m: [0, 0, 0], quaternion_xyzw: [nan, 0, 0, 0]}", "finite"),
        ("arm: {measured_to_tool: {position_m: [0, 0, 1.45]}}", "measured_to_tool.position_m"),
        ("gripper: {max_width_m: 85}", "millimetres, write 0.085"),
        ("actions: {position_scale_m: 1.25}", "centimetres, write 0.0125"),
        ("actions: {rate_hz: 0.05}", "seconds, write 20"),
        ("teleop: {turn_rad_s: 35}", "teleop.turn_rad_s.*degrees"),
        ("teleop: {axes: {x: {axis: 1, scale: 50}}}", "percent, write 0.5"),
        ("replay: {approach_speed_m_s: 50}", "replay.approach_speed_m_s.*mm/s, write 0.05"),
        ("sim: {delay_s: 100}", "milliseconds, write 0.1"),
        ("simulated: true\nlimits: {max_turn_rad_s: 60}", "max_turn_rad_s: 60"),
        ("network: {discovery: loopback}\nlimits: {max_speed_m_s: 4}", "max_speed_m_s: 4"),
    ],
)
@pytest.mark.parametrize("sim", [False, True])
def test_a_slip_is_refused_with_its_line_its_range_and_what_it_meant(tmp_path, text, message, sim):
    with pytest.raises(InputError, match=f"line {2 + text.count(chr(10))}: .*{message}"):
        load_rig(saved(tmp_path, text), sim)


def test_every_command_refuses_a_slip(pes, tmp_path):
    rig, out = saved(tmp_path, "timeouts: {deadman_s: 200}"), tmp_path / "out"
    for command in [
        ("doctor", rig, "--offline"),
        ("teach", rig),
        ("jog", rig),
        ("call", "gate/arm", "--rig", rig),
        ("up", "sim", f"rig:={rig}"),
        ("up", "record", f"rig:={rig}", f"out:={out}"),
    ]:
        assert "write 0.2" in pes.refused(*command)


def test_the_simulators_loose_limits_cannot_be_carried_over_to_hardware(tmp_path):
    values = yaml.safe_load(rig_path("sim").read_text()) | {"simulated": False}
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump(values))
    with pytest.raises(InputError, match=r"(?s)max_speed_m_s: 4 .*max_turn_rad_s: 40 "):
        load_rig(tmp_path / "rig.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "limits: {max_speed_m_s: 1.7, max_turn_rad_s: 3.14, max_acceleration_m_s2: 13}",
        "limits: {max_speed_m_s: 0.01, max_lead_m: 0.005, max_force_n: 5, homing_lift_m: 0}",
        "timeouts: {deadman_s: 1, state_s: 0.02, camera_s: 2, clock_skew_s: 5}",
        "workspace: {min_m: [-1.9, -1.9, -0.8], max_m: [1.9, 1.9, 2.1]}",
        "gripper: {open_position: 0, closed_position: 255, max_width_m: 0.14, force_n: 235}",
        "teleop: {dead_zone: 0, axes: {x: {axis: 1, scale: -1}}}",
    ],
)
def test_a_fast_a_timid_or_a_large_arm_is_no_slip(tmp_path, text):
    ((section, values),) = yaml.safe_load(text).items()
    loaded = load_rig(saved(tmp_path, text)).model_dump(mode="json")[section]
    assert all(loaded[key] == value for key, value in values.items() if key != "axes")
