"""Reads a YAML file that a person edited into a typed model, with errors that name the line."""

import dataclasses
import typing
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from pes_models.errors import InputError, suggestion
from pes_models.files.yaml_limits import read_yaml, require_bounded

Model = TypeVar("Model", bound=BaseModel)
Location = tuple[str | int, ...]


def read_model(path: Path, model: type[Model]) -> Model:
    """Read a YAML file into `model`.

    Scalars reach the model as text, so its types decide what `0123` or `1e-2` means.
    """
    lines: dict[Location, int] = {}
    values = _plain(_compose(path), (), lines, path)
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = [_describe(problem, model, lines, path) for problem in error.errors()]
        raise InputError("\n".join(problems)) from None


def _compose(path: Path) -> yaml.Node:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    content = read_yaml(path)
    try:
        require_bounded(content, path)
        root = yaml.compose(content, Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        raise InputError(describe_syntax(error, path)) from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not UTF-8 text. Save it as that.") from None
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path} must hold `key: value` lines.")
    return root


def describe_syntax(error: yaml.MarkedYAMLError, path: Path) -> str:
    """The message for a syntax error.

    The mistake often lies where the construct began, not where the parser gave up.
    """
    marks = [mark for mark in (error.context_mark, error.problem_mark) if mark]
    lines = " or ".join(map(str, sorted({mark.line + 1 for mark in marks})))
    return (
        f"{path}, line {lines}: not valid YAML: {error.problem}. Check the brackets and quotes, "
        "and use only plain spaces: no tabs, and no no-break spaces from a web page."
    )


def _plain(node: yaml.Node, at: Location, lines: dict[Location, int], path: Path) -> Any:
    lines.setdefault(at, node.start_mark.line + 1)
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, (*at, index), lines, path) for index, item in enumerate(node.value)]
    if not isinstance(node, yaml.MappingNode):
        return None if node.tag.endswith(":null") else node.value.strip()
    mapping = {}
    for key_node, value in node.value:
        key, line = str(key_node.value), key_node.start_mark.line + 1
        inside = (*at, key)
        if key in mapping:
            raise InputError(
                f"{path}, line {line}: duplicate key '{key}', first set on line "
                f"{lines[inside]}. Keep one."
            )
        lines[inside] = line
        mapping[key] = _plain(value, inside, lines, path)
    return mapping


def _describe(problem: Any, model: type, lines: dict[Location, int], path: Path) -> str:
    at = tuple(problem["loc"])
    line = next(lines[at[:length]] for length in range(len(at), -1, -1) if at[:length] in lines)
    if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        valid = _fields_at(model, at[:-1])
        return f"{path}, line {line}: unknown key '{at[-1]}'. {suggestion(at[-1], valid)}"
    message = problem["msg"].removeprefix("Value error, ")
    if isinstance(problem["input"], str):
        message += f" (found '{problem['input']}')"
    return f"{path}, line {line}: {'.'.join(map(str, at)) or 'the file'}: {message}"


def _fields_at(kind: Any, at: Location) -> list[str]:
    """The keys of the section at this place, looking through lists and optional sections."""
    while not (dataclasses.is_dataclass(kind) or hasattr(kind, "model_fields")):
        kind = typing.get_args(kind)[0]
    if dataclasses.is_dataclass(kind):
        fields = typing.get_type_hints(kind)
    else:
        fields = {name: field.annotation for name, field in kind.model_fields.items()}
    keys = tuple(key for key in at if isinstance(key, str))
    return _fields_at(fields[keys[0]], keys[1:]) if keys else list(fields)
