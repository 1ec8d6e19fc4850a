"""The benchmark's parts, at full or quick size."""

import json
import subprocess
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

from perception_stitching.speed.anchors import measure_anchors
from perception_stitching.speed.gpu import measure_gpu
from perception_stitching.speed.inference import SETUP, measure_inference, save_random_policy
from perception_stitching.speed.scale import measure_scale
from perception_stitching.speed.training import measure_training
from pes_models.dataset.episode import Episode
from pes_models.dataset.folder import open_dataset
from pes_models.errors import InputError
from pes_models.extras import require_extra
from pes_models.progress import Progress

_USUAL_EPISODES = 200


class Suite:
    """The speed benchmark. Each public method is a part, and gives its figures."""

    def __init__(
        self, folder: Path, threads: int, quick: bool, loop_seconds: float, progress: Progress
    ) -> None:
        self._folder, self._threads, self._quick = folder, threads, quick
        self._loop_seconds, self._progress = loop_seconds, progress
        self._episodes: tuple[Episode, ...] = ()

    def inference(self) -> dict[str, Any]:
        return measure_inference(self._folder, self._threads, rounds=3 if self._quick else 20)

    def training(self) -> dict[str, Any]:
        return measure_training(self._demonstrations(20), rounds=1 if self._quick else 3)

    def anchors(self) -> dict[str, Any]:
        frames, count, episodes = (500, 32, 20) if self._quick else (10_000, 256, 360)
        return measure_anchors(self._demonstrations(episodes), frames, count)

    def sim(self) -> dict[str, Any]:
        from perception_stitching.speed.simulation import measure_simulation

        return measure_simulation(self._demonstrations(1)[0], rounds=3 if self._quick else 24)

    def restore(self) -> dict[str, Any]:
        from perception_stitching.speed.restoration import measure_restoration

        return measure_restoration(self._demonstrations(1)[0], rounds=1 if self._quick else 5)

    def gpu(self) -> dict[str, Any]:
        return measure_gpu(self._folder)

    def scale(self) -> dict[str, Any]:
        of_data = self.scale_data()
        episodes = self._demonstrations(20 if self._quick else _USUAL_EPISODES)
        return measure_scale(episodes, self._folder, self._threads) | of_data

    def scale_data(self) -> dict[str, Any]:
        require_extra("lerobot", "Measuring an import", "pyarrow", "av")
        from perception_stitching.speed.data_scale import measure_data_scale

        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            return measure_data_scale(Path(folder), self._threads, self._quick)

    def loop(self) -> dict[str, Any]:
        from perception_stitching.speed.loop import measure_loop

        return measure_loop(self._policy, self._loop_seconds, progress=self._progress)

    def rate(self) -> dict[str, Any]:
        from perception_stitching.speed.loop import highest_rate

        return highest_rate(self._policy, progress=self._progress)

    def peers(self, python: Path) -> dict[str, Any]:
        script = Path(__file__).with_name("peers.py")
        command = [str(python), str(script), str(self._threads)]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            cause = "".join(result.stderr.splitlines()[-1:])
            raise InputError(f"{python} cannot run its policies ({cause}). Mend that install.")
        if not (figures := json.loads(result.stdout.splitlines()[-1])):
            raise InputError(f"{python} has neither robomimic nor LeRobot. Install one there.")
        return figures

    @cached_property
    def _policy(self) -> Path:
        save_random_policy("default", self._folder / "loop_policy")
        return self._folder / "loop_policy"

    def _demonstrations(self, count: int) -> tuple[Episode, ...]:
        from perception_stitching.operations.collect import collect

        if len(self._episodes) < count:
            path, cameras = self._folder / f"lift_{count}", SETUP.camera_names
            collect(path, cameras=cameras, episodes=count, progress=self._progress)
            self._episodes = open_dataset(path).episodes
        return self._episodes[:count]
