"""Sets values in a YAML file that a person wrote, and leaves every other character alone.

A library that loads and dumps again would reflow the file, and might respell `012345670123`.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

Sections = Mapping[str, Mapping[str, Any]]


def with_sections(source: bytes, sections: Sections) -> bytes:
    """`source` with these top-level sections set, in its own encoding and line ends."""
    encoding = yaml.reader.Reader(source).encoding
    text = source.decode(encoding)
    root = yaml.compose(text, Loader=yaml.SafeLoader)
    assert isinstance(root, yaml.MappingNode), "the caller has read this file"
    edits = list(_replacements(root, sections))
    present = {key.value for key, _ in root.value}
    added = [f"{name}: {_flow(own)}" for name, own in sections.items() if name not in present]
    if root.flow_style:
        at = root.start_mark.index + 1
        edits.append((at, at, "".join(f"{entry}, " for entry in added)))
    elif added:
        at, newline = root.end_mark.index, "\r\n" if "\r\n" in text else "\n"
        lines = [" " * root.start_mark.column + entry + newline for entry in added]
        edits.append((at, at, "".join(lines if text[:at].endswith("\n") else [newline, *lines])))
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text.encode(encoding)


def _replacements(mapping: yaml.Node, values: Mapping[str, Any]) -> Iterator[tuple[int, int, str]]:
    """Each replaces as little as it can, so that the comments inside a section stay too."""
    for key, node in mapping.value:
        if (new := values.get(key.value)) is None:
            continue
        if isinstance(node, yaml.MappingNode) and {one.value for one, _ in node.value} == {*new}:
            yield from _replacements(node, new)
        else:
            yield key.end_mark.index, _end(node), f": {_flow(new)}"


def _end(node: yaml.Node) -> int:
    """A block's own end mark lies past the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _end(last[1] if isinstance(node, yaml.MappingNode) else last)
    return node.end_mark.index


def _flow(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_flow(one)}" for key, one in value.items()) + "}"
    return json.dumps(value)
