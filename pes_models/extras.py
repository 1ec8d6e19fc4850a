"""Refuses work whose optional packages are missing, with the command that installs them.

The package is on no index, so the command names the place that this copy came from.
"""

import importlib.metadata
import importlib.util
import json
import shlex
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.requirements import Requirement

from pes_models.errors import InputError

_NAME = "perception_stitching"
_ROOT = Path(__file__).resolve().parents[1]


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Refuse `purpose` ("Reading a bag") unless these top-level modules exist. It imports none."""
    require_extras(purpose, {extra: modules})


def require_extras(purpose: str, modules: Mapping[str, Iterable[str]]) -> None:
    """Refuse `purpose` unless each extra's modules exist, with one command for all missing."""
    find = importlib.util.find_spec
    if missing := [extra for extra, names in modules.items() if not all(map(find, names))]:
        named = " and ".join(f"the `{extra}` extra" for extra in missing)
        raise InputError(f"{purpose} needs {named}. Run `{install_command(*missing)}`.")


def install_command(*extras: str) -> str:
    """A shell command that adds these extras to the running Python, from any folder."""
    if importlib.util.find_spec("pip"):
        installer = [sys.executable, "-m", "pip", "install"]
    else:
        installer = ["uv", "pip", "install", "--python", sys.executable]
    return shlex.join([*installer, *_arguments(extras)])


def _arguments(extras: tuple[str, ...]) -> list[str]:
    chosen = f"[{','.join(extras)}]"
    if (_ROOT / "setup.py").is_file() and (_ROOT / "package.xml").is_file():
        return [*_constraints(_ROOT), "-e", f"{_ROOT}{chosen}"]
    installed = importlib.metadata.distribution(_NAME)
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    url = origin.get("url", "")
    path = Path(unquote(urlsplit(url).path))
    if not url or (url.startswith("file:") and not path.exists()):
        # colcon records no origin, and a wheel may have been deleted.
        return _requirements(installed, extras)
    if "dir_info" in origin:
        return [*_constraints(path), f"{path}{chosen}"]
    if repository := origin.get("vcs_info"):
        # The pip that comes with Python 3.11 refuses a requirement whose git URL has no host.
        url = url.replace("file:///", "file://localhost/", 1)
        url = f"{repository['vcs']}+{url}@{repository['commit_id']}"
    return [f"{_NAME}{chosen} @ {url}"]


def _constraints(checkout: Path) -> list[str]:
    file = checkout / "constraints.txt"
    return ["-c", str(file)] if file.is_file() else []


def _requirements(installed: importlib.metadata.Distribution, extras: tuple[str, ...]) -> list[str]:
    return [
        str(one).partition(";")[0].strip()
        for one in map(Requirement, installed.requires or ())
        if one.marker and any(one.marker.evaluate({"extra": extra}) for extra in extras)
    ]
