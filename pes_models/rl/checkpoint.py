"""What lets training go on: the learner's state, and the replay buffer in parts that only grow."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import safetensors.numpy
import safetensors.torch
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open

from pes_models.errors import InputError
from pes_models.files.lfs import require_fetched
from pes_models.files.model_folder import FORMAT_VERSION
from pes_models.files.staging import clear_abandoned, failures_named, replace_file
from pes_models.files.storage import require_version
from pes_models.rl.learner import Learner
from pes_models.rl.manifest import AGENT_MANIFEST, AgentManifest
from pes_models.rl.replay_buffer import ReplayBuffer

STATE_FILE = "state.safetensors"
_LOCK_FILE = "lock"
_ROWS_FILES = "rows_*.safetensors"


class Checkpoint:
    """The folder `AGENT.checkpoint`. The state is written last, and says how many rows count."""

    def __init__(self, agent_path: Path) -> None:
        self.folder = Path(f"{agent_path}.checkpoint")
        self._saved_rows = 0

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder for this run. One that ends before a checkpoint leaves no folder."""
        with failures_named(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                lock = FileLock(self.folder / _LOCK_FILE).acquire(timeout=0)
            except Timeout:
                raise InputError(
                    f"Another process is using {self.folder}. Choose another name."
                ) from None
        clear_abandoned(self.folder)
        with lock:
            try:
                yield
            finally:
                if [file.name for file in self.folder.iterdir()] == [_LOCK_FILE]:
                    shutil.rmtree(self.folder)

    def manifest(self) -> AgentManifest | None:
        if not (self.folder / STATE_FILE).is_file():
            return None
        with self._reading():
            return AGENT_MANIFEST.validate_json(self._metadata()["record"])

    def save(self, learner: Learner, buffer: ReplayBuffer, manifest: AgentManifest) -> None:
        """Store the run's state. Unless it was restored, this replaces what another run left."""
        if not self._saved_rows:
            for file in (self.folder / STATE_FILE, *self.folder.glob(_ROWS_FILES)):
                file.unlink(missing_ok=True)
        rows = np.arange(max(self._saved_rows, buffer.oldest), buffer.added)
        columns = {name: buffer.read(name, rows) for name in buffer.columns}
        metadata = {
            "format_version": str(FORMAT_VERSION),
            "record": AGENT_MANIFEST.dump_json(manifest).decode(),
            "rows": str(buffer.added),
        }
        # One name for every failure, so that the warning comes once.
        with failures_named(self.folder):
            replace_file(self._rows_file(rows[0]), safetensors.numpy.save(columns))
            replace_file(
                self.folder / STATE_FILE, safetensors.torch.save(learner.state(), metadata)
            )
        self._saved_rows = buffer.added
        for start in [start for start in self._starts() if start <= buffer.oldest][:-1]:
            self._rows_file(start).unlink()

    def restore(self, learner: Learner, buffer: ReplayBuffer) -> None:
        with self._reading():
            learner.restore(safetensors.torch.load_file(self.folder / STATE_FILE))
            self._saved_rows = int(self._metadata()["rows"])
            starts = [start for start in self._starts() if start < self._saved_rows]
            oldest = max(self._saved_rows - buffer.capacity, 0)
            for start in starts:
                if start > max(buffer.added, oldest):
                    break
                buffer.extend(start, safetensors.numpy.load_file(self._rows_file(start)))
            if buffer.added != self._saved_rows:
                raise ValueError("some of its frames are missing")

    def _metadata(self) -> dict[str, str]:
        with safe_open(self.folder / STATE_FILE, "numpy") as file:
            metadata = file.metadata() or {}
        require_version(int(metadata["format_version"]), FORMAT_VERSION, self.folder)
        return metadata

    def _starts(self) -> list[int]:
        return sorted(int(file.stem.partition("_")[2]) for file in self.folder.glob(_ROWS_FILES))

    def _rows_file(self, start: int) -> Path:
        return self.folder / _ROWS_FILES.replace("*", f"{start:09}")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (SafetensorError, KeyError, ValueError, RuntimeError) as error:
            require_fetched(*self.folder.iterdir())
            raise InputError(
                f"The checkpoint {self.folder} is damaged ({error}). Restore it from a copy, or "
                "start again with --force."
            ) from error
