"""A foreign policy that is a Python object in this process."""

import importlib.util
import pkgutil
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pes_models.errors import InputError


class PythonLink:
    """Calls `model`, or else what `reference` names. A file is sought in `folder`."""

    name = "python"

    def __init__(self, reference: str, folder: Path, model: Any = None) -> None:
        self._reference, self._folder, self._model = reference, folder, model

    def open(self) -> Mapping[str, Any]:
        if self._model is None:
            with _blamed(f"Loading {self._reference}"):
                found = self._find()
                is_maker = isinstance(found, type) or (
                    callable(found) and not hasattr(found, "act")
                )
                self._model = found() if is_maker else found
        for method in ("reset", "act"):
            if not callable(getattr(self._model, method, None)):
                raise InputError(
                    f"The policy, a {type(self._model).__name__}, has no method `{method}`. It "
                    "needs reset() and act(observation)."
                )
        return {}

    def reset(self) -> None:
        with _blamed("The policy's reset"):
            self._model.reset()

    def infer(self, inputs: Mapping[str, Any]) -> Any:
        with _blamed("The policy's act"):
            return self._model.act(inputs)

    def fault(self) -> str | None:
        return None

    def close(self) -> None:
        self._model = None

    def _find(self) -> Any:
        source, _, name = self._reference.rpartition(":")
        if not source.endswith(".py"):
            return pkgutil.resolve_name(self._reference)
        file = (self._folder / Path(source).expanduser()).resolve()
        # It may import the files beside it, but neither they nor it may hide an installed module.
        if str(file.parent) not in sys.path:
            sys.path.append(str(file.parent))
        spec = importlib.util.spec_from_file_location(f"foreign_policy_{file.stem}", file)
        assert spec, "a .py file has one"
        assert spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return getattr(module, name)


@contextmanager
def _blamed(what: str) -> Iterator[None]:
    """Turn whatever the user's code raises into one message that says where."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        last = frames[-1]
        is_theirs = last.filename != __file__ and not last.filename.startswith("<")
        where = f" at {last.filename}, line {last.lineno}" * is_theirs
        raise InputError(f"{what} failed{where}: {type(error).__name__}: {error}") from error
