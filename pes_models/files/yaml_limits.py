"""Refuses a YAML file that is too large or too deep, counting what its aliases stand for."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from pes_models.errors import InputError
from pes_models.files.lfs import require_fetched
from pes_models.files.limits import MAX_YAML_BYTES, MAX_YAML_DEPTH, MAX_YAML_VALUES

_REMEDY = "Check that it is the right file."


@dataclass(frozen=True)
class _Size:
    values: int = 1
    characters: int = 0
    depth: int = 0

    def holding(self, item: "_Size") -> "_Size":
        depth = max(self.depth, item.depth + 1)
        return _Size(self.values + item.values, self.characters + item.characters, depth)


def read_yaml(path: Path) -> bytes:
    """A YAML file's bytes, if it is within the limit on size."""
    require_fetched(path)
    require_yaml_size(path.stat().st_size, path)
    return path.read_bytes()


def require_yaml_size(count: int, path: Path) -> None:
    if count > MAX_YAML_BYTES:
        raise InputError(f"{path} is larger than {MAX_YAML_BYTES >> 20} MiB. {_REMEDY}")


def require_bounded(content: bytes, path: Path) -> None:
    """Measure the first document without building it. Bad syntax raises `yaml.YAMLError`."""
    named: dict[str | None, _Size] = {}
    unclosed: list[tuple[str | None, _Size]] = []
    for event in yaml.parse(content, Loader=yaml.BaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, _Size()))
            _require_within(_Size(depth=len(unclosed)), path)
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, size = unclosed.pop()
        elif isinstance(event, yaml.ScalarEvent):
            anchor, size = event.anchor, _Size(characters=len(event.value))
        elif isinstance(event, yaml.AliasEvent):
            if any(event.anchor == name for name, _ in unclosed):
                raise InputError(f"{path}: the alias *{event.anchor} lies within itself. {_REMEDY}")
            anchor, size = None, named.get(event.anchor, _Size())
        else:
            continue
        if not unclosed:
            return
        named[anchor] = size
        name, parent = unclosed.pop()
        unclosed.append((name, parent.holding(size)))
        _require_within(unclosed[-1][1], path)


def _require_within(size: _Size, path: Path) -> None:
    if size.depth > MAX_YAML_DEPTH:
        raise InputError(f"{path} is nested more than {MAX_YAML_DEPTH} levels deep. {_REMEDY}")
    if size.values > MAX_YAML_VALUES or size.characters > MAX_YAML_BYTES:
        raise InputError(
            f"{path} has over {MAX_YAML_VALUES:,} values or {MAX_YAML_BYTES >> 20} MiB of text, "
            f"counting what its aliases stand for. {_REMEDY}"
        )
