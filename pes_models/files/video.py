"""H.264 video files that play in a browser, PNG sheets, and captions for both."""

import errno
import os
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import IO

import cv2
import imageio_ffmpeg
import numpy as np

from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.output_kinds import PICTURE, VIDEO

SUFFIXES = (".mp4", ".mkv", ".mov")


@contextmanager
def video_writer(
    path: Path, rate_hz: float, force: bool = False, inputs: Iterable[Path | None] = ()
) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that appends a uint8 RGB frame (H, W, 3). The file appears when whole."""
    require_video(path)
    with Output(path, VIDEO, force, inputs).writing() as temporary, ExitStack() as stack:
        pipe: IO[bytes] | None = None
        shape: tuple[int, ...] = ()

        def add(frame: np.ndarray) -> None:
            nonlocal pipe, shape
            if pipe is None:
                shape = frame.shape
                pipe = stack.enter_context(_encoder(temporary, shape[1], shape[0], rate_hz))
            if frame.shape != shape or frame.dtype != np.uint8:
                raise ValueError(f"Expected a uint8 frame {shape}, not {frame.dtype} {frame.shape}")
            pipe.write(frame.tobytes())

        yield add
        if pipe is None:
            raise ValueError(f"No frame was given for {path}")


class VideoNotWritten(UserWarning):
    """A warning that the rollouts were scored, but their video could not be stored."""


@contextmanager
def best_effort_video(
    path: Path, rate_hz: float, force: bool, inputs: Iterable[Path | None], failures: list[str]
) -> Iterator[Callable[[np.ndarray], None]]:
    """A `video_writer` for work that matters more than its video.

    A bad `path` is refused at once. A later failure is added to `failures`, and the work goes on.
    """
    with ExitStack() as stack:
        write = stack.enter_context(video_writer(path, rate_hz, force, inputs))

        def add(frame: np.ndarray) -> None:
            if failures:
                return
            try:
                write(frame)
            except OSError:
                try:
                    # The writer turns a broken pipe into its cause as it closes.
                    with stack:
                        raise
                except OSError as error:
                    failures.append(str(error))

        yield add
        try:
            stack.close()
        except (InputError, OSError) as error:
            failures.append(str(error))


@contextmanager
def _encoder(path: Path, width: int, height: int, rate_hz: float) -> Iterator[IO[bytes]]:
    """A pipe for raw frames into ffmpeg. imageio's own writer never learns that ffmpeg failed."""
    options = (
        f"-v error -xerror -f rawvideo -pix_fmt rgb24 -s {width}x{height} "
        f"-r {Fraction(rate_hz).limit_denominator()} -i - -an -vcodec libx264 -pix_fmt yuv420p "
        f"-vf scale={width + width % 2}:{height + height % 2} -preset veryfast -crf 20"
    )
    command = [imageio_ffmpeg.get_ffmpeg_exe(), *options.split(), f"file:{path}"]
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
    )
    assert process.stdin
    assert process.stderr
    with process, ThreadPoolExecutor(1) as reader:
        complaints, broken = reader.submit(process.stderr.read), None
        try:
            yield process.stdin
        except BrokenPipeError as error:
            broken = error
        finally:
            with suppress(BrokenPipeError):
                process.stdin.close()
    said = complaints.result().decode(errors="replace").strip()
    # Some versions end with status 0 after a failure to write the file's end.
    if process.returncode or said:
        codes = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
        code = next((code for code in codes if os.strerror(code) in said), None)
        reason = said.partition("\n")[0] or f"status {process.returncode}"
        raise OSError(code, f"ffmpeg failed ({reason})", str(path))
    if broken:
        raise broken


def captioned(frame: np.ndarray, text: str) -> np.ndarray:
    """An RGB frame (H, W, 3) with a bar of text above it, (H + 24, W, 3)."""
    bar = np.full((24, frame.shape[1], 3), 32, np.uint8)
    font = cv2.FONT_HERSHEY_SIMPLEX
    (width, _), _ = cv2.getTextSize(text, font, 1.0, 1)
    scale = min(0.5, (frame.shape[1] - 12) / max(width, 1))
    cv2.putText(bar, text, (6, 17), font, scale, (255, 255, 255), 1, cv2.LINE_AA)
    return np.vstack([bar, frame])


def tiled(tiles: Sequence[np.ndarray], columns: int, gap: int = 0) -> np.ndarray:
    """RGB pictures in rows of `columns`, each at the top left of a cell that fits the largest."""
    height, width = (max(tile.shape[axis] for tile in tiles) + gap for axis in (0, 1))
    rows, columns = -(-len(tiles) // columns), min(columns, len(tiles))
    sheet = np.full((rows * height - gap, columns * width - gap, 3), 96, np.uint8)
    for index, tile in enumerate(tiles):
        top, left = index // columns * height, index % columns * width
        sheet[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
    return sheet


def resized(image: np.ndarray, side: int) -> np.ndarray:
    """A square picture at another size. Enlarged pixels stay sharp, as the policy has no more."""
    how = cv2.INTER_AREA if side < len(image) else cv2.INTER_NEAREST_EXACT
    return cv2.resize(image, (side, side), interpolation=how)


def require_video(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot write a video as {path}. End the name in {', '.join(SUFFIXES)}.")


def require_png(path: Path) -> None:
    if path.suffix.lower() != ".png":
        raise InputError(f"Cannot write a picture as {path}. End the name in .png.")


def write_png(picture: np.ndarray, path: Path, force: bool = False) -> None:
    """Write a uint8 RGB picture (H, W, 3)."""
    Output(path, PICTURE, force).write(cv2.imencode(".png", picture[..., ::-1])[1].tobytes())
