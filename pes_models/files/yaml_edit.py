"""Sets values in a YAML file that a person wrote, and leaves every other character alone.

A library that loads and dumps again would reflow the file, and might respell `012345670123`.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import yaml

Sections = Mapping[str, Mapping[str, Any]]
_Edit = tuple[int, int, str]
"""Where a piece of text starts and ends, and what takes its place."""


def with_sections(source: bytes, sections: Sections) -> bytes:
    """`source` with these top-level sections set, in its own encoding and line ends."""
    text, root = _composed(source)
    edits = list(_replacements(root, sections))
    present = {key.value for key, _ in root.value}
    added = [f"{name}: {_flow(own)}" for name, own in sections.items() if name not in present]
    if root.flow_style:
        at = root.start_mark.index + 1
        edits.append((at, at, "".join(f"{entry}, " for entry in added)))
    elif added:
        at, newline = root.end_mark.index, _newline(text)
        lines = [" " * root.start_mark.column + entry + newline for entry in added]
        edits.append((at, at, "".join(lines if text[:at].endswith("\n") else [newline, *lines])))
    return _edited(source, text, edits)


def with_entry(source: bytes, at: Sequence[str | int], key: str, value: Any) -> bytes:
    """`source` with one key set, in the mapping to which the keys and indices in `at` lead."""
    text, mapping = _composed(source)
    for step in at:
        named = isinstance(step, str)
        mapping = ({k.value: v for k, v in mapping.value} if named else mapping.value)[step]
    if any(one.value == key for one, _ in mapping.value):
        return _edited(source, text, _replacements(mapping, {key: value}))
    # An alias has the marks of its anchor, which lies before it.
    end = max(max(_end(node), one.end_mark.index) for one, node in mapping.value)
    entry = f"{key}: {_flow(value)}"
    if mapping.flow_style:
        return _edited(source, text, [(end, end, f", {entry}")])
    end += len(re.split(r"[\r\n]", text[end:], maxsplit=1)[0])
    indent = " " * mapping.value[0][0].start_mark.column
    return _edited(source, text, [(end, end, _newline(text) + indent + entry)])


def _composed(source: bytes) -> tuple[str, yaml.MappingNode]:
    text = source.decode(yaml.reader.Reader(source).encoding)
    root = yaml.compose(text, Loader=yaml.SafeLoader)
    assert isinstance(root, yaml.MappingNode), "the caller has read this file"
    return text, root


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _edited(source: bytes, text: str, edits: Iterable[_Edit]) -> bytes:
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text.encode(yaml.reader.Reader(source).encoding)


def _replacements(mapping: yaml.Node, values: Mapping[str, Any]) -> Iterator[_Edit]:
    """Each replaces as little as it can, so that the comments inside a section stay too."""
    for key, node in mapping.value:
        if key.value not in values:
            continue
        new, is_list = values[key.value], isinstance(node, yaml.SequenceNode)
        if isinstance(node, yaml.MappingNode) and {one.value for one, _ in node.value} == {*new}:
            yield from _replacements(node, new)
        elif is_list and len(node.value) == len(new or ()):
            for item, one in zip(node.value, new, strict=True):
                yield item.start_mark.index, item.end_mark.index, _flow(one)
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
