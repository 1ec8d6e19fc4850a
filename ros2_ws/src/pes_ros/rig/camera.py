"""The rig's section for a camera."""

import re
import unicodedata
import zlib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator
from typing_extensions import Self

from pes_models.errors import suggestion
from pes_models.files.limits import MAX_FRAME_SIDE, MAX_INPUT_SIDE
from pes_models.robot.bounds import Bounds
from pes_models.robot.camera_shifts import PIXEL_SHIFTS
from pes_models.robot.preprocess import DEFAULT_IMAGE_SIZE, Camera
from pes_ros.rig.values import AnyCase, Latency, Pixels, RosName, Section

# realsense-ros has taught people to write serials with a leading underscore.
Serial = Annotated[str, BeforeValidator(lambda serial: str(serial).removeprefix("_"))]
Offset = Annotated[int, Bounds(0, MAX_FRAME_SIDE)]
_PATHS = ("file", "intrinsics", "look_like", "hand_eye")
_ALIGNED_DEPTH = "aligned_depth_to_color/image_raw"


class RigCamera(Section):
    """A RealSense camera (`serial` or `file`), another driver's `topic`, or a simulated view."""

    # Before the name, whose validator reads it.
    shifts: tuple[Annotated[str, AnyCase], ...] = ()
    name: str = Field(min_length=1)
    serial: Serial | None = None
    file: str | None = None
    topic: RosName | None = None
    compressed: bool = False
    reliable: bool = False
    full_frames: bool = True
    depth: bool = True
    depth_topic: RosName | None = None
    sim_view: str | None = None
    replaces: str | None = None
    mount: Annotated[Literal["fixed", "wrist"], AnyCase] | None = None
    width: Pixels = 640
    height: Pixels = 480
    fps: Annotated[int, Bounds(1, 1000, "Hz")] = 30
    exposure_us: Annotated[float, Bounds(50, 1_000_000, "us")] = 15000.0
    gain: Annotated[int, Bounds(0, 255)] = 64
    white_balance_k: Annotated[float, Bounds(2000, 10_000, "K")] = 4600.0
    crop: tuple[Offset, Offset, Pixels, Pixels] | None = None
    size: int = Field(default=DEFAULT_IMAGE_SIZE, gt=0, le=MAX_INPUT_SIDE)
    latency_s: Latency = 0.0
    intrinsics: str | None = None
    look_like: str | None = None
    hand_eye: str | None = None

    @field_validator("shifts", mode="before")
    @classmethod
    def _listed(cls, shifts: Any) -> Any:
        """`zoom+blur`, as in a simulated camera's name, means `[zoom, blur]`."""
        if isinstance(shifts, str):
            return re.findall(r"[^\s+,]+", shifts)
        return () if shifts is None else shifts

    @field_validator("shifts")
    @classmethod
    def _known_shifts(cls, shifts: tuple[str, ...]) -> tuple[str, ...]:
        for shift in shifts:
            if shift not in PIXEL_SHIFTS:
                hint = suggestion(shift, PIXEL_SHIFTS).rstrip(".")
                raise ValueError(f"'{shift}' is no pixel shift. {hint}")
            if shifts.count(shift) > 1:
                raise ValueError(f"'{shift}' is named twice. Name each shift once")
        return shifts

    @field_validator("name")
    @classmethod
    def _name_tells_shifts(cls, name: str, known: ValidationInfo) -> str:
        """Datasets and policies know a camera by name, and must not take it for the plain one."""
        shifts = known.data.get("shifts", ())
        return "+".join([_without(name, shifts), *shifts])

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.serial, self.file, self.topic)) > 1:
            raise ValueError(f"camera '{self.name}' may have only one of serial, file and topic")
        if self.depth_topic and (self.serial or self.file):
            raise ValueError(f"camera '{self.name}' gives its own depth. Leave out depth_topic")
        return self

    @model_validator(mode="after")
    def _both_lenses(self) -> Self:
        if self.look_like and not self.intrinsics:
            raise ValueError(
                f"camera '{self.name}' has look_like, the old camera's calibration, so it also "
                "needs intrinsics, its own. Make that with `pes calibrate intrinsics`"
            )
        return self

    def beside(self, rig_file: Path) -> Self:
        """A copy with its paths taken from the rig file's folder."""
        paths = {key: getattr(self, key) for key in _PATHS}
        folder = rig_file.parent
        return self.changed(
            **{key: str(folder / Path(path).expanduser()) for key, path in paths.items() if path}
        )

    def simulated(self, view: str) -> Self:
        """A copy for a rehearsal. The simulator has neither this camera's lens nor its delay."""
        unset = dict.fromkeys(("serial", "topic", "depth_topic", *_PATHS))
        return self.changed(
            **unset, compressed=False, latency_s=0.0, sim_view=self.sim_view or view
        )

    def shifted_once(self) -> Self:
        """A copy for the simulator, which must leave `shifts` to the observation assembly."""
        if not self.shifts:
            return self
        return self.changed(sim_view=_without(self.sim_view or self.name, self.shifts))

    @property
    def stands_in_for(self) -> str:
        """The camera whose slot this may feed: the one it replaces, or itself without `shifts`."""
        return self.replaces or _without(self.name, self.shifts)

    @property
    def ros_name(self) -> str:
        """The name as it stands in topics: `agentview+orbit-20` gives `agentview_orbit_20`."""
        # Topics carry frames from before `shifts`, so adding one renames no topic.
        whole = unicodedata.normalize("NFC", _without(self.name, self.shifts))
        name = re.sub(r"[\W_]+", "_", whole, flags=re.ASCII).strip("_")
        if not whole.isascii():
            # ROS allows no other letters, so a checksum stands for them.
            name += f"_{zlib.crc32(whole.encode(errors='surrogatepass')):08x}"
        return name if name[:1].isalpha() else f"camera{name}"

    @property
    def image_topic(self) -> str:
        return self.topic or f"cameras/{self.ros_name}/image_raw"

    @property
    def raw_topic(self) -> str:
        """The topic without the ending that image_transport adds."""
        return re.sub(r"/(compressed|compressedDepth|zstd)$", "", self.image_topic)

    @property
    def is_compressed(self) -> bool:
        return self.compressed or self.raw_topic != self.image_topic

    @property
    def info_topic(self) -> str:
        folder, slash, _ = self.raw_topic.rpartition("/")
        return f"{folder}{slash}camera_info"

    @property
    def aligned_depth_topic(self) -> str | None:
        """Where its depth is, if it has any. Unless the rig says, where realsense-ros has it."""
        if not self.depth:
            return None
        if self.depth_topic:
            return self.depth_topic
        if not self.topic:
            return f"cameras/{self.ros_name}/{_ALIGNED_DEPTH}"
        driver = re.fullmatch(r"(.*/)?color/image_(rect_)?raw", self.raw_topic)
        return f"{driver[1] or ''}{_ALIGNED_DEPTH}" if driver else None

    def simulated_at(self, height: int, width: int) -> Self:
        """The same view at another size, on topics of its own."""
        folder = f"cameras/{self.ros_name}/at_{width}x{height}"
        return self.changed(
            height=height,
            width=width,
            topic=f"{folder}/image_raw",
            depth_topic=f"{folder}/{_ALIGNED_DEPTH}",
        )

    @property
    def preview_topic(self) -> str:
        return f"cameras/{self.ros_name}/preview"

    @property
    def input(self) -> Camera:
        return Camera(self.name, self.size, self.crop)


def _without(name: str, shifts: tuple[str, ...]) -> str:
    camera, *parts = name.split("+")
    return "+".join([camera, *(part for part in parts if part not in shifts)])
