"""What a file says about the robosuite environment that made it. No simulator is needed."""

import xml.etree.ElementTree as ET
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pes_models.exchange.importer import FieldError, ImportOptions, reading
from pes_models.files.json_file import parse_json
from pes_models.robot.geometry import Pose

ROBOSUITE_TYPE = 1
"""robomimic's number for such an environment."""

_AT_TABLE_M = (-0.56, 0.0, 0.912)
ENVIRONMENTS = {
    "lift": ("Lift", _AT_TABLE_M),
    "stack": ("Stack", _AT_TABLE_M),
    "can": ("PickPlaceCan", (-0.5, -0.1, 0.912)),
    "door": ("Door", _AT_TABLE_M),
}
"""By task, robosuite's name and where the robot's base stands in its world frame."""

HAND_FROM_SITE = Pose().moved((0, 0, 0), (0, 0, -np.pi / 2))
"""`robot0_eef_quat` is the hand's orientation, though `robot0_eef_pos` is the grip site's."""

PANDA_PADS_M = 0.001
"""By this much the pads of the Panda's fingers are nearer each other than its joints say."""


@dataclass(frozen=True)
class Environment:
    """The environment that a file names. `robot` is None unless robosuite made the file.

    Attributes:
        known: The task, the rate, and what the controller makes of an action.
        doubt: Why the actions are no pose commands, if they are not.
        upside_down: Whether the images are stored as OpenGL gives them, with the last row first.
        observed_after: Whether a row holds what was seen after its action, and not before it.
    """

    name: str = ""
    robot: str | None = None
    version: str = ""
    base_m: tuple[float, float, float] = (0.0, 0.0, 0.0)
    known: ImportOptions = field(default_factory=ImportOptions)
    doubt: str | None = None
    targets_in_base: bool = False
    upside_down: bool = False
    observed_after: bool = False

    @property
    def keeps_orientation(self) -> bool:
        """Up to 1.4, an action that does not turn keeps the last target's orientation."""
        return bool(self.robot) and self.version < "1.5"


def read_environment(attributes: Mapping[str, Any]) -> Environment:
    """The environment in `data`'s attributes: robomimic's `env_args`, or robosuite's `env_info`."""
    if "env_args" in attributes:
        with reading("env_args"):
            meta = parse_json(attributes["env_args"])
            name, settings = str(meta.get("env_name", "")), meta.get("env_kwargs") or {}
            if meta.get("type") == ROBOSUITE_TYPE:
                # Only LIBERO's script for making datasets writes this attribute.
                convention = attributes.get("macros_image_convention")
                return replace(
                    _robosuite(name, meta.get("env_version"), settings),
                    upside_down=convention in ("opengl", b"opengl"),
                    observed_after=convention is not None,
                )
            known = ImportOptions(task=name or None, rate_hz=_rate_hz(settings, None))
            return Environment(name, known=known)
    if "env_info" in attributes:
        with reading("env_info"):
            settings = parse_json(attributes["env_info"])
            return _robosuite(settings["env_name"], attributes["repository_version"], settings)
    return Environment()


def model_vector(
    model: ET.Element, tag: str, name: str, attribute: str, default: str = "0 0 0"
) -> list[float]:
    """An attribute of the named element, with as many numbers as `default`."""
    element = model.find(f".//{tag}[@name='{name}']")
    if element is None:
        raise FieldError("model_file", f"has no {tag} '{name}'")
    with reading("model_file"):
        values = [float(word) for word in element.get(attribute, default).split()]
    if len(values) != len(default.split()) or not np.isfinite(values).all():
        raise FieldError("model_file", f"has {values} as the {attribute} of '{name}'")
    return values


def _robosuite(name: str, version: str | bytes | None, settings: dict[str, Any]) -> Environment:
    config = settings.get("controller_configs") or {}
    config = config[0] if isinstance(config, list) else config
    nested = "body_parts" in config
    version = version or ("1.5" if nested else "1.4")
    version = version.decode() if isinstance(version, bytes) else str(version)
    # 1.4's controller settings are flat, and 1.5's are nested by body part.
    for key in ("body_parts", "arms", "right"):
        config = config.get(key, config)
    task = next((task for task, (own, _) in ENVIRONMENTS.items() if own == name), name)
    known, doubt = _commands(config)
    basics = ImportOptions(task=task, rate_hz=_rate_hz(settings, 20.0), gripper=(-1.0, 1.0))
    return Environment(
        name=name,
        robot="+".join(np.atleast_1d(settings.get("robots", "Panda"))),
        version=".".join(version.split(".")[:2]),
        base_m=ENVIRONMENTS[task][1] if task in ENVIRONMENTS else (0.0, 0.0, 0.0),
        known=known.over(basics),
        doubt=doubt,
        targets_in_base=config.get("input_ref_frame", "base" if nested else "world") == "base",
    )


def _commands(config: dict[str, Any]) -> tuple[ImportOptions, str | None]:
    kind = config.get("type", "OSC_POSE")
    if config.get("impedance_mode", "fixed") != "fixed":
        kind = f"variable-impedance {kind}"
    if kind != "OSC_POSE":
        return ImportOptions(), f"The actions are for the {kind} controller, and are no poses."
    if not config.get("control_delta", True) or config.get("input_type", "delta") != "delta":
        return ImportOptions(actions="absolute"), None
    high = np.broadcast_to(config.get("output_max", [0.05] * 3 + [0.5] * 3), 6)
    unit_input = np.all(np.equal(config.get("input_max", 1), 1)) and np.all(
        np.equal(config.get("input_min", -1), -1)
    )
    symmetric = np.allclose(config.get("output_min", -high), -high)
    if not (unit_input and symmetric and high.min() > 0) or np.ptp(high[:3]) or np.ptp(high[3:]):
        return ImportOptions(), "The controller scales its axes or directions differently."
    scale = (float(high[0]), float(high[3]))
    return ImportOptions(actions="delta", action_scale=scale, reference="measured"), None


def _rate_hz(settings: dict[str, Any], default: float | None) -> float | None:
    rate_hz = settings.get("control_freq", default)
    if rate_hz is not None and not 0 < rate_hz < np.inf:
        raise ValueError(f"control_freq is {rate_hz}")
    return rate_hz
