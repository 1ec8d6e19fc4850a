"""Checks values against the parameters that a running node declares."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError
from rcl_interfaces.msg import ParameterDescriptor, ParameterType
from rcl_interfaces.srv import DescribeParameters, ListParameters

from pes_models.errors import InputError, require_choice
from pes_ros.nodes.clients.remote import Remote

_TYPES: dict[int, Any] = {
    ParameterType.PARAMETER_BOOL: bool,
    ParameterType.PARAMETER_INTEGER: Annotated[int, Field(ge=-(2**63), lt=2**63)],
    ParameterType.PARAMETER_DOUBLE: float,
    ParameterType.PARAMETER_STRING: str,
    ParameterType.PARAMETER_STRING_ARRAY: list[str],
}


def typed_values(remote: Remote, node: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Each value in its parameter's type. One that cannot be set raises InputError."""
    listed = remote.request(ListParameters, f"{node}/list_parameters", ListParameters.Request())
    names = [require_choice("parameter", name, listed.result.names) for name in values]
    request = DescribeParameters.Request(names=names)
    described = remote.request(DescribeParameters, f"{node}/describe_parameters", request)
    return {one.name: _typed(values[one.name], one) for one in described.descriptors}


def _typed(value: Any, parameter: ParameterDescriptor) -> Any:
    name = parameter.name
    if parameter.read_only:
        raise InputError(
            f"'{name}' is fixed while the node runs. Start the scenario again with it."
        )
    if parameter.type not in _TYPES:
        raise InputError(f"'{name}' is no text, number or flag. Set it with `ros2 param set`.")
    value = str(value) if isinstance(value, Path) else value
    if parameter.type == ParameterType.PARAMETER_STRING_ARRAY and isinstance(value, str):
        value = value.split(",")
    try:
        return TypeAdapter(_TYPES[parameter.type]).validate_python(value)
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise InputError(f"{name}:= is wrong. {cause}. {parameter.description}") from None
