"""The folder that policies and agents are stored as: files, and a manifest with their checksums."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from pes_models.errors import InputError
from pes_models.files.foreign_folders import refuse_foreign
from pes_models.files.json_file import read_json
from pes_models.files.lfs import require_fetched
from pes_models.files.output import Output
from pes_models.files.output_kinds import AGENT, POLICY
from pes_models.files.staging import WriteError
from pes_models.files.storage import UNSAVED_FOLDER, cache_folder, require_version

FORMAT_VERSION = 1
MANIFEST_FILE = "manifest.json"
_MADE_BY = {"policy": "pes train", "agent": "pes rl train"}
_RUN_BY = {"policy": "pes eval", "agent": "pes rl eval"}

Description = TypeVar("Description")


def kind_of(path: Path) -> str:
    """`agent` or `policy`, which is also the answer for a folder that cannot be read."""
    try:
        return "agent" if read_json(path / MANIFEST_FILE)["kind"] == "agent" else "policy"
    except (OSError, ValueError, KeyError, TypeError):
        return "policy"


def read_description(path: Path, kind: str, schema: TypeAdapter[Description]) -> Description:
    """Read and verify the manifest of the folder `path`."""
    file, a_kind = path / MANIFEST_FILE, "an agent" if kind == "agent" else "a policy"
    if not file.is_file():
        refuse_foreign(path)
        raise InputError(
            f"{path} is not {a_kind} folder: it has no {MANIFEST_FILE}. "
            f"Make one with `{_MADE_BY[kind]}`."
        )
    try:
        content = read_json(file)
        require_version(content.get("format_version"), FORMAT_VERSION, file)
        claimed = content.pop("manifest_sha256")
    except (ValueError, KeyError, AttributeError) as error:
        raise _damaged(file) from error
    if claimed != digest(content):
        raise _damaged(file)
    if (found := kind_of(path)) != kind:
        raise InputError(
            f"{path} is not {a_kind}: `{_MADE_BY[found]}` made it. Run it with `{_RUN_BY[found]}`."
        )
    try:
        return schema.validate_python(content)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"{file} describes {a_kind} that this release cannot build "
            f"({'.'.join(map(str, fault['loc']))}: {fault['msg']}). Upgrade perception_stitching."
        ) from error


def read_verified(path: Path, name: str, checksums: Mapping[str, str]) -> bytes:
    """A file's content, if it matches its checksum."""
    file = Path(path) / name
    if not file.is_file():
        raise InputError(
            f"The {kind_of(file.parent)} file {file} is missing. Copy the whole folder."
        )
    content = file.read_bytes()
    if hashlib.sha256(content).hexdigest() != checksums.get(name):
        require_fetched(file)
        raise _damaged(file)
    return content


def write_folder(
    path: Path,
    description: Mapping[str, Any],
    files: Mapping[str, bytes],
    force: bool,
    *,
    rescue: bool = True,
) -> dict[str, str]:
    """Write a policy, or an agent if the description's `kind` says so. Returns the checksums.

    With `rescue`, one that cannot be written goes to the cache, and the error says where.
    """
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    manifest = {"format_version": FORMAT_VERSION, **description, "checksums": checksums}
    manifest["manifest_sha256"] = digest(manifest)
    kind = AGENT if description.get("kind") == "agent" else POLICY
    contents = {**files, MANIFEST_FILE: (json.dumps(manifest, indent=2) + "\n").encode()}
    try:
        _store(Output(path, kind, force), contents)
    except WriteError as error:
        if rescue:
            with suppress(OSError):
                kept = cache_folder(UNSAVED_FOLDER) / manifest["manifest_sha256"][:16]
                _store(Output(kept, kind, force=True), contents)
                error.rescue = f"The finished work is kept as {kept}: move it from there."
        raise
    return checksums


def digest(content: Mapping[str, Any]) -> str:
    """The SHA-256 of a manifest, whatever the order of its keys."""
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def _store(output: Output, contents: Mapping[str, bytes]) -> None:
    with output.writing() as temporary:
        temporary.mkdir()
        for name, content in contents.items():
            (temporary / name).write_bytes(content)


def _damaged(file: Path) -> InputError:
    kind = kind_of(file.parent)
    return InputError(
        f"The {kind} file {file} is damaged, truncated or edited: it does not match its checksum. "
        f"Restore it from a copy, or make the {kind} again."
    )
